"""The conversions of the wide benchmark, each with the Python that does the same job."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

import peers
from inputs import MAKERS, Maker, save_zip
from language_model import save_random, shapes_of
from peers import Script
from programs import BUILD

TRANSPOSE = {"transpose": "*"}


@dataclass
class Case:
    name: str
    # The input is the usual zip, unless this makes another.
    make: Maker = save_zip
    # As the Python client takes them; the flags follow from them.
    options: dict[str, Any] = field(default_factory=lambda: TRANSPOSE)
    script: Script = field(default_factory=Script)
    recipe: str = ""
    # Cases with any of these run in-process only.
    environment: tuple[str, ...] = ()
    memory: str = ""
    cold: bool = False
    # Whether Python's time includes starting it and importing the frameworks.
    with_start_up: bool = False


def reading(name: str, load: Any, options: dict[str, Any] = TRANSPOSE) -> Case:
    return Case(name, MAKERS[name], options, Script(load=load))


def writing(name: str, save: Any, **options: object) -> Case:
    return Case(
        name, options=TRANSPOSE | {"format": name.split()[0]} | options, script=Script(save=save)
    )


def stepping(name: str, steps: str, change: Any) -> Case:
    return Case(name, options={}, recipe=f"steps: [{steps}]", script=Script(change=change))


def shaped(name: str, shapes: dict[str, tuple[int, ...]], dtype: str = "float32") -> Case:
    keep = {"keep": "*embed*"} if any("embed" in name for name in shapes) else {}
    return Case(name, partial(save_random, shapes=shapes, dtype=dtype), TRANSPOSE | keep)


def imposing(condition: str) -> tuple[str, ...]:
    preload = f"LD_PRELOAD={BUILD}/tests/bin/libbench_conditions.so"
    return preload, f"PDCONV_BENCH_CONDITION={condition}"


def experts(count: int) -> dict[str, tuple[int, ...]]:
    return {f"layers.{i // 1000}.experts.{i % 1000}.weight": (24, 40) for i in range(count)}


def save_channels_last(path: Path) -> None:
    kernel = torch.randn(640, 700, 3, 3).to(memory_format=torch.channels_last)
    torch.save({f"conv{index}.weight": kernel.clone() for index in range(100)}, path)


GROUPS: dict[str, list[Case]] = {
    "inputs": [
        Case("zip"),
        reading("legacy", peers.load_whole),
        reading("re-zipped", peers.load_whole),
        reading("big-endian", peers.load_whole),
        reading("module", peers.load_module),
        reading("torchscript", peers.load_torchscript),
        reading("safetensors", peers.load_safetensors),
        reading("shards", peers.load_safetensors),
        reading("dcp-by-rows", peers.load_dcp),
        reading("dcp-by-columns", peers.load_dcp),
        reading("torch7", peers.load_torch7),
        reading("pdparams", peers.load_pdparams),
        reading("pdiparams", peers.load_pdiparams),
        reading("fluid", peers.load_fluid),
        reading("v1", peers.load_v1, {}),
        reading("v2-tar", peers.load_v2_tar),
    ],
    "encoded": [
        reading("deflated", peers.load_whole),
        reading("numpy-as-text", peers.load_whole),
        reading("pdparams-protocol-2", peers.load_pdparams),
        reading("torch7-ascii", peers.load_torch7_ascii),
        reading("v2-tar-gzipped", peers.load_v2_tar),
    ],
    "outputs": [
        writing("safetensors", peers.save_safetensors),
        writing("safetensors in shards", peers.save_safetensors, max_shard_size=500_000_000),
        writing("pdparams in shards", peers.save_pdparams, max_shard_size=500_000_000),
        writing("paddlenlp", peers.save_safetensors, recipe="paddle-names"),
        writing("fluid", peers.save_fluid),
        writing("v1", peers.save_v1),
        writing("v2-tar", peers.save_v2_tar),
    ],
    "steps": [
        Case("keep", options={"keep": "*"}, script=Script(change=peers.unchanged)),
        stepping(
            "cast to bfloat16", "{match: '*', cast: bfloat16, transpose: true}", peers.as_bfloat16
        ),
        stepping(
            "cast to float16", "{match: '*', cast: float16, transpose: true}", peers.as_float16
        ),
        stepping(
            "permute", "{match: '*', reshape: [dim(0), -1, 20], permute: [2, 0, 1]}", peers.permuted
        ),
        stepping(
            "slice",
            "{match: '*', slice: {axis: 1, start: 7, stop: -5}, transpose: true}",
            peers.sliced,
        ),
        stepping(
            "split",
            "{match: '*', split: {axis: 0}, transpose: true, to: ['*.0', '*.1']}",
            peers.split,
        ),
        stepping(
            "interleaved concat",
            "{match: 'qkv{n#}', concat: {with: ['out{n}', 'up{n}'], groups: 20}}, {transpose: '*'}",
            peers.interleaved,
        ),
    ],
    "shapes": [
        replace(
            shaped("a 1 MB model, with start-up", shapes_of(2, 72, 200, 900)), with_start_up=True
        ),
        shaped("a typical model", shapes_of(layers=12, hidden=800, inner=2200, vocabulary=30011)),
        shaped("ten times that", shapes_of(layers=22, hidden=2000, inner=5500, vocabulary=60013)),
        shaped("14,000 tensors", experts(14_000)),
        shaped("140,000 tensors", experts(140_000)),
        shaped("tall", {"head": (151_643, 3_584)}),
        shaped("wide", {"head": (3_584, 151_643)}),
        shaped("very thin", {f"w{i}": (5_000_011, 7) for i in range(14)}),
        shaped(
            "odd, float16", {f"w{i}": (1009 + 14 * i, 4999 - 6 * i) for i in range(120)}, "float16"
        ),
        Case("channels-last", save_channels_last, {}),
    ],
    "conditions": [
        Case("a cold cache", cold=True),
        Case("no direct writes", environment=imposing("no-direct-writes")),
        Case("pread, as on a network volume", environment=imposing("network-volume")),
        Case("AVX2 only", environment=("GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512F,-AVX512VL",)),
        Case("--memory 64MiB", memory="64MiB"),
    ],
}
