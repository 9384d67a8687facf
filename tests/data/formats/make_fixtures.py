"""Saves one small layer in every format that pdconv reads, and some harder Paddle and Torch7 files.

Run it in the frameworks environment: PYTHONPATH=tests/interop python THIS_FILE
"""

import gzip
import inspect
import io
import os
import pickle
import shutil
import struct
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import paddle
import safetensors.torch
import torch
import torch.distributed.checkpoint

import torch7_writer as t7

HERE = Path(__file__).parent
LAYER = HERE / "layer"
WEIGHT = np.arange(101, 107, dtype="float32").reshape(2, 3)
BIAS = np.array([201, 202], dtype="float32")
ARRAYS = {"weight": WEIGHT, "bias": BIAS}


def save_pytorch() -> None:
    layer = torch.nn.Linear(3, 2)
    layer.load_state_dict({name: torch.from_numpy(array) for name, array in ARRAYS.items()})
    state = dict(layer.state_dict())
    torch.save(state, LAYER / "zip.pt")
    torch.save(state, LAYER / "legacy.pt", _use_new_zipfile_serialization=False)
    torch.save(layer, LAYER / "module.pt")
    safetensors.torch.save_file(state, LAYER / "plain.safetensors")
    with zipfile.ZipFile(LAYER / "zip.pt") as stored:
        entries = {name: stored.read(name) for name in stored.namelist()}
    with zipfile.ZipFile(LAYER / "deflated.pt", "w", zipfile.ZIP_DEFLATED) as deflated:
        for name, content in entries.items():
            deflated.writestr(name, content)
    os.chdir(LAYER)
    torch.distributed.checkpoint.save(state, checkpoint_id="dcp", no_dist=True)


class Layer(paddle.nn.Layer):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("fc")
        for name, array in ARRAYS.items():
            parameter = self.create_parameter(array.shape, is_bias=name == "bias")
            parameter.set_value(array)
            self.add_parameter(name, parameter)

    def forward(self, x: Any) -> Any:
        return paddle.nn.functional.linear(x + self.bias, self.weight)


def save_inference_model(folder: str) -> None:
    with paddle.utils.unique_name.guard():
        paddle.jit.save(Layer(), f"{folder}/model", [paddle.static.InputSpec([1, 2])])


def strip_call_stacks(path: Path) -> None:
    """Each operation of a .pdmodel records the Python files that made it."""
    program = paddle.base.proto.framework_pb2.ProgramDesc.FromString(path.read_bytes())
    for operation in program.blocks[0].ops:
        del operation.attrs[:]
    path.write_bytes(program.SerializeToString())


@contextmanager
def slicing_at_16_bytes() -> Iterator[None]:
    """Paddle's own slicing, which otherwise starts at 1 GiB."""
    scope = vars(paddle.framework.io_utils).copy()
    exec(inspect.getsource(scope["_unpack_saved_dict"]).replace("2**30 - 1", "16"), scope)
    with mock.patch("paddle.framework.io._unpack_saved_dict", scope["_unpack_saved_dict"]):
        yield


def save_paddle() -> None:
    with paddle.utils.unique_name.guard():
        state = Layer().state_dict()
    for protocol in (2, 3, 4):
        paddle.save(state, str(LAYER / f"protocol{protocol}.pdparams"), protocol)
    paddle.save({"model": state, "epoch": 3}, str(LAYER / "nested.pdparams"))
    dense = {name: value.value().get_tensor() for name, value in state.items()}
    paddle.save({**dense, "epoch": 3}, str(LAYER / "dense.pdparams"))
    paddle.save({**ARRAYS, "weight": np.asfortranarray(WEIGHT)}, str(LAYER / "fortran.pdparams"))
    with slicing_at_16_bytes():
        paddle.save(state, str(LAYER / "sliced.pdparams"), 3)
    for name, value in state.items():
        paddle.save(value, str(LAYER / "fluid" / name), use_binary_format=True)
    save_inference_model(str(LAYER / "pir"))
    old_graphs = {**os.environ, "FLAGS_enable_pir_api": "0"}
    subprocess.run([sys.executable, __file__, LAYER / "pdmodel"], env=old_graphs, check=True)
    strip_call_stacks(LAYER / "pdmodel" / "model.pdmodel")
    (HERE / "bits.pkl").write_bytes(pickle.dumps({"w": np.array([[0x3F80]], "uint16")}, 4))


