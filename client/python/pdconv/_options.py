from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from pdconv._connection import StrPath
from pdconv._files import files_used_by, is_listing, looks_like_recipe_file
from pdconv.v1.conversion_pb2 import Conversion, TextFile

# A request holds at most two such files, which any daemon takes. Larger ones are uploaded.
_MAX_INLINE_BYTES = 512 << 10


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


def daemon_path(path: StrPath) -> str:
    """A path of the daemon's own, even if it looks like one of a transfer."""
    text = os.fspath(path)
    return f"./{text}" if text.startswith(("upload:", "download:")) else text


def mapping_files(options: Options, here: Path) -> list[Path]:
    """Where the files that steer a conversion are, if they are on this machine."""
    recipe = options.get("recipe")
    if recipe and _is_builtin(recipe):
        recipe = None
    named = [recipe, options.get("name_map"), options.get("layers"), options.get("like")]
    used = files_used_by(here / recipe).values() if recipe else ()
    return [*(here / path for path in named if path), *used]


def build_conversion(
    source: StrPath, output: StrPath, options: Options, here: Path, send: Callable[[Path], str]
) -> Conversion:
    """The request. Relative paths start `here`; `send` uploads one and gives its remote name."""

    def place(file: TextFile, path: StrPath) -> None:
        local = here / path
        file.path = daemon_path(path)
        if not os.path.isfile(local):
            return
        if local.stat().st_size <= _MAX_INLINE_BYTES:
            file.content = local.read_bytes()
        else:
            file.path = send(local)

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
            place(mapping.recipe_file, recipe)
            for name, used in files_used_by(here / recipe).items():
                mapping.used_files.add(path=name, content=used.read_bytes())
    if name_map := options.get("name_map"):
        place(mapping.name_map, name_map)
    if layers := options.get("layers"):
        place(mapping.layers, layers)
    if like := options.get("like"):
        if is_listing(here / like):
            place(mapping.like, like)
        elif options.get("upload") and os.path.exists(here / like):
            mapping.like.path = send(here / like)
        else:
            mapping.like.path = daemon_path(like)

    conversion.input = send(here / source) if options.get("upload") else daemon_path(source)
    fetched = options.get("download")
    conversion.output = f"download:{Path(output).name}" if fetched else daemon_path(output)
    return conversion


def _is_builtin(recipe: StrPath) -> bool:
    return isinstance(recipe, str) and not looks_like_recipe_file(recipe)


def _patterns(patterns: str | Sequence[str]) -> Sequence[str]:
    return [patterns] if isinstance(patterns, str) else patterns
