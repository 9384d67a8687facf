"""2 GB from each PyTorch and Hugging Face format, beside the same weights in a torch.save zip.

Every conversion transposes all the weights into one .pdparams file. Name inputs on the command line
to time only those.
"""

import functools
import json
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from safetensors.torch import save_file
from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh
from torch.jit._script import script

from harness import WORK, Figure, cached_input, measure, print_table, remove
from programs import PDCONV

# 25 blocks of 80 MB.
BLOCKS = 25
SHAPES = {"qkv": (4500, 1500), "out": (1500, 1500), "up": (3700, 1500), "down": (1500, 3700)}
RANKS = 2
SHARDS = 4
OUTPUT = WORK / "inputs.pdparams"

# The peer only loads its input, while pdconv also transposes, writes and syncs.
LOAD_IN_PYTHON = """
import sys, time, torch
start = time.perf_counter()
torch.load(sys.argv[1], weights_only=False)
print("seconds:", time.perf_counter() - start)
"""


@functools.cache
def weights() -> dict[str, torch.Tensor]:
    torch.manual_seed(0)
    shapes = {f"{name}{block}": shape for block in range(BLOCKS) for name, shape in SHAPES.items()}
    return {name: torch.randn(shape) for name, shape in shapes.items()}


def module() -> torch.nn.Module:
    holder = torch.nn.Module()
    for name, tensor in weights().items():
        holder.register_buffer(name, tensor)
    return holder


def save_zip(path: Path) -> None:
    torch.save(weights(), path)


def zip_input() -> Path:
    return cached_input("inputs.zip", save_zip)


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
    files = [f"model-{shard + 1:05}-of-{SHARDS:05}.safetensors" for shard in range(SHARDS)]
    weight_map = {name: files[i * SHARDS // len(weights())] for i, name in enumerate(weights())}
    for file in files:
        save_file({k: v for k, v in weights().items() if weight_map[k] == file}, path / file)
    (path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": weight_map}))


def save_as_rank(rank: int, path: Path, meeting_file: str) -> None:
    dist.init_process_group("gloo", f"file://{meeting_file}", rank=rank, world_size=RANKS)
    mesh = init_device_mesh("cpu", (RANKS,))
    state: dict[str, Any] = {
        name: distribute_tensor(tensor, mesh, [Shard(i % 2)], src_data_rank=None)
        for i, (name, tensor) in enumerate(torch.load(zip_input(), mmap=True).items())
    }
    dcp.save(state, checkpoint_id=path)
    dist.destroy_process_group()


def save_distributed(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(save_as_rank, (path, f"{folder}/meeting"), RANKS)


BINARY: dict[str, Callable[[Path], None]] = {
    "legacy": lambda path: torch.save(weights(), path, _use_new_zipfile_serialization=False),
    "re-zipped": lambda path: rezip(path, zipfile.ZIP_STORED, lambda _, data: data),
    "big-endian": lambda path: rezip(path, zipfile.ZIP_STORED, as_big_endian),
    "module": lambda path: torch.save(module(), path),
    "torchscript": lambda path: script(module()).save(path),
    "safetensors": lambda path: save_file(weights(), path),
    "shards": save_shards,
    "dcp": save_distributed,
}
ENCODED: dict[str, Callable[[Path], None]] = {
    "deflated": lambda path: rezip(path, zipfile.ZIP_DEFLATED, lambda _, data: data),
    # Protocol 2 spells each array as text.
    "numpy": lambda path: torch.save({k: v.numpy() for k, v in weights().items()}, path),
}


def time_conversion(source: Path) -> Figure:
    return measure([PDCONV, "convert", source, "-o", OUTPUT, "--transpose=*"], OUTPUT)


def main(names: list[str]) -> None:
    base = time_conversion(zip_input())
    rows: list[list[object]] = [["zip", base.seconds, 1.0, base.peak_mib, "", ""]]
    for name in names:
        source = cached_input(f"inputs.{name}", (BINARY | ENCODED)[name])
        ours = time_conversion(source)
        peer: list[object] = ["", ""]
        if name in ENCODED:
            load = measure([sys.executable, "-c", LOAD_IN_PYTHON, source], OUTPUT)
            peer = [load.seconds, load.peak_mib]
        rows.append([name, ours.seconds, ours.seconds / base.seconds, ours.peak_mib, *peer])
        remove(source)
    remove(zip_input())
    header = ["Input", "Seconds", "Ratio to zip", "Peak MiB", "torch.load, s", "Its peak MiB"]
    print_table("PyTorch's formats, 2 GB of float32 to pdparams", header, rows)


if __name__ == "__main__":
    main(sys.argv[1:] or list(BINARY | ENCODED))
