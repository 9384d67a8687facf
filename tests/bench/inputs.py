"""The same 2 GB of float32 matrices in every input format, each saved by its own framework."""

import functools
import gzip
import json
import shutil
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import paddle
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from safetensors.torch import save_file
from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh
from torch.jit._script import script

import torch7_writer as t7
from harness import cached_input
from language_model import save_random
from programs import pdconv

Maker = Callable[[Path], None]

# 25 blocks of 80 MB.
BLOCKS = 25
SHAPES = {"qkv": (4500, 1500), "out": (1500, 1500), "up": (3700, 1500), "down": (1500, 3700)}
RANKS = 2
SHARDS = 4


def save_zip(path: Path) -> None:
    shapes = {f"{name}{block}": shape for block in range(BLOCKS) for name, shape in SHAPES.items()}
    save_random(path, shapes, "float32")


def zip_input() -> Path:
    return cached_input("inputs.zip", save_zip)


def weights(blocks: int = BLOCKS) -> dict[str, torch.Tensor]:
    state = list(torch.load(zip_input(), mmap=True).items())
    return {name: tensor.clone() for name, tensor in state[: blocks * len(SHAPES)]}


def arrays(blocks: int = BLOCKS) -> dict[str, Any]:
    return {name: tensor.numpy() for name, tensor in weights(blocks).items()}


def module() -> torch.nn.Module:
    holder = torch.nn.Module()
    for name, tensor in weights().items():
        holder.register_buffer(name, tensor)
    return holder


def rezip(path: Path, method: int, edit: Callable[[str, bytes], bytes]) -> None:
    with zipfile.ZipFile(zip_input()) as old, zipfile.ZipFile(path, "w", method) as new:
        for name in old.namelist():
            new.writestr(name, edit(name, old.read(name)), compresslevel=1)


def as_big_endian(name: str, data: bytes) -> bytes:
    if "/data/" in name:
        return bytes(torch.frombuffer(bytearray(data), dtype=torch.int32).numpy().byteswap().data)
    return b"big" if name.endswith("/byteorder") else data


def save_shards(path: Path) -> None:
    path.mkdir()
    tensors = weights()
    files = [f"model-{shard + 1:05}-of-{SHARDS:05}.safetensors" for shard in range(SHARDS)]
    weight_map = {name: files[i * SHARDS // len(tensors)] for i, name in enumerate(tensors)}
    for file in files:
        save_file({k: v for k, v in tensors.items() if weight_map[k] == file}, path / file)
    (path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": weight_map}))


def save_as_rank(rank: int, path: Path, meeting_file: str, axis: int) -> None:
    dist.init_process_group("gloo", f"file://{meeting_file}", rank=rank, world_size=RANKS)
    mesh = init_device_mesh("cpu", (RANKS,))
    state: dict[str, Any] = {
        name: distribute_tensor(tensor, mesh, [Shard(axis)], src_data_rank=None)
        for name, tensor in weights().items()
    }
    dcp.save(state, checkpoint_id=path)
    dist.destroy_process_group()


def save_distributed(path: Path, axis: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(save_as_rank, (path, f"{folder}/meeting", axis), RANKS)


def save_pdparams(path: Path, protocol: int = 4, blocks: int = BLOCKS) -> None:
    state = {name: paddle.to_tensor(array) for name, array in arrays(blocks).items()}
    paddle.save(state, str(path), protocol)


def save_pdiparams(path: Path) -> None:
    class Model(paddle.nn.Layer):  # type: ignore[misc]
        def forward(self, x: Any) -> Any:
            return [x + parameter for parameter in self.parameters()]

    model = Model()
    for name, array in arrays().items():
        values = paddle.nn.initializer.Constant()
        model.add_parameter(name, model.create_parameter(array.shape, default_initializer=values))
        getattr(model, name).set_value(array)
    paddle.jit.save(model, str(path / "model"), [paddle.static.InputSpec([1])])


def save_by_pdconv(path: Path, output_format: str, *flags: str) -> None:
    pdconv("convert", zip_input(), "-o", path, "--keep=*", f"--format={output_format}", *flags)


def save_gzipped_tar(path: Path) -> None:
    plain = path.with_name("plain")
    save_by_pdconv(plain, "v2-tar", "--drop=*1*", "--drop=*2*")
    with plain.open("rb") as source, gzip.open(path, "wb", compresslevel=1) as target:
        shutil.copyfileobj(source, target)


MAKERS: dict[str, Maker] = {
    "legacy": lambda path: torch.save(weights(), path, _use_new_zipfile_serialization=False),
    "re-zipped": lambda path: rezip(path, zipfile.ZIP_STORED, lambda _, data: data),
    "big-endian": lambda path: rezip(path, zipfile.ZIP_STORED, as_big_endian),
    "module": lambda path: torch.save(module(), path),
    "torchscript": lambda path: script(module()).save(path),
    "safetensors": lambda path: save_file(weights(), path),
    "shards": save_shards,
    "dcp-by-rows": functools.partial(save_distributed, axis=0),
    "dcp-by-columns": functools.partial(save_distributed, axis=1),
    "torch7": lambda path: t7.save(path, arrays()),
    "pdparams": save_pdparams,
    "pdiparams": save_pdiparams,
    "fluid": lambda path: save_by_pdconv(path, "fluid"),
    "v1": lambda path: save_by_pdconv(path, "v1"),
    "v2-tar": lambda path: save_by_pdconv(path, "v2-tar"),
    # These are compressed or spelled as text, and some hold fewer blocks.
    "deflated": lambda path: rezip(path, zipfile.ZIP_DEFLATED, lambda _, data: data),
    "numpy-as-text": lambda path: torch.save(arrays(8), path),
    "pdparams-protocol-2": functools.partial(save_pdparams, protocol=2, blocks=8),
    "torch7-ascii": lambda path: t7.save(path, arrays(2), text=True),
    "v2-tar-gzipped": save_gzipped_tar,
}
