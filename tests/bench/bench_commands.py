"""The commands other than convert, in-process and through the daemon, beside Python."""

import pickle
from collections.abc import Callable
from pathlib import Path

import torch

import peers
from harness import WORK, measure, print_table, remove
from inputs import zip_input
from programs import PDCONV, pdconv, running_daemon

OUTPUT = WORK / "commands.pdparams"
NOTHING = WORK / "commands-none.pdparams"


def list_tensors(source: Path) -> list[str]:
    return [f"{name} {x.dtype} {x.shape}" for name, x in peers.load_mapped(source).items()]


def compare(source: Path) -> None:
    with OUTPUT.open("rb") as file:
        written = peers.from_arrays(pickle.load(file))
    expected = peers.transposed(peers.load_mapped(source))
    assert all(torch.equal(written[name], tensor) for name, tensor in expected.items())


def convert(source: Path) -> None:
    peers.Script()(source, WORK / "watched-inputs.pdparams")


def main() -> None:
    source = zip_input()
    pdconv("convert", source, "-o", OUTPUT, "--transpose=*", "--overwrite")
    watch = [WORK / "{n}.zip", "-o", WORK / "watched-{n}.pdparams", "--once", "--interval=0.01"]
    commands: dict[str, tuple[list[object], Callable[[Path], object] | None]] = {
        "inspect": (["inspect", source], list_tensors),
        "convert --dry-run": (
            ["convert", source, "-o", NOTHING, "--transpose=*", "--dry-run"],
            list_tensors,
        ),
        "verify": (["verify", source, OUTPUT, "--transpose=*"], compare),
        "watch --once": (["watch", *watch, "--transpose=*"], convert),
        "recipes": (["recipes"], None),
        "jobs list": (["jobs", "list"], None),
        "health": (["health"], None),
    }
    written = WORK / "watched-inputs.pdparams"
    rows = []
    with running_daemon(WORK, flags=("--log-level=warning",)) as daemon:
        for name, (args, peer) in commands.items():
            remote = measure([PDCONV, *args, "--server", daemon.address], written).seconds
            local = (
                "" if name in ["jobs list", "health"] else measure([PDCONV, *args], written).seconds
            )
            rows.append(
                [name, local, remote, peers.time_python(peer, source).seconds if peer else ""]
            )
            remove(written)
    remove(OUTPUT)
    print_table("Commands on 2 GB, in seconds", ["Command", "CLI", "Daemon", "Python"], rows)


if __name__ == "__main__":
    main()
