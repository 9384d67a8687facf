"""--like beside plain dry runs, and verify beside the conversion that it checks."""

import json
import os
import pickle
import struct
import subprocess
from functools import partial
from pathlib import Path

import numpy as np

from harness import RUNS, WORK, Figure, best, cached_input, measure, print_table, remove, run_once
from programs import PDCONV

NAMES = [
    f"layers.{layer}.experts.{expert}.{role}_proj.{leaf}"
    for layer in range(61)
    for expert in range(384)
    for role in ["gate", "up", "down"]
    for leaf in ["weight", "bias"]
]
MANY_SHAPES = {name: [4, 4] if name.endswith("weight") else [4] for name in NAMES}
# For the commands that write nothing.
NO_OUTPUT = WORK / "like-none.pdparams"


def make_source(shapes: dict[str, list[int]], path: Path) -> None:
    header, end = {}, 0
    for name, shape in shapes.items():
        start, end = end, end + 4 * int(np.prod(shape))
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    block = np.random.default_rng(0).random(4_000_037, np.float32).tobytes()
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for start in range(0, end, len(block)):
            file.write(block[: end - start])


def make_target(path: Path) -> None:
    """What paddle.save writes for so many Linear layers, under a prefix."""
    state: dict[str, object] = {
        "backbone." + name: np.zeros(shape, np.float32) for name, shape in MANY_SHAPES.items()
    }
    state["StructuredToParameterName@@"] = {
        key: f"linear_{i // 2}.{'wb'[i % 2]}_0" for i, key in enumerate(state)
    }
    path.write_bytes(pickle.dumps(state, protocol=4))


def bench_matching() -> None:
    source = cached_input("like-many.safetensors", partial(make_source, MANY_SHAPES))
    target = cached_input("like-many.pdparams", make_target)

    def dry_run(*args: object) -> Figure:
        return measure([PDCONV, "convert", *args, "-o", NO_OUTPUT, "--dry-run"], NO_OUTPUT)

    figures = {
        "the source, with `--transpose`": dry_run(source, "--transpose", "*"),
        "the target": dry_run(target),
        "`--like`": dry_run(source, "--like", target),
        "`--like --by-order`": dry_run(source, "--like", target, "--by-order"),
    }
    both = sum(figure.seconds for figure in list(figures.values())[:2])
    print_table(
        f"Dry runs of {len(NAMES):,} tensors",
        ["Dry run", "Seconds", "Against both plain runs", "Peak MiB"],
        [[label, f.seconds, f.seconds / both, round(f.peak_mib)] for label, f in figures.items()],
    )


def verify_row(label: str, source: Path, *flags: str) -> list[object]:
    """Each verification reads the output from disk, since converting bypasses the cache."""
    output = WORK / "like-verified.pdparams"
    mapping = ["--transpose", "*", *flags]
    verify: list[object] = [PDCONV, "verify", source, output, *mapping]
    converts, verifies = [], []
    for _ in range(RUNS):
        converts.append(run_once([PDCONV, "convert", source, "-o", output, *mapping], output))
        verifies.append(run_once(verify, NO_OUTPUT))
    with output.open("r+b") as file:
        # A byte of the last tensor: only the pickle's closing opcodes follow it.
        at = output.stat().st_size - 12
        os.pwrite(file.fileno(), bytes([os.pread(file.fileno(), 1, at)[0] ^ 1]), at)
    code = subprocess.run(list(map(str, verify)), capture_output=True, check=False).returncode
    remove(output)
    convert, check = best(converts).seconds, best(verifies).seconds
    peak = round(max(figure.peak_mib for figure in verifies))
    return [label, convert, check, check / convert, peak, "caught" if code == 1 else "MISSED"]


def bench_verifying() -> None:
    shapes = {f"layers.{i}.weight": [[4096, 4096], [11008, 4096]][i % 2] for i in range(18)}
    layers = cached_input("like-layers.safetensors", partial(make_source, shapes))
    tall = cached_input("like-tall.safetensors", partial(make_source, {"head": [151936, 4096]}))
    many = cached_input("like-many.safetensors", partial(make_source, MANY_SHAPES))
    print_table(
        "Verifying transposed float32",
        ["Model", "Convert, s", "Verify, s", "Ratio", "Verify's peak MiB", "A flipped bit"],
        [
            verify_row("18 matrices, 2.2 GB", layers),
            verify_row("the same to bfloat16", layers, "--dtype", "bfloat16"),
            verify_row("one [151936, 4096], 2.5 GB", tall),
            verify_row("the same in 64 MiB", tall, "--memory", "64MiB"),
            verify_row(f"{len(NAMES):,} tiny tensors", many),
        ],
    )


if __name__ == "__main__":
    bench_matching()
    bench_verifying()
