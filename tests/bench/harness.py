"""Times commands beside one another, in one run, and prints the figures as Markdown."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from programs import BUILD

# Inputs are made once and kept here; outputs are written beside them.
WORK = Path(os.environ.get("PDCONV_BENCH_DIR", BUILD / "bench"))
RUNS = int(os.environ.get("PDCONV_BENCH_RUNS", "5"))
MIB = 1 << 20


@dataclass
class Figure:
    seconds: float
    peak_mib: float


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def files_in(path: Path) -> list[Path]:
    return [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]


def drop_from_cache(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def cached_input(name: str, make: Callable[[Path], None]) -> Path:
    """The input called `name`, made if need be, and read into the page cache."""
    path = WORK / name
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=WORK) as folder:
            make(Path(folder) / name)
            (Path(folder) / name).rename(path)
    for file in files_in(path):
        with file.open("rb", buffering=0) as stream:
            while stream.read(MIB):
                pass
    return path


def run_once(
    command: Sequence[object], output: Path, cold: Path | None = None, code: int = 0
) -> Figure:
    """Times a command that writes and syncs `output`, with `cold` out of the page cache.

    A Python peer prints "seconds: N" last, so that its imports are not held against it.
    """
    remove(output)
    os.sync()
    if cold:
        drop_from_cache(cold)
    with tempfile.NamedTemporaryFile("r") as peak:
        # GNU time starts the command, since a forked child inherits this process's peak RSS.
        timed = ["/usr/bin/time", "-q", "-f", "%M", "-o", peak.name, *map(str, command)]
        start = time.perf_counter()
        done = subprocess.run(timed, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        if done.returncode != code:
            sys.exit(f"{command} failed:\n{done.stderr}")
        if "seconds: " in done.stdout:
            seconds = float(done.stdout.rsplit("seconds: ", 1)[1])
        return Figure(seconds, int(peak.read()) / 1024)


def best(figures: Sequence[Figure]) -> Figure:
    """The least time, since a shared machine only ever adds to it, and the highest peak RSS."""
    return Figure(min(f.seconds for f in figures), max(f.peak_mib for f in figures))


def race(
    commands: Sequence[Sequence[object]],
    output: Path,
    runs: int = RUNS,
    cold: Path | None = None,
    code: int = 0,
) -> list[Figure]:
    """Runs the commands in turns, so that a slow spell of the disk falls on all alike."""
    rounds = [[run_once(command, output, cold, code) for command in commands] for _ in range(runs)]
    remove(output)
    return [best(figures) for figures in zip(*rounds, strict=True)]


def measure(command: Sequence[object], output: Path, runs: int = RUNS, code: int = 0) -> Figure:
    return race([command], output, runs, code=code)[0]


def direct_copy(source: Path, output: Path) -> list[object]:
    """The floor: a parallel direct-write copy of `source`; of a folder's files, into one."""
    return [BUILD / "tests" / "bin" / "direct_copy", *files_in(source), output]


def peak_mib(pid: int) -> float:
    """The peak RSS of a live process, such as the daemon."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        cells = (
            f"{cell:.{3 if cell < 0.1 else 2}f}" if isinstance(cell, float) else str(cell)
            for cell in row
        )
        print("| " + " | ".join(cells) + " |", flush=True)
