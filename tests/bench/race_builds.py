"""Races this build against another, such as the last release's. The argument is its folder."""

import sys
from functools import partial
from pathlib import Path

from bench_headline import MODELS
from cases import experts
from harness import RUNS, WORK, cached_input, direct_copy, print_table, race
from language_model import save_random
from programs import BUILD, PDCONV, running_daemon

OUTPUT = WORK / "out.pdparams"


def race_row(name: str, source: Path, flags: list[str], other: Path) -> list[object]:
    arguments = ["convert", source, "-o", OUTPUT, "--transpose=*", *flags]
    theirs, ours = [other / "bin" / "pdconv", *arguments], [PDCONV, *arguments]
    quiet = ("--log-level=warning",)
    with (
        running_daemon(WORK, flags=quiet, build=other) as their_daemon,
        running_daemon(WORK, flags=quiet, build=BUILD) as our_daemon,
    ):
        commands = [
            direct_copy(source, OUTPUT),
            theirs,
            ours,
            [*theirs, "--server", their_daemon.address],
            [*ours, "--server", our_daemon.address],
        ]
        figures = race(commands, OUTPUT, 2 * RUNS)
    peaks = [round(figure.peak_mib) for figure in figures[1:3]]
    return [name, *(figure.seconds for figure in figures), *peaks]


def main(other: Path) -> None:
    rows = []
    for dtype, shapes in MODELS.items():
        source = cached_input(f"lm-{dtype}.pt", partial(save_random, shapes=shapes, dtype=dtype))
        rows.append(race_row(dtype, source, ["--keep=*embed*"], other))
    many = cached_input("many.pt", partial(save_random, shapes=experts(140_000), dtype="float32"))
    rows.append(race_row("140,000 tensors", many, [], other))
    times = ["Floor", "Other CLI", "This CLI", "Other daemon", "This daemon"]
    print_table(f"Seconds, against {other}", ["Input", *times, "Other MiB", "This MiB"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
