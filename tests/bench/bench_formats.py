"""2 GB from each Paddle and Torch7 format, and to each output format, beside zip to pdparams.

Every conversion transposes all the Linear weights. Each input is removed after its turn.
"""

import gzip
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from numpy.typing import NDArray

import torch7_writer as t7
from bench_inputs import BLOCKS, SHAPES, weights, zip_input
from harness import WORK, Figure, cached_input, measure, print_table, remove
from programs import PDCONV

OUTPUT = WORK / "formats.out"

Arrays = dict[str, NDArray[np.float32]]
Maker = Callable[[Path], None]


def arrays(blocks: int = BLOCKS) -> Arrays:
    return {name: t.numpy() for name, t in list(weights().items())[: blocks * len(SHAPES)]}


def convert(source: Path, *flags: str, output: Path = OUTPUT) -> Sequence[object]:
    return [PDCONV, "convert", source, "-o", output, *flags]


def made_by_pdconv(output_format: str) -> Maker:
    def make(path: Path) -> None:
        command = convert(zip_input(), "--keep=*", f"--format={output_format}", output=path)
        subprocess.run(list(map(str, command)), check=True, capture_output=True)

    return make


def make_pdparams(path: Path, protocol: int = 4, blocks: int = BLOCKS) -> None:
    state = {name: paddle.to_tensor(array) for name, array in arrays(blocks).items()}
    paddle.save(state, str(path), protocol)


def make_pdiparams(path: Path) -> None:
    class Model(paddle.nn.Layer):  # type: ignore[misc]
        def forward(self, x: Any) -> Any:
            return [x + parameter for parameter in self.parameters()]

    model = Model()
    for name, array in arrays().items():
        values = paddle.nn.initializer.Constant()
        model.add_parameter(name, model.create_parameter(array.shape, default_initializer=values))
        getattr(model, name).set_value(array)
    paddle.jit.save(model, str(path / "model"), [paddle.static.InputSpec([1])])


def make_gzipped_tar(path: Path) -> None:
    plain = path.with_name("plain")
    command = convert(zip_input(), "--keep=*", "--drop=*1*", "--drop=*2*", output=plain)
    subprocess.run([*map(str, command), "--format=v2-tar"], check=True, capture_output=True)
    with plain.open("rb") as source, gzip.open(path, "wb", compresslevel=1) as target:
        shutil.copyfileobj(source, target)


BINARY_INPUTS: dict[str, Maker] = {
    "pdparams": make_pdparams,
    "pdiparams": make_pdiparams,
    "fluid": made_by_pdconv("fluid"),
    "v1": made_by_pdconv("v1"),
    "v2-tar": made_by_pdconv("v2-tar"),
    "torch7": lambda path: t7.save(path, arrays()),
}
OUTPUTS = {
    "safetensors": ["--format=safetensors"],
    "safetensors in 500 MB shards": ["--format=safetensors", "--max-shard-size=500MB"],
    "pdparams in 500 MB shards": ["--format=pdparams", "--max-shard-size=500MB"],
    "paddlenlp": ["--format=paddlenlp", "--recipe=paddle-names"],
    **{name: [f"--format={name}"] for name in ["fluid", "v1", "v2-tar"]},
}

# Each peer only reads its input into arrays, while pdconv also transposes, writes and syncs.
READ_IN_PYTHON = """
import sys, time, pickle, tarfile, numpy
start = time.perf_counter()
with open(sys.argv[1], "rb") as file:
    arrays = {}
print("seconds:", time.perf_counter() - start)
"""
ENCODED_INPUTS: dict[str, tuple[Maker, str]] = {
    "protocol-2 pdparams": (
        lambda path: make_pdparams(path, protocol=2, blocks=8),
        "pickle.load(file, encoding='latin1')",
    ),
    "ascii torch7": (
        lambda path: t7.save(path, arrays(2), text=True),
        "[numpy.fromstring(line, 'float32', sep=' ') for line in file if len(line) > 99]",
    ),
    "gzipped v2-tar": (
        make_gzipped_tar,
        "[t.extractfile(m).read() for t in [tarfile.open(fileobj=file, mode='r|gz')] for m in t]",
    ),
}


def time_to_pdparams(source: Path) -> Figure:
    # v1 records no shapes, so there is nothing to transpose.
    flags = [] if source.name == "formats.v1" else ["--transpose=*"]
    return measure(convert(source, "--format=pdparams", *flags), OUTPUT)


def binary_formats() -> None:
    base = time_to_pdparams(zip_input())
    figures = {"zip to pdparams": base}
    for name, flags in OUTPUTS.items():
        figures[f"zip to {name}"] = measure(convert(zip_input(), "--transpose=*", *flags), OUTPUT)
    for name, make in BINARY_INPUTS.items():
        source = cached_input(f"formats.{name}", make)
        figures[f"{name} to pdparams"] = time_to_pdparams(source)
        remove(source)
    rows = [[name, f.seconds, f.seconds / base.seconds, f.peak_mib] for name, f in figures.items()]
    print_table("Formats, 2 GB of float32", ["Conversion", "Seconds", "Ratio", "Peak MiB"], rows)


def encoded_formats() -> None:
    rows = []
    for name, (make, expression) in ENCODED_INPUTS.items():
        source = cached_input(f"formats.{name.replace(' ', '-')}", make)
        ours = time_to_pdparams(source)
        peer = measure([sys.executable, "-c", READ_IN_PYTHON.format(expression), source], OUTPUT)
        size = source.stat().st_size // 10**6
        rows.append([name, size, ours.seconds, ours.peak_mib, peer.seconds, peer.peak_mib])
        remove(source)
    header = ["Input", "MB", "pdconv, s", "Peak MiB", "Python's read, s", "Peak MiB"]
    print_table("Text and compressed payloads", header, rows)


if __name__ == "__main__":
    binary_formats()
    encoded_formats()
    remove(zip_input())
