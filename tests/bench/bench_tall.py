"""One tensor far larger than the memory budget, transposed and checked element by element."""

import pickle
from functools import partial
from pathlib import Path

import numpy as np
import torch

from harness import WORK, cached_input, direct_copy, print_table, race, remove, run_once
from language_model import save_random
from programs import PDCONV

ROWS, COLUMNS = 250_001, 9_000


def check(source: Path, output: Path) -> None:
    stored = torch.load(source, mmap=True)["head"].view(torch.int16)
    with output.open("rb") as file:
        written = torch.from_numpy(pickle.load(file)["head"].view(np.int16))
    assert written.shape == (COLUMNS, ROWS)
    for row in range(0, ROWS, 512):
        assert torch.equal(
            written[:, row : row + 512].contiguous(), stored[row : row + 512].T.contiguous()
        )


def main() -> None:
    make = partial(save_random, shapes={"head": (ROWS, COLUMNS)}, dtype="bfloat16")
    source = cached_input("tall.pt", make)
    output = WORK / "out.pdparams"
    convert = [PDCONV, "convert", source, "-o", output, "--transpose", "head"]
    copy, ours = race([direct_copy(source, output), convert], output)
    figures = {"direct copy (the floor)": copy, "pdconv": ours}
    figures["pdconv --memory 64MiB"] = run_once([*convert, "--memory", "64MiB"], output)
    print_table(
        f"One bfloat16 tensor of {ROWS:,} x {COLUMNS:,}, {source.stat().st_size / 1e9:.2f} GB",
        ["Way", "Seconds", "Times the floor", "Peak RSS, MiB"],
        [
            [way, f.seconds, f.seconds / copy.seconds, round(f.peak_mib)]
            for way, f in figures.items()
        ],
    )
    check(source, output)
    remove(output)
    print("\nEvery element of the 64 MiB run is right.")


if __name__ == "__main__":
    main()
