"""One checkpoint of 8.9 GB, converted whole and in 8 parts: what each process reads and writes.

Each starts with the input out of the page cache, as a new Pod would, and runs alone. The bytes are
those that the kernel counts between the process and the disk.
"""

import os
import subprocess
import tempfile
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import torch

from harness import WORK, cached_input, print_table, remove
from programs import PDCONV

PARTS = 8
# The blocks of a 7B Llama, in float32.
BLOCKS = 11
SHAPES = dict.fromkeys("qkvo", (4096, 4096)) | {
    "gate": (11008, 4096),
    "up": (11008, 4096),
    "down": (4096, 11008),
}
FLAGS = ["--format=pdparams", "--max-shard-size=200MB", "--transpose=*", "--memory=256MiB"]
OUTPUT = WORK / "parts.out"
GB = 1e9
SECTOR_BYTES = 512
ESTIMATED_GB, ESTIMATED_PODS = 1000, 64


@dataclass
class Cost:
    seconds: float
    read_gb: float
    written_gb: float
    peak_mib: float


def save(path: Path) -> None:
    shapes = {f"{block}.{name}": shape for block in range(BLOCKS) for name, shape in SHAPES.items()}
    # Each tensor is a different stretch of one array, so making them takes little memory.
    pool = np.random.default_rng(0).random(50_000_000, dtype=np.float32)
    state = {
        name: torch.from_numpy(pool[start : start + rows * columns].reshape(rows, columns))
        for start, (name, (rows, columns)) in enumerate(shapes.items())
    }
    torch.save(state, path)


def drop_from_cache(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def convert(source: Path, *flags: str) -> Cost:
    drop_from_cache(source)
    with tempfile.NamedTemporaryFile("r") as usage:
        timed = ["/usr/bin/time", "-f", "%e %I %O %M", "-o", usage.name]
        command = [*timed, str(PDCONV), "convert", str(source), "-o", str(OUTPUT), *FLAGS, *flags]
        subprocess.run(command, capture_output=True, check=True)
        seconds, read, written, peak_kib = map(float, usage.read().split())
    return Cost(seconds, read * SECTOR_BYTES / GB, written * SECTOR_BYTES / GB, peak_kib / 1024)


def take_output() -> dict[str, int]:
    sizes = {file.name: file.stat().st_size for file in OUTPUT.iterdir()}
    remove(OUTPUT)
    return sizes


def main() -> None:
    source = cached_input("parts.pt", save)
    size_gb = source.stat().st_size / GB
    remove(OUTPUT)
    whole = convert(source)
    files = take_output()
    parts = [convert(source, f"--part={index}/{PARTS}") for index in range(PARTS)]
    assert take_output() == files
    remove(source)

    named = {"whole": whole} | {f"{index}/{PARTS}": cost for index, cost in enumerate(parts)}
    rows = [
        [name, *astuple(cost), f"{cost.read_gb / size_gb:.1%}", f"{cost.written_gb / size_gb:.1%}"]
        for name, cost in named.items()
    ]
    header = ["Part", "Seconds", "GB read", "GB written", "Peak MiB", "Share read", "Share written"]
    print_table(f"{size_gb:.1f} GB of float32 to {len(files) - 1} shards, uncached", header, rows)

    slowest = max(cost.seconds for cost in parts)
    seconds = slowest * (ESTIMATED_GB / ESTIMATED_PODS) / (size_gb / PARTS)
    print(
        f"\nEstimate, not measured: {ESTIMATED_GB} GB on {ESTIMATED_PODS} pods takes "
        f"{seconds:.0f} s at the slowest part's rate, if the storage can read "
        f"{ESTIMATED_GB / seconds:.0f} GB/s and write as much."
    )


if __name__ == "__main__":
    main()
