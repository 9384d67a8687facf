"""Runs the built programs, for the interop tests and the benchmarks."""

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PDCONV_BUILD", ROOT / "build"))
PDCONV = BUILD / "bin" / "pdconv"
PDCONVD = BUILD / "bin" / "pdconvd"


def pdconv(*args: object, code: int = 0) -> subprocess.CompletedProcess[str]:
    """Runs the CLI, and asserts that it exits with the expected code."""
    done = subprocess.run([PDCONV, *map(str, args)], capture_output=True, text=True, check=False)
    assert done.returncode == code, f"exit {done.returncode}, not {code}: {done.stderr}"
    return done


@dataclass
class Daemon:
    address: str
    pid: int


@contextlib.contextmanager
def running_daemon(
    *roots: Path, flags: tuple[str, ...] = (), build: Path = BUILD
) -> Iterator[Daemon]:
    with tempfile.TemporaryDirectory() as home:
        address = f"unix:{home}/socket"
        command = [f"{build}/bin/pdconvd", "--state", f"{home}/state", "--listen", address, *flags]
        process = subprocess.Popen(command + [f"--root={root}" for root in roots])
        try:
            health = [str(PDCONV), "health", "--server", address]
            while subprocess.run(health, capture_output=True, check=False).returncode != 0:
                assert process.poll() is None, "pdconvd did not start"
                time.sleep(0.02)
            yield Daemon(address, process.pid)
        finally:
            process.terminate()
            process.wait()
