"""For each stated limit, a job that passes it, and the words that its refusal must contain."""

import json
import struct
import zipfile
from collections.abc import Callable
from pathlib import Path

from programs import ROOT

TINY = ROOT / "tests" / "data" / "torch" / "tiny.pt"
MIB = 1 << 20

# Such a function writes a job's files in a folder, and returns the arguments of `pdconv convert`.
Job = Callable[[Path], list[object]]


def file_of(data: Callable[[], bytes]) -> Job:
    def write(folder: Path) -> list[object]:
        (folder / "input").write_bytes(data())
        return [folder / "input"]

    return write


def safetensors(header: Callable[[], str]) -> Job:
    return file_of(lambda: struct.pack("<Q", len(text := header().encode())) + text)


def empty_tensor(name: object, rank: int = 1) -> str:
    return f'"{name}":{{"dtype":"U8","shape":{[0] * rank},"data_offsets":[0,0]}}'


def view(size: int = 1, stored: int = 1) -> bytes:
    """Returns the pickle of a vector that repeats one float."""
    return (
        b"ctorch._utils\n_rebuild_tensor\n((Vstorage\nctorch\nFloatStorage\nV0\nVcpu\nI%d\ntQ"
        b"K\0(I%d\nt(K\0ttR" % (stored, size)
    )


def pickled(data: Callable[[], bytes], method: int = zipfile.ZIP_STORED) -> Job:
    def write(folder: Path) -> list[object]:
        with zipfile.ZipFile(folder / "input", "w", method, compresslevel=1) as archive:
            archive.writestr("model/data.pkl", data() + b".")
            archive.writestr("model/data/0", b"\1\0\0\0")
        return [folder / "input"]

    return write


def declaring(size: int) -> Job:
    """Makes a zip that claims a vector of `size` bytes, but whose entry inflates to only 4,000."""

    def write(folder: Path) -> list[object]:
        with zipfile.ZipFile(folder / "input", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("model/data.pkl", view(stored=size // 4) + b".")
            archive.writestr("model/data/0", b"\1\0\0\0" * 1_000)
            archive.getinfo("model/data/0").file_size = size
        return [folder / "input"]

    return write


def nested_torch7() -> bytes:
    # Each table has one pair, whose key is the number 1 and whose value is the next table.
    return b"".join(struct.pack("<iiiid", 3, i + 1, 1, 1, 1) for i in range(1_000_000))


def with_file(flag: str, text: Callable[[], str]) -> Job:
    def write(folder: Path) -> list[object]:
        (folder / "mapping.yaml").write_text(text())
        return [TINY, flag, folder / "mapping.yaml"]

    return write


def recipe(steps: Callable[[], list[object]]) -> Job:
    return with_file("--recipe", lambda: json.dumps({"steps": steps()}))


def multiplying_aliases() -> str:
    levels = [f"  a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]\n" for i in range(12)]
    return "let:\n  a0: &a0 [x]\n" + "".join(levels) + "steps: [{drop: *a12}]\n"


DOUBLING = [{"match": "fc.bias", "copy": "twin"}, {"match": "fc.bias", "concat": {"with": "twin"}}]

JOBS: dict[str, tuple[Job, str]] = {
    "a pickle nested a million deep": (pickled(lambda: view() + b"\x85" * 10**6), "256"),
    "JSON nested a million deep": (safetensors(lambda: '{"__metadata__":' + "[" * 10**6), "256"),
    "Torch7 nested a million deep": (file_of(nested_torch7), "limit"),
    "2^40 names in a small pickle": (pickled(lambda: view() + b"2\x86" * 40), "1000000 tensors"),
    "1,000,001 tensors": (
        safetensors(lambda: "{" + ",".join(map(empty_tensor, range(10**6 + 1))) + "}"),
        "1000000 tensors|raise --memory",
    ),
    "64 million opcodes": (pickled(lambda: b"N0" * 32_000_001), "64000000 opcodes"),
    "a pickle that inflates to 300 MiB": (
        pickled(lambda: b"N0" * (150 * MIB), zipfile.ZIP_DEFLATED),
        "raise --memory",
    ),
    "64 million visits": (
        pickled(lambda: b"(" + b"N" * 100_000 + view() + b"tp0\n(" + b"g0\n" * 700 + b"t"),
        "64000000 visits",
    ),
    "an entry that inflates past its size": (declaring(8), "more than the 8 bytes declared"),
    "an entry that declares a terabyte": (declaring(1 << 40), "impossible size"),
    "33 axes": (safetensors(lambda: "{" + empty_tensor("w", 33) + "}"), "32"),
    "a name over 4 KiB": (safetensors(lambda: "{" + empty_tensor("w" * 4097) + "}"), "limit of 4"),
    "a header over 100 MB": (safetensors(lambda: "{" + " " * 10**8 + "}"), "limit"),
    "terabytes by stride 0": (pickled(lambda: view(1 << 40)), "16 GiB"),
    "terabytes by concat": (recipe(lambda: DOUBLING * 40), "limit"),
    "a recipe over 1 MiB": (with_file("--recipe", lambda: "#" * (MIB + 1)), "1 MiB"),
    "10,001 steps": (recipe(lambda: [{"keep": "*"}] * 10_001), "10000 steps"),
    "a recipe that uses itself": (recipe(lambda: [{"use": "./mapping.yaml"}]), "limit of 16"),
    "aliases that multiply": (with_file("--recipe", multiplying_aliases), "limit"),
    "a name map over 64 MiB": (with_file("--name-map", lambda: "\n" * (64 * MIB + 1)), "64.0 MiB"),
}
