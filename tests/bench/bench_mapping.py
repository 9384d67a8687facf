"""What a mapping adds to the conversion of a checkpoint of 140,000 tiny tensors."""

import json
import struct
from pathlib import Path

from harness import WORK, cached_input, measure, print_table
from programs import PDCONV

NAMES = [
    f"model.layers.{layer}.mlp.experts.{expert}.{role}_proj.{leaf}"
    for layer in range(61)
    for expert in range(384)
    for role in ["gate", "up", "down"]
    for leaf in ["weight", "scale"]
]
TENSOR_BYTES = 24

# Five steps that touch up to every tensor, and 45 that look at every name.
RECIPE = """
steps:
  - transpose: "*_proj.weight"
  - keep: "*.scale"
  - match: "{p*}.gate_proj.{k}"
    concat: {with: "{p}.up_proj.{k}", axis: -1}
    to: "{p}.gate_up_proj.{k}"
  - replace: {.mlp.: .ffn.}
  - rename: {"model.layers.{i#}.*": "decoder.{i + 1}.*"}
""" + "".join(f'  - rename: {{"*.experts.{n}.*": "*.shared.{n}.*"}}\n' for n in range(45))


def make_checkpoint(path: Path) -> None:
    header = {
        name: {
            "dtype": "F32",
            "shape": [2, 3],
            "data_offsets": [i * TENSOR_BYTES, (i + 1) * TENSOR_BYTES],
        }
        for i, name in enumerate(NAMES)
    }
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + bytes(TENSOR_BYTES * len(NAMES)))


def main() -> None:
    source = cached_input("many-experts.safetensors", make_checkpoint)
    recipe, name_map = WORK / "fifty-steps.yaml", WORK / "many-experts.tsv"
    recipe.write_text(RECIPE)
    name_map.write_text("".join(f"{name}\tnew.{name}\t(3, 2)\tT\n" for name in NAMES))
    mappings: dict[str, list[object]] = {
        "none (`identity`)": ["--recipe", "identity"],
        "default recipe and flags": ["--transpose", "*", "--keep", "*.scale"],
        "a recipe of 50 steps": ["--recipe", recipe],
        "a name map, a row for each": ["--name-map", name_map],
    }
    output = WORK / "many-experts.pdparams"
    figures = [
        measure([PDCONV, "convert", source, "-o", output, *flags], output)
        for flags in mappings.values()
    ]
    print_table(
        f"Mapping {len(NAMES):,} tensors",
        ["Mapping", "Seconds", "Seconds added", "Peak MiB"],
        [
            [label, figure.seconds, figure.seconds - figures[0].seconds, round(figure.peak_mib)]
            for label, figure in zip(mappings, figures, strict=True)
        ],
    )


if __name__ == "__main__":
    main()
