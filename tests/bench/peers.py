"""The quickest Python that we know for each job: load lazily, change by views, save, sync.

It checks no CRC, and leaves a transpose to whoever loads the result where the format allows that.
"""

import io
import multiprocessing
import os
import struct
import sys
import tarfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import paddle
import safetensors.torch
import torch
import torchfile
from torch.distributed.checkpoint import FileSystemReader, load
from torch.jit._serialization import load as load_script

from harness import WORK, Figure, best, measure, peak_mib, remove

Tensors = dict[str, torch.Tensor]
V1_HEADER = struct.Struct("<iIQ")


def from_arrays(arrays: dict[str, Any]) -> Tensors:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def load_mapped(path: Path) -> Tensors:
    return torch.load(path, mmap=True)


def load_whole(path: Path) -> Tensors:
    return {name: torch.as_tensor(x) for name, x in torch.load(path, weights_only=False).items()}


def load_module(path: Path) -> Tensors:
    return torch.load(path, mmap=True, weights_only=False).state_dict()


def load_torchscript(path: Path) -> Tensors:
    return load_script(path).state_dict()


def load_safetensors(path: Path) -> Tensors:
    files = sorted(path.glob("*.safetensors")) if path.is_dir() else [path]
    return {k: v for file in files for k, v in safetensors.torch.load_file(file).items()}


def load_dcp(path: Path) -> Tensors:
    listed = FileSystemReader(path).read_metadata().state_dict_metadata
    state = {name: torch.empty(entry.size) for name, entry in listed.items()}
    load(state, checkpoint_id=path, no_dist=True)
    return state


def load_torch7(path: Path) -> Tensors:
    return from_arrays({name.decode(): x for name, x in torchfile.load(str(path)).items()})


def load_torch7_ascii(path: Path) -> Tensors:
    """No library reads these, so this takes only the numbers."""
    with path.open("rb") as file:
        rows = [np.fromstring(line, "float32", sep=" ") for line in file if len(line) > 99]
    return from_arrays({str(index): row for index, row in enumerate(rows)})


def load_pdparams(path: Path) -> Tensors:
    return from_arrays(paddle.load(str(path), return_numpy=True))


def load_pdiparams(path: Path) -> Tensors:
    state = paddle.jit.load(str(path / "model")).state_dict()
    return {name: torch.from_dlpack(tensor.detach()) for name, tensor in state.items()}


def load_fluid(path: Path) -> Tensors:
    return from_arrays({f.name: paddle.load(str(f), return_numpy=True) for f in path.iterdir()})


def load_v1(path: Path) -> Tensors:
    return from_arrays({f.name: np.memmap(f, "float32", "c", 16) for f in path.iterdir()})


def load_v2_tar(path: Path) -> Tensors:
    with tarfile.open(path, "r|*", bufsize=1 << 20) as archive:
        members = {member.name: archive.extractfile(member).read() for member in archive}
    values = {name: data for name, data in members.items() if not name.endswith(".protobuf")}
    return from_arrays({k: np.frombuffer(v, "float32", offset=16) for k, v in values.items()})


def transposed(tensors: Tensors) -> Tensors:
    return {k: v.T if v.ndim == 2 and "embed" not in k else v for k, v in tensors.items()}


def unchanged(tensors: Tensors) -> Tensors:
    return tensors


def as_bfloat16(tensors: Tensors) -> Tensors:
    return transposed({name: tensor.bfloat16() for name, tensor in tensors.items()})


def as_float16(tensors: Tensors) -> Tensors:
    return transposed({name: tensor.half() for name, tensor in tensors.items()})


def permuted(tensors: Tensors) -> Tensors:
    return {k: v.view(len(v), -1, 20).permute(2, 0, 1) for k, v in tensors.items()}


def sliced(tensors: Tensors) -> Tensors:
    return transposed({name: tensor[:, 7:-5] for name, tensor in tensors.items()})


def split(tensors: Tensors) -> Tensors:
    return {f"{k}.{i}": part.T for k, v in tensors.items() for i, part in enumerate(v.chunk(2))}


def interleaved(tensors: Tensors) -> Tensors:
    for name in [name for name in tensors if name.startswith("qkv")]:
        parts = [tensors.pop(name.replace("qkv", part)) for part in ["qkv", "out", "up"]]
        tensors[name] = torch.cat([x.view(20, -1, x.shape[1]) for x in parts], 1).flatten(0, 1)
    return transposed(tensors)


def as_arrays(tensors: Tensors) -> dict[str, Any]:
    bits = {k: v.view(torch.uint16) for k, v in tensors.items() if v.dtype == torch.bfloat16}
    return {name: tensor.numpy() for name, tensor in (tensors | bits).items()}


def save_pdparams(tensors: Tensors, path: Path) -> None:
    paddle.save(as_arrays(tensors), str(path))


def save_safetensors(tensors: Tensors, path: Path) -> None:
    safetensors.torch.save_file({name: x.contiguous() for name, x in tensors.items()}, path)


def save_fluid(tensors: Tensors, path: Path) -> None:
    for name, tensor in tensors.items():
        paddle.save(
            paddle.from_dlpack(tensor.contiguous()), str(path / name), use_binary_format=True
        )


def v1_parts(tensor: torch.Tensor) -> list[Any]:
    return [V1_HEADER.pack(0, 4, tensor.numel()), tensor.contiguous().numpy().data]


def save_v1(tensors: Tensors, path: Path) -> None:
    path.mkdir()
    for name, tensor in tensors.items():
        with (path / name).open("wb") as file:
            file.writelines(v1_parts(tensor))


def save_v2_tar(tensors: Tensors, path: Path) -> None:
    with tarfile.open(path, "w", copybufsize=1 << 20) as archive:
        for name, tensor in tensors.items():
            data = b"".join(v1_parts(tensor))
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


@dataclass(frozen=True)
class Script:
    load: Callable[[Path], Tensors] = load_mapped
    change: Callable[[Tensors], Tensors] = transposed
    save: Callable[[Tensors, Path], None] = save_pdparams

    def __call__(self, source: Path, output: Path) -> None:
        self.save(self.change(self.load(source)), output)
        os.sync()


def timed(job: Callable[..., object], *args: Path) -> Figure:
    warnings.simplefilter("ignore")
    start = time.perf_counter()
    job(*args)
    return Figure(time.perf_counter() - start, peak_mib(os.getpid()))


def time_python(job: Callable[..., object], *args: Path) -> Figure:
    """Runs `job` in a new process that has already imported both frameworks."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["peers"])
    os.sync()
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(timed, job, *args).result()


def time_script(script: Script, source: Path, output: Path, runs: int = 2) -> Figure:
    figures = []
    for _ in range(runs):
        figures.append(time_python(script, source, output))
        remove(output)
    return best(figures)


def time_start_up() -> float:
    return measure([sys.executable, "-c", "import paddle, torch"], WORK / "nothing", 3).seconds
