"""Runs the libFuzzer targets, seeded from the fixtures and the docs. `make fuzz` calls this."""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
BUILTIN = ROOT / "common" / "mapping" / "recipe" / "builtin"


def bundle(files: dict[str, bytes]) -> bytes:
    """Joins files into one string, in the form that bundle.h describes."""
    return b"".join(b"\n@@@ %s\n%s" % (name.encode(), data) for name, data in files.items())


def fixtures(*patterns: str) -> list[Path]:
    return sorted(path for pattern in patterns for path in DATA.rglob(pattern))


def bundled(paths: Iterable[Path]) -> Iterator[bytes]:
    for path in paths:
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        yield bundle({file.name: file.read_bytes() for file in files})


def zips() -> list[Path]:
    return [path for path in fixtures("*.pt") if zipfile.is_zipfile(path)]


def unzipped() -> Iterator[bytes]:
    for path in zips():
        # Some fixtures lack CRCs on purpose, and zipfile refuses those.
        with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            yield bundle({name: archive.read(name) for name in archive.namelist()})


def safetensors() -> Iterator[bytes]:
    yield from bundled(fixtures("*.safetensors"))
    shard = "model-00001-of-00001.safetensors"
    index = f'{{"metadata": {{}}, "weight_map": {{"weight": "{shard}", "bias": "{shard}"}}}}'
    weights = fixtures("plain.safetensors")[0].read_bytes()
    yield bundle({"model.safetensors.index.json": index.encode(), shard: weights})


def examples(*kinds: str) -> Iterator[bytes]:
    """Yields each example in the docs, together with the tensors that it is applied to."""
    text = "".join(page.read_text() for page in sorted((ROOT / "docs").glob("*.md")))
    for kind, body, listing in re.findall(r"```(\w+)\n([^`]*)```\n\n```text\n([^`]*)```", text):
        if kind in kinds:
            tensors = re.sub(r"[][,]", "", "\n".join(re.findall(r"(?m)^in +(.*)", listing)))
            config = "".join(re.findall(r"(?m)^config +(.*)", listing)) or "{}"
            files = {kind: body, "tensors": tensors, "config.json": config}
            yield bundle({name: content.encode() for name, content in files.items()})


def recipes() -> Iterator[bytes]:
    yield from examples("yaml")
    tensors = b"model.embed_tokens.weight 6 4\nmodel.layers.0.self_attn.q_proj.weight 4 4\n"
    config = b'{"model_type": "llama", "num_attention_heads": 2, "hidden_size": 4}'
    for path in sorted(BUILTIN.glob("*.yaml")):
        yield bundle({"yaml": path.read_bytes(), "tensors": tensors, "config.json": config})


SEEDS: dict[str, Callable[[], Iterable[bytes]]] = {
    "pickle": unzipped,
    "zip": lambda: map(Path.read_bytes, zips()),
    "torch": lambda: bundled(set(fixtures("*.pt", "*.pkl", "dcp")) - set(zips())),
    "safetensors": safetensors,
    "torch7": lambda: map(Path.read_bytes, fixtures("*.t7")),
    "paddle": lambda: bundled(fixtures("*.pdparams", "fluid", "pir", "pdmodel", "v1", "v2.*")),
    "recipe": recipes,
    "name-map": lambda: examples("tsv", "layers"),
}


def fuzz(build: Path, target: str, seconds: int) -> bool:
    """Runs one target. Its corpus, its log and any finding stay in the build folder."""
    corpus = build / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]()):
        (corpus / f"seed-{number}").write_bytes(seed)
    command = [
        build / "tests" / "bin" / "fuzz",
        f"-max_total_time={seconds}",
        f"-artifact_prefix={corpus}-",
        "-timeout=60",
        "-malloc_limit_mb=256",
        "-print_final_stats=1",
        corpus,
    ]
    log = corpus.with_suffix(".log")
    with log.open("w") as output:
        environment = os.environ | {"PDCONV_FUZZ_TARGET": target, "TMPDIR": "/dev/shm"}
        passed = subprocess.run(command, stderr=output, env=environment).returncode == 0
    runs = re.findall(rb"number_of_executed_units: (\d+)", log.read_bytes())
    print(f"{target}: {int(runs[-1]):,} inputs passed" if passed else f"{target} FAILED: see {log}")
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("seconds", type=int, help="for each target")
    parser.add_argument("targets", nargs="*", default=list(SEEDS), help=", ".join(SEEDS))
    options = parser.parse_args()
    results = [fuzz(options.build, target, options.seconds) for target in options.targets]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
