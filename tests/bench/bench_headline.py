"""Two language models: pdconv beside the best Python and the disk's floor."""

import sys
from functools import partial

from harness import RUNS, WORK, cached_input, direct_copy, peak_mib, print_table, race
from language_model import save_random, shapes_of
from peers import Script, time_script
from programs import PDCONV, running_daemon

MODELS = {
    "float32": shapes_of(layers=12, hidden=2560, inner=7168, vocabulary=50257),
    "bfloat16": shapes_of(layers=19, hidden=1792, inner=4864, vocabulary=100277),
}


def compare(dtype: str) -> None:
    source = cached_input(f"lm-{dtype}.pt", partial(save_random, shapes=MODELS[dtype], dtype=dtype))
    output = WORK / "out.pdparams"
    convert = [PDCONV, "convert", source, "-o", output, "--transpose=*", "--keep=*embed*"]
    with running_daemon(WORK, flags=("--log-level=warning",)) as daemon:
        commands = [direct_copy(source, output), convert, [*convert, "--server", daemon.address]]
        copy, local, remote = race(commands, output, 2 * RUNS)
        remote.peak_mib = peak_mib(daemon.pid)
    python = time_script(Script(), source, output, RUNS)
    figures = {
        "direct copy (the floor)": copy,
        "pdconv": local,
        "pdconv through the daemon": remote,
        "the best Python": python,
    }
    print_table(
        f"{dtype}, {source.stat().st_size / 1e9:.2f} GB",
        ["Way", "Seconds", "Times the floor", "Speed-up over Python", "Peak RSS, MiB"],
        [
            [
                way,
                f.seconds,
                f.seconds / copy.seconds,
                python.seconds / f.seconds,
                round(f.peak_mib),
            ]
            for way, f in figures.items()
        ],
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or MODELS:
        compare(name)
