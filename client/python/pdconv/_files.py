"""Checks on this machine's files that need no knowledge of what is in them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from pdconv._errors import InvalidError


def check_apart(output: Path, inputs: Iterable[Path]) -> None:
    """Refuses an output that is one of `inputs`, or lies below one, under whatever name."""
    if not output.is_file():
        return
    for path in inputs:
        for file in _files_at(path):
            if os.path.isfile(file) and file.samefile(output):
                raise InvalidError(
                    f"the output {str(output)!r} is the input {str(file)!r}; choose another output"
                )


def _files_at(path: Path) -> Iterator[Path]:
    yield path
    for folder, _, names in os.walk(path):
        yield from (Path(folder, name) for name in names)
