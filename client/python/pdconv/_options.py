from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from pdconv._connection import StrPath
from pdconv.v1.conversion_pb2 import Conversion


class Options(TypedDict, total=False):
    """The flags of `pdconv convert`, under the same names."""

    recipe: StrPath
    name_map: StrPath
    layers: StrPath
    set: Mapping[str, str | int | bool]
    select: str
    transpose: str | Sequence[str]
    keep: str | Sequence[str]
    drop: str | Sequence[str]
    like: StrPath
    by_order: bool
    allow_missing: str | Sequence[str]
    format: str
    dtype: str
    max_shard_size: int
    overwrite: bool
    skip_done: bool
    # Send the input from this machine, and fetch the output to it.
    upload: bool
    download: bool


def check_options(options: Options) -> None:
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        raise TypeError(f"unknown option {unknown[0]!r}")
    if sum(name in options for name in ("recipe", "name_map", "layers")) > 1:
        raise TypeError("give at most one of recipe, name_map and layers")
    if options.get("skip_done") and (options.get("upload") or options.get("download")):
        raise TypeError("skip_done needs the input and the output on the daemon's disk")


def plain_path(path: StrPath) -> str:
    """Puts "./" before a path that the daemon would take for an upload or a download."""
    text = os.fspath(path)
    return f"./{text}" if text.startswith(("upload:", "download:")) else text


def looks_like_recipe_file(name: str) -> bool:
    """Whether `name` is written as a path, and so cannot be that of a built-in recipe."""
    return "." in name or "/" in name


def build_conversion(source: StrPath, output: StrPath, options: Options, here: Path) -> Conversion:
    """The request, with its input paths as they were given. Relative ones start `here`."""
    conversion = Conversion(
        working_directory=str(here),
        format=options.get("format", ""),
        dtype=options.get("dtype", ""),
        max_shard_size=options.get("max_shard_size", 0),
        overwrite=options.get("overwrite", False),
        skip_done=options.get("skip_done", False),
    )
    mapping = conversion.mapping
    mapping.select = options.get("select", "")
    mapping.by_order = options.get("by_order", False)
    mapping.transpose.extend(_patterns(options.get("transpose", ())))
    mapping.keep.extend(_patterns(options.get("keep", ())))
    mapping.drop.extend(_patterns(options.get("drop", ())))
    mapping.allow_missing.extend(_patterns(options.get("allow_missing", ())))
    for name, value in options.get("set", {}).items():
        mapping.set[name] = str(value).lower() if isinstance(value, bool) else str(value)

    if recipe := options.get("recipe"):
        if _is_builtin(recipe):
            mapping.recipe = os.fspath(recipe)
        else:
            mapping.recipe_file.path = plain_path(recipe)
    if name_map := options.get("name_map"):
        mapping.name_map.path = plain_path(name_map)
    if layers := options.get("layers"):
        mapping.layers.path = plain_path(layers)
    if like := options.get("like"):
        mapping.like.path = plain_path(like)

    conversion.input = plain_path(source)
    fetched = options.get("download")
    conversion.output = f"download:{Path(output).name}" if fetched else plain_path(output)
    return conversion


def text_paths(conversion: Conversion) -> list[str]:
    """The paths of the recipe or table that the request names."""
    mapping = conversion.mapping
    files = (mapping.recipe_file, mapping.name_map, mapping.layers)
    return [file.path for file in files if file.path]


def checkpoint_paths(conversion: Conversion) -> list[str]:
    """The paths in the request that may be those of checkpoints."""
    return [path for path in (conversion.input, conversion.mapping.like.path) if path]


def _is_builtin(recipe: StrPath) -> bool:
    return isinstance(recipe, str) and not looks_like_recipe_file(recipe)


def _patterns(patterns: str | Sequence[str]) -> Sequence[str]:
    return [patterns] if isinstance(patterns, str) else patterns
