"""Each format, step, shape and condition, through each interface, beside Python and the floor.

Arguments choose groups, or cases by name. The floor copies the input, whatever the output's size.
"""

import os
import sys
import time
from pathlib import Path

import pdconv
from cases import GROUPS, Case
from harness import (
    RUNS,
    WORK,
    cached_input,
    direct_copy,
    drop_from_cache,
    files_in,
    print_table,
    race,
    remove,
)
from inputs import save_zip, zip_input
from peers import time_script, time_start_up
from programs import PDCONV, Daemon, running_daemon

OUTPUT = WORK / "wide.out"
HEADER = ["Case", "GB", "Floor", "CLI", "Daemon", "Client", "Python", "Speed-up", "Peak MiB"]


def options_of(case: Case) -> dict[str, object]:
    options = {"format": "pdparams"} | case.options
    if case.recipe:
        (WORK / "wide.yaml").write_text(case.recipe)
        options["recipe"] = str(WORK / "wide.yaml")
    return options


def time_client(daemon: Daemon, source: Path, options: dict[str, object]) -> float:
    client = pdconv.Client(daemon.address)
    seconds = []
    for _ in range(RUNS):
        os.sync()
        start = time.perf_counter()
        client.convert(source, OUTPUT, **options)
        seconds.append(time.perf_counter() - start)
        remove(OUTPUT)
    return min(seconds)


def time_case(case: Case, source: Path, daemon: Daemon) -> list[object]:
    options = options_of(case)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    command: list[object] = [PDCONV, "convert", source, "-o", OUTPUT, *flags]
    if case.memory:
        command.append(f"--memory={case.memory}")
    if case.environment:
        command = ["env", *case.environment, *command]
    cold = source if case.cold else None

    commands = [direct_copy(source, OUTPUT), command]
    if not (case.memory or case.environment or case.cold):
        commands.append([*command, "--server", daemon.address])
    copy, ours, *served = race(commands, OUTPUT, cold=cold)
    remote = [served[0].seconds, time_client(daemon, source, options)] if served else ["", ""]
    if case.cold:
        drop_from_cache(source)
    python = time_script(case.script, source, OUTPUT, runs=1 if case.cold else 2)
    if case.with_start_up:
        print(
            f"\nOnce started, Python converts {case.name.split(',')[0]} in {python.seconds:.3f} s."
        )
        python.seconds += time_start_up()
    size = sum(file.stat().st_size for file in files_in(source)) / 1e9
    speed_up = f"{python.seconds / ours.seconds:.1f}"
    return [
        case.name,
        size,
        copy.seconds,
        ours.seconds,
        *remote,
        python.seconds,
        speed_up,
        round(ours.peak_mib),
    ]


def main(chosen: list[str]) -> None:
    zip_input()
    with running_daemon(WORK, flags=("--log-level=warning",)) as daemon:
        for group, cases in GROUPS.items():
            rows = []
            for case in (case for case in cases if {group, case.name} & {*chosen} or not chosen):
                usual = case.make is save_zip
                source = zip_input() if usual else cached_input(f"wide.{case.name}", case.make)
                rows.append(time_case(case, source, daemon))
                if not usual and not chosen:
                    remove(source)
            if rows:
                print_table(f"{group.capitalize()}, in seconds", HEADER, rows)


if __name__ == "__main__":
    main(sys.argv[1:])
