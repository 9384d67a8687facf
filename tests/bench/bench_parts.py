"""One checkpoint of 8.9 GB, converted whole and in 8 parts: what each process reads and writes.

Each starts with the input out of the page cache, as a new Pod would, and runs alone. The bytes are
those that the kernel counts between the process and the disk.
"""

import subprocess
import tempfile
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

from harness import WORK, cached_input, drop_from_cache, print_table, remove
from language_model import save_llama_blocks
from programs import PDCONV

PARTS = 8
BLOCKS = 11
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
    source = cached_input("parts.pt", partial(save_llama_blocks, blocks=BLOCKS))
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