def save_old_paddle() -> None:
    (LAYER / "v1").mkdir()
    with tarfile.open(LAYER / "v2.tar", "w") as archive:
        for name, array in ARRAYS.items():
            values = struct.pack("<IIQ", 0, 4, array.size) + array.tobytes()
            (LAYER / "v1" / name).write_bytes(values)
            config = bytes([0x0A, len(name), *name.encode(), 0x10, array.size])
            config += b"".join(bytes([0x48, size]) for size in array.shape)
            for member_name, content in [(name, values), (f"{name}.protobuf", config)]:
                member = tarfile.TarInfo(member_name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    (LAYER / "v2.tar.gz").write_bytes(gzip.compress((LAYER / "v2.tar").read_bytes(), mtime=0))


def module(class_name: str, **fields: object) -> t7.Instance:
    return t7.Instance(class_name, {"output": BIAS * 9, "gradInput": np.empty(0), **fields})


def graph(length: int) -> t7.Instance:
    """A chain of nodes with two layers in it, and no list of modules, as early nngraph has it."""
    nodes: list[t7.Instance] = []
    for i in range(length):
        data = {"module": module("nn.Linear", weight=WEIGHT + i)} if i in (1, 5) else {}
        nodes.append(t7.Instance("nngraph.Node", {"data": data, "children": nodes[-1:]}))
    nodes[0].fields["children"] = nodes[-1:]
    return module("nn.gModule", forwardnodes=nodes, outnode=nodes[-1])


def save_torch7() -> None:
    linear = module("nn.Linear", gradWeight=WEIGHT * 0, train=True, **ARRAYS)
    t7.save(LAYER / "binary.t7", linear)
    t7.save(LAYER / "ascii.t7", linear, text=True)
    t7.save(LAYER / "short_long.t7", linear, long="i")

    flat = t7.Storage(np.arange(12, dtype="float32"))
    norm = dict.fromkeys(("weight", "running_mean", "running_var", "save_std"), BIAS)
    inner = module("nn.Linear", weight=t7.View(flat, (2, 3), (1, 2), 4))
    layers = [
        module("nn.LookupTable", weight=t7.View(flat, (2, 2), (2, 1))),
        module("nn.View", size=t7.Storage(np.array([4]))),
        module("nn.Bottle", modules=[inner], module=inner),
        module("cudnn.SpatialBatchNormalization", **norm),
        module("nn.SpatialConvolutionMM", weight=WEIGHT, finput=WEIGHT),
        module("nn.Custom", std=BIAS),
    ]
    t7.save(HERE / "network.t7", {"model": module("nn.Sequential", modules=layers), "epoch": 3})
    t7.save(HERE / "list.t7", [np.array([i], "float64") for i in range(12)])
    sys.setrecursionlimit(10_000)
    t7.save(HERE / "graph.t7", graph(100), text=True)
    every_type = {name: np.array([10, 13, 32], name) for name in t7.TYPES}
    every_type["special"] = np.array([np.inf, -np.inf, np.nan, 1e-45, -0.0], "float32")
    t7.save(HERE / "types_ascii.t7", every_type, text=True)
    t7.save(HERE / "types_short_long.t7", every_type, long="i")


if len(sys.argv) > 1:
    save_inference_model(sys.argv[1])
else:
    shutil.rmtree(LAYER, ignore_errors=True)
    LAYER.mkdir()
    save_paddle()
    save_old_paddle()
    save_torch7()
    save_pytorch()
