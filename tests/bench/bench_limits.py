"""How soon input past each limit is refused, and in how much memory."""

import tempfile
from pathlib import Path

from harness import measure, print_table
from oversized import JOBS
from programs import PDCONV

BAD_INPUT = 3


def main() -> None:
    rows = []
    for name, (job, _) in JOBS.items():
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder) / "out.pdparams"
            command = [PDCONV, "convert", *job(Path(folder)), "-o", output]
            figure = measure(command, output, code=BAD_INPUT)
        rows.append([name, figure.seconds, round(figure.peak_mib)])
    print_table("Refusals", ["Input", "Seconds", "Peak MiB"], rows)


if __name__ == "__main__":
    main()
