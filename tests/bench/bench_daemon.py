"""The daemon under load: many small jobs, large jobs at once, and transfers. All on loopback.

Arguments choose among: idle, busy, large, transfer.
"""

import contextlib
import json
import os
import random
import statistics
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import MIB, RUNS, WORK, cached_input, peak_mib, print_table, remove
from programs import BUILD, PDCONVD, Daemon, pdconv

JOBS = 10_000
CLIENTS = 64
MEMORY_MIB = 512
LOAD_HEADER = [
    "",
    "Jobs a second",
    "p50 ms",
    "p99 ms",
    "Health + cancel, worst ms",
    f"Peak MiB of {MEMORY_MIB}",
]


def write_checkpoint(path: Path, count: int, rows: int, columns: int, seed: int = 0) -> None:
    size = 4 * rows * columns
    header = {
        f"layers.{i}.weight": {
            "dtype": "F32",
            "shape": [rows, columns],
            "data_offsets": [i * size, (i + 1) * size],
        }
        for i in range(count)
    }
    text = json.dumps(header).encode().ljust(8184)
    matrix = random.Random(seed).randbytes(size)
    with path.open("wb") as file:
        file.writelines([struct.pack("<Q", len(text)), text, *[matrix] * count])


def large_input() -> Path:
    return cached_input(
        "daemon-2gb.safetensors", lambda path: write_checkpoint(path, 48, 2900, 3700)
    )


@contextlib.contextmanager
def scratch_daemon(*flags: str) -> Iterator[tuple[Daemon, Path]]:
    """A daemon on a free port, and an empty folder on the disk that holds its state."""
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        folder = Path(name)
        log = folder / "log"
        command = [str(PDCONVD), f"--root={WORK}", f"--state={folder}/state", *flags]
        with log.open("w") as stderr:
            process = subprocess.Popen(
                [*command, "--listen=127.0.0.1:0", "--insecure"], stderr=stderr
            )
        try:
            while '"serving"' not in log.read_text():
                assert process.poll() is None, log.read_text()
                time.sleep(0.01)
            listening = next(line for line in log.read_text().splitlines() if "listening" in line)
            yield Daemon(json.loads(listening)["address"], process.pid), folder
        finally:
            process.terminate()
            process.wait()


def drive(*args: object) -> dict[str, float]:
    command = [BUILD / "tests" / "bin" / "daemon_driver", *map(str, args)]
    figures: dict[str, float] = json.loads(subprocess.check_output(command, timeout=600))
    return figures


def convert_large(source: Path, output: Path, *flags: str) -> None:
    pdconv("convert", source, "-o", output, "--transpose", "*", "--overwrite", *flags)


def timed(work: Callable[[int], None], count: int, threads: int) -> float:
    os.sync()
    start = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, range(count)))
    return time.perf_counter() - start


def publishing_rate(folder: Path, size: int) -> float:
    """Files a second that the disk can write, sync and rename, with no daemon and no job store."""

    def publish(number: int) -> None:
        with (folder / f"{number}.new").open("wb", buffering=0) as file:
            file.write(bytes(size))
            os.fsync(file.fileno())
        (folder / f"{number}.new").rename(folder / str(number))
        os.fsync(parent)

    parent = os.open(folder, os.O_RDONLY)
    rate = 2000 / timed(publish, 2000, 8)
    os.close(parent)
    return rate


def small_jobs(title: str, large_jobs: int) -> None:
    source = large_input()
    with scratch_daemon(f"--memory={MEMORY_MIB}MiB") as (daemon, folder):
        (folder / "in").mkdir()
        (folder / "out").mkdir()
        expected = []
        for client in range(CLIENTS):
            small = folder / "in" / f"{client}.safetensors"
            write_checkpoint(small, 4, 64, 64, seed=client)
            pdconv("convert", small, "-o", small.with_suffix(".pdparams"), "--keep", "*")
            expected.append(small.with_suffix(".pdparams").read_bytes())
        disk_rate = publishing_rate(folder, len(expected[0]))
        done = threading.Event()

        def keep_busy(number: int) -> int:
            finished = 0
            while not done.is_set():
                convert_large(source, folder / f"{number}.pdparams", "--server", daemon.address)
                finished += 1
            return finished

        with ThreadPoolExecutor() as pool:
            background = pool.map(keep_busy, range(large_jobs))
            try:
                load = drive("load", daemon.address, folder, JOBS, CLIENTS)
            finally:
                done.set()
            large_done = sum(background)

        peak = peak_mib(daemon.pid)
        assert peak < MEMORY_MIB, peak
        assert len(os.listdir(folder / "out")) == JOBS
        for job in range(JOBS):
            assert (folder / "out" / f"{job}.pdparams").read_bytes() == expected[job % CLIENTS]
    figures = [
        round(JOBS / load["seconds"]),
        *(load[key] * 1e3 for key in ["p50", "p99", "probe"]),
        peak,
    ]
    print_table(
        f"{JOBS:,} jobs of 64 KiB from {CLIENTS} clients, {title}",
        LOAD_HEADER,
        [
            [f"pdconvd, beside {large_done} jobs of 2 GB" if large_done else "pdconvd", *figures],
            [
                "Only writing, syncing and renaming, on an idle disk",
                round(disk_rate),
                "",
                "",
                "",
                "",
            ],
        ],
    )


def large() -> None:
    source = large_input()
    with scratch_daemon() as (daemon, folder):

        def rate(count: int, *flags: str) -> float:
            outputs = [folder / f"{number}.pdparams" for number in range(count)]
            seconds = timed(lambda i: convert_large(source, outputs[i], *flags), count, count)
            for output in outputs:
                remove(output)
            return count * source.stat().st_size / seconds / 1e9

        server = ("--server", daemon.address)
        # In turns, since a disk's speed drifts. A round's first run pays for the deletions
        # before it, and is not counted.
        rounds = [(rate(1), rate(1), rate(1, *server), rate(4, *server))[1:] for _ in range(RUNS)]
    rates = [statistics.median(column) for column in zip(*rounds, strict=True)]
    names = ["One in-process", "One through the daemon", "Four at once through the daemon"]
    rows = [[name, gb, gb / rates[0]] for name, gb in zip(names, rates, strict=True)]
    print_table("Jobs of 2 GB, all transposed", ["", "GB/s in all", "Of in-process"], rows)


def transfer() -> None:
    source = large_input()
    rounds = []
    for _ in range(RUNS):
        with scratch_daemon() as (daemon, _):
            os.sync()
            rounds.append(drive("transfer", daemon.address, source.stat().st_size // MIB, source))
    rows = []
    for way in ["upload", "download"]:
        ours, bare = (
            statistics.median(r[key] for r in rounds) / 1e9 for key in [way, f"bare_{way}"]
        )
        rows.append([way.capitalize(), ours, bare, ours / bare])
    print_table("Transfers of 2 GB over TCP", ["", "GB/s", "Bare gRPC GB/s", "Of bare"], rows)


BENCHES: dict[str, Callable[[], None]] = {
    "idle": lambda: small_jobs("on an idle daemon", large_jobs=0),
    "busy": lambda: small_jobs("while two large jobs always run", large_jobs=2),
    "large": large,
    "transfer": transfer,
}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or BENCHES:
        BENCHES[chosen]()
