"""Remakes the files beside this script with real PyTorch: `python make_fixtures.py`.

Most hold the weights of `tiny_model()`. The tests compare each with a safetensors file of what
PyTorch itself holds.
"""

import argparse
import io
import os
import pickle
import shutil
import struct
import tarfile
import tempfile
import zipfile
from collections import OrderedDict
from pathlib import Path
from unittest import mock

import numpy as np
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from safetensors.torch import save_file
from torch import nn
from torch.distributed.tensor import Replicate, Shard, distribute_tensor, init_device_mesh
from torch.jit._freeze import freeze
from torch.jit._script import script

HERE = Path(__file__).resolve().parent
RANKS = 3


class Tiny(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(10, 4)
        self.conv = nn.Conv2d(3, 4, 3)
        self.bn = nn.BatchNorm2d(4)
        self.fc = nn.Linear(4, 6)

    def forward(self, image, token):
        return self.fc(self.bn(self.conv(image)).mean((2, 3)) + self.embed(token))


def loss_of(model):
    return model(torch.randn(2, 3, 5, 5), torch.tensor([1, 2])).sum()


def tiny_model():
    torch.manual_seed(0)
    model = Tiny()
    loss_of(model).backward()
    return model


def save_expected(tensors, name):
    plain = {
        k: v.detach().resolve_conj().resolve_neg().contiguous().clone() for k, v in tensors.items()
    }
    save_file(plain, HERE / name, {"format": "pt"})


def rezip(source, target, method, edit=lambda name, data: data):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", method) as new:
        for name in old.namelist():
            new.writestr(name, edit(name, old.read(name)))


def save_as_tar(weights, path):
    """No release since 0.1.9 writes this format, so PyTorch can only confirm that it reads it."""

    def dump(value):
        return pickle.dumps(value, protocol=2)

    storages = tensors = dump(len(weights))
    keys = {id(tensor): key for key, tensor in enumerate(weights.values())}
    for key, tensor in enumerate(weights.values()):
        kind = torch.LongStorage if tensor.dtype == torch.int64 else torch.FloatStorage
        storages += dump((100 + key, "cpu", kind))
        storages += struct.pack("<q", tensor.numel()) + tensor.numpy().tobytes()
        numbers = (tensor.dim(), *tensor.shape, *tensor.stride(), 0)
        tensors += dump((key, 100 + key, torch.Tensor)) + struct.pack(f"<{len(numbers)}q", *numbers)

    class ByKey(pickle.Pickler):
        def persistent_id(self, value):
            return str(keys[id(value)]) if id(value) in keys else None

    ByKey(pickled := io.BytesIO(), protocol=2).dump(weights)
    members = {"storages": storages + dump([]), "tensors": tensors, "pickle": pickled.getvalue()}
    with tarfile.open(path, "w", format=tarfile.PAX_FORMAT) as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    torch.testing.assert_close(torch.load(path, weights_only=False), weights)


def containers():
    model = tiny_model()
    weights = model.state_dict()
    save_expected(weights, "tiny.safetensors")
    torch.save(weights, HERE / "tiny.pt")
    torch.save(weights, HERE / "protocol5.pt", pickle_protocol=5)
    for protocol in (1, 2):
        path = HERE / f"legacy{protocol}.pt"
        torch.save(weights, path, pickle_protocol=protocol, _use_new_zipfile_serialization=False)
    rezip(HERE / "tiny.pt", HERE / "deflated.pt", zipfile.ZIP_DEFLATED)
    save_as_tar(weights, HERE / "tar.pt")
    (HERE / "plain.pkl").write_bytes(pickle.dumps(weights))
    arrays = {name: np.array(tensor.numpy(), order="F") for name, tensor in weights.items()}
    arrays["fc.bias"] = arrays["fc.bias"].astype(">f4")
    torch.save(arrays, HERE / "numpy.pt")

    def as_big_endian(name, data):
        if name.endswith("/byteorder"):
            return b"big"
        if "/data/" not in name:
            return data
        return np.frombuffer(data, "u8" if len(data) == 8 else "u4").byteswap().tobytes()

    rezip(HERE / "tiny.pt", HERE / "big_endian.pt", zipfile.ZIP_STORED, as_big_endian)
    torch.testing.assert_close(torch.load(HERE / "big_endian.pt"), weights)

    model.cached = torch.ones(3)
    script(model).save(HERE / "script.pt")
    freeze(script(model).eval()).save(HERE / "frozen.pt")
    model.register_buffer("scratch", torch.ones(2), persistent=False)
    torch.save(model, HERE / "module.pt")
    # The old format would carry each class's source and its path on this machine.
    with mock.patch("torch.serialization.get_source_lines_and_file", return_value=([], 0, "a.py")):
        torch.save(model, HERE / "legacy_module.pt", _use_new_zipfile_serialization=False)


def adam_of(model):
    optimizer = torch.optim.Adam(model.parameters(), lr=0)
    optimizer.step()
    return optimizer.state_dict()


class RunsOnLoad:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def training():
    model = tiny_model()
    args = argparse.Namespace(lr=0.1, out=Path("runs"), tags={"a"}, hook=RunsOnLoad())
    args.itself = args
    checkpoint = {
        "epoch": 3,
        "args": args,
        "best": torch.tensor(0.5),
        "losses": np.linspace(1, 0, 5),
        "rng": torch.zeros(16, dtype=torch.uint8),
        "state_dict": model.state_dict(),
        "opt": adam_of(model),
    }
    torch.save(checkpoint, HERE / "training.pt")
    ema = {name: tensor * 2 for name, tensor in model.fc.state_dict().items()}
    torch.save({"model": model.state_dict(), "ema": ema}, HERE / "ema.pt")
    torch.save(adam_of(model), HERE / "optimizer.pt")


def views():
    base = torch.arange(24.0).reshape(4, 6)
    wave = torch.complex(base, -base)
    tagged = base + 1
    tagged.note = "an attribute"
    tensors = {
        "base": base,
        "tied": base,
        "transposed": base.T,
        "sliced": base[1:, ::2],
        "expanded": base[2].expand(3, 2, 6),
        "scalar": base[3, 4],
        "empty": torch.empty(0, 3),
        "conj": wave.conj(),
        "neg": wave.clone().conj().imag,
        "parameter": nn.Parameter(base * 2),
        "tagged": tagged,
    }
    dtypes = """bool uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 bfloat16 float64
        float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu"""
    tensors |= {name: base.to(getattr(torch, name))[1:].T for name in dtypes.split()}
    torch.save(tensors, HERE / "views.pt")
    save_expected(tensors, "views.safetensors")
    torch.save(base, HERE / "bare.pt")
    torch.save([base, base[0]], HERE / "list.pt")


def unusable():
    ones = torch.ones(2, 3)
    tensors = OrderedDict(
        plain=ones,
        meta=torch.empty(2, 3, device="meta"),
        quantized=torch.quantize_per_tensor(ones, 0.1, 0, torch.qint8),
        coo=ones.to_sparse(),
        csr=ones.to_sparse_csr(),
        packed=torch.zeros(2, 3, dtype=torch.uint8).view(torch.float4_e2m1fn_x2),
        lazy=nn.UninitializedParameter(),
    )
    torch.save(tensors, HERE / "unusable.pt")
    with torch.serialization.skip_data():
        torch.save({"w": ones}, HERE / "skip_data.pt")
    torch.save({"w": torch.ones(1).expand(1 << 20, 1 << 20)}, HERE / "expanded.pt")
    zero = {"zero_stage": 2, "single_partition_of_fp32_groups": [torch.ones(8)]}
    torch.save({"optimizer_state_dict": zero}, HERE / "zero_rank.pt")
    args = argparse.Namespace(tensor_model_parallel_size=2)
    torch.save(
        {"args": args, "checkpoint_version": 3.0, "model": {"w": ones}}, HERE / "megatron_rank.pt"
    )


def save_as_rank(rank, meeting_file):
    dist.init_process_group("gloo", f"file://{meeting_file}", rank=rank, world_size=RANKS)
    mesh = init_device_mesh("cpu", (RANKS,))
    model = tiny_model()
    placements = {"embed.weight": Shard(0), "conv.weight": Shard(1), "fc.weight": Shard(1)}
    weights = {
        name: distribute_tensor(tensor, mesh, [placements.get(name, Replicate())])
        for name, tensor in model.state_dict().items()
    }
    state = {"model": weights, "opt": adam_of(model.fc), "step": 7}
    # The metadata records the folder as it is given.
    dcp.save(state, checkpoint_id="dcp")
    if rank == 0:
        torch.save({"fc.weight": weights["fc.weight"]}, "dtensor_rank.pt")
    dist.destroy_process_group()


def distributed():
    os.chdir(HERE)
    shutil.rmtree("dcp", ignore_errors=True)
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(save_as_rank, (f"{folder}/meeting",), RANKS)


if __name__ == "__main__":
    containers()
    training()
    views()
    unusable()
    distributed()
