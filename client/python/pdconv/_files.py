"""Which files on this machine belong to a checkpoint or a recipe."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from pdconv._errors import InvalidError

# What a model's config and tokenizer are saved as.
_COMPANION_SUFFIXES = (".json", ".txt", ".model", ".tiktoken", ".jinja")
_MAX_RECIPE_BYTES = 1 << 20
_MAX_RECIPE_DEPTH = 16
_COMMENT = re.compile(r"(^|\s)#.*")
_USE = re.compile(r"""\buse["']?\s*:\s*(?:"([^"\n]+)"|'([^'\n]+)'|([^\n,\]}]+))""")


def files_of(path: Path) -> list[Path]:
    """The files that reading the checkpoint at `path` may take. None if it is not here."""
    if os.path.isdir(path):
        return _files_below(path)
    if not os.path.isfile(path):
        return []
    beside = [*_program_of(path), *_shards_of(path)]
    if (path.parent / "config.json").exists():
        beside += (file for file in path.parent.iterdir() if file.suffix in _COMPANION_SUFFIXES)
    return sorted({path, *filter(os.path.isfile, beside)})


def next_ranks(path: Path) -> list[Path]:
    """What stands beside `path` under its name with 01 for 00, as a second rank's part would."""
    name = path.name
    names = (
        f"{name[:at]}01{name[at + 2 :]}" for at in range(len(name)) if name[at : at + 2] == "00"
    )
    return [path.with_name(other) for other in names if os.path.exists(path.with_name(other))]


def looks_like_recipe_file(name: str) -> bool:
    return "." in name or "/" in name


def files_used_by(recipe: Path) -> dict[str, Path]:
    """The files that a recipe names in `use`, by their names from its folder.

    This is no YAML parser. If it misses one, the daemon refuses the recipe and names the file.
    """
    used: dict[str, Path] = {}

    def visit(folder: str, path: Path, depth: int) -> None:
        for name in _uses_in(path):
            key = name if folder in ("", ".") else os.path.join(folder, name)
            file = recipe.parent / key
            if key not in used and depth <= _MAX_RECIPE_DEPTH and os.path.isfile(file):
                used[key] = file
                visit(os.path.dirname(key), file, depth + 1)

    if os.path.isfile(recipe):
        visit("", recipe, 0)
    return used


def is_listing(path: Path) -> bool:
    """Whether a file is the output of `pdconv inspect --json`, and not weights or their index."""
    head = _json_head(path)
    return bool(head) and b'"weight_map":' not in head


def check_apart(output: Path, inputs: Iterable[Path]) -> None:
    """Refuses an output that is one of the files of `inputs`, by whatever name."""
    if not output.is_file():
        return
    for path in inputs:
        for file in files_of(path):
            if file.samefile(output):
                raise InvalidError(
                    f"the output {str(output)!r} is the input {str(file)!r}; choose another output"
                )


def _files_below(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if path.is_file() else []
    visible = sorted(child for child in path.iterdir() if not child.name.startswith("."))
    # A distributed checkpoint keeps its index in a hidden file.
    return [file for child in [*path.glob(".metadata"), *visible] for file in _files_below(child)]


def _program_of(path: Path) -> list[Path]:
    """Where the names of the tensors in Paddle's combined file may be."""
    if path.suffix != ".pdiparams" and path.name not in ("__params__", "params"):
        return []
    names = (f"{path.stem}.json", f"{path.stem}.pdmodel", f"{path.name}.info", "__model__", "model")
    return [path.with_name(name) for name in names]


def _shards_of(path: Path) -> list[Path]:
    if not _json_head(path):
        return []
    try:
        shards = json.loads(path.read_bytes())["weight_map"].values()
        return [path.parent / name for name in set(shards) if ".." not in name and name[0] != "/"]
    except (ValueError, LookupError, AttributeError, TypeError):
        return []  # It is no index, or the daemon will say what is wrong with it.


def _json_head(path: Path) -> bytes:
    """The start of a file that holds a JSON object, or else nothing."""
    if not os.path.isfile(path):
        return b""
    with path.open("rb") as file:
        head = file.read(1 << 16).removeprefix(b"\xef\xbb\xbf").lstrip()
    return head if head.startswith(b"{") and b"\0" not in head else b""


def _uses_in(recipe: Path) -> list[str]:
    with recipe.open(encoding="utf-8", errors="replace") as file:
        text = _COMMENT.sub("", file.read(_MAX_RECIPE_BYTES))
    names = ("".join(groups).strip() for groups in _USE.findall(text))
    return [name for name in names if looks_like_recipe_file(name)]
