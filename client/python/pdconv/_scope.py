"""Which of this machine's files a call offers to the daemon. docs/api.md has the rules."""

from __future__ import annotations

import enum
import os
import re
from pathlib import Path, PurePosixPath

from pdconv._errors import InvalidError
from pdconv.v1.converter_pb2 import FileQuestion

# Only this much of a file is searched for a path.
_MAX_SEARCHED_BYTES = 16 << 20
# A path that is spelled out in a file stands between two of these characters.
_DELIMITERS = b" \t\r\n\"',:[]{}"
# A path as it is written may be this much longer than its normal form, with parts such as "./".
_SPELLING_SLACK = 64
# The ways in which programs write a string in quotes.
_ESCAPE = re.compile(
    rb"(?P<numbered>(?:\\u[0-9a-fA-F]{4})+|\\x[0-9a-fA-F]{2}|\\U[0-9a-fA-F]{8})"
    rb"|\\\r?\n[ \t]*|\\(?P<literal>.)|'(?P<apostrophe>')|(?P<fold>\r?\n[ \t]*)"
)


class Grant(enum.Enum):
    """How much of the answer to a question the daemon may have."""

    EXISTENCE = enum.auto()
    EVERYTHING = enum.auto()


class Scope:
    """The daemon decides what it reads, but only within this. Relative paths start `here`."""

    def __init__(self, here: Path) -> None:
        self.here = here
        self._named: set[PurePosixPath] = set()
        self._checkpoint_folders: list[PurePosixPath] = []
        self._checkpoint_files: list[PurePosixPath] = []
        self._text_files: list[PurePosixPath] = []
        # The folders that hold the checkpoint files.
        self._neighbourhoods: set[PurePosixPath] = set()
        # The folders in which the daemon may ask whether a name exists.
        self._outer_folders: set[PurePosixPath] = set()

    def add_alone(self, path: str) -> None:
        """Offers the path itself, and nothing around it."""
        self._named.add(PurePosixPath(path))

    def add_checkpoint(self, name: str) -> None:
        """Offers all below a folder, or a file and the files beside it."""
        path = PurePosixPath(name)
        self._named.add(path)
        if os.path.isdir(self.here / path):
            self._checkpoint_folders.append(path)
            self._outer_folders.add(path.parent)
        elif os.path.isfile(self.here / path):
            self._checkpoint_files.append(path)
            self._neighbourhoods.add(path.parent)
            self._outer_folders.add(path.parent.parent)

    def add_text(self, name: str) -> None:
        """Offers a text file, and any file whose path it spells out."""
        self.add_alone(name)
        if os.path.isfile(self.here / name):
            self._text_files.append(PurePosixPath(name))

    def add_real_folder(self, real_path: str) -> None:
        """Notes where an offered folder really is, if a link leads to it."""
        self._outer_folders.add(PurePosixPath(real_path).parent)

    def require(self, kind: int, name: str) -> Grant:
        """Raises InvalidError if the daemon may not ask such a question at all."""
        path = PurePosixPath(name)
        lists = kind == FileQuestion.LIST
        if self._is_offered(path, lists) or (not lists and self._add_if_spelled_out(path)):
            return Grant.EVERYTHING
        if kind == FileQuestion.STATUS and path.parent in self._outer_folders:
            return Grant.EXISTENCE
        raise InvalidError(
            f"the daemon asks for {name!r}, which this call does not offer; a checkpoint's files "
            "must lie below its folder, and outside hidden ones, so move or link them there"
        )

    def _is_offered(self, path: PurePosixPath, lists: bool) -> bool:
        if path in self._neighbourhoods or path in self._checkpoint_folders:
            return True
        is_neighbour = path.parent in self._neighbourhoods and not path.name.startswith(".")
        if not lists and (path in self._named or is_neighbour):
            return True
        for folder in self._checkpoint_folders:
            parts = _parts_below(folder, path)
            entered = parts if lists else parts[:-1]
            if parts and not any(part.startswith(".") for part in entered):
                return True
        return False

    def _add_if_spelled_out(self, path: PurePosixPath) -> bool:
        if any(self._spells_out(file, path) for file in self._text_files):
            self.add_text(str(path))
            return True
        for file in self._checkpoint_files:
            if _parts_below(file.parent, path) and self._spells_out(file, path):
                self._named.add(path)
                self._neighbourhoods.add(path.parent)
                return True
        return False

    def _spells_out(self, file: PurePosixPath, path: PurePosixPath) -> bool:
        """Whether `file` has a delimited word that leads to `path` from the file's folder."""
        with (self.here / file).open("rb") as stream:
            text = b" " + stream.read(_MAX_SEARCHED_BYTES) + b" "
        return _has_path(text, file.parent, path) or _has_path(
            _ESCAPE.sub(_unescaped, text), file.parent, path
        )


def _has_path(text: bytes, folder: PurePosixPath, path: PurePosixPath) -> bool:
    longest = len(os.fsencode(path)) + _SPELLING_SLACK
    for found in re.finditer(re.escape(os.fsencode(path.name or "/")), text):
        end = found.end()
        if text[end : end + 1] not in _DELIMITERS:
            continue
        for start in range(max(1, end - longest), found.start() + 1):
            word = os.fsdecode(text[start:end])
            if text[start - 1] in _DELIMITERS and folder / word == path:
                return True
    return False


def _unescaped(escape: re.Match[bytes]) -> bytes:
    if escape["numbered"]:
        # The round trip through UTF-16 joins the two halves of a surrogate pair.
        halves = escape["numbered"].decode("unicode_escape", "ignore")
        return halves.encode("utf-16", "surrogatepass").decode("utf-16", "ignore").encode()
    return b" " if escape["fold"] else escape["literal"] or escape["apostrophe"] or b""


def _parts_below(folder: PurePosixPath, path: PurePosixPath) -> tuple[str, ...]:
    """The parts of `path` after those of `folder`. There are none unless it lies below it."""
    if folder.is_absolute() != path.is_absolute() or not path.is_relative_to(folder):
        return ()
    parts = path.relative_to(folder).parts
    return () if ".." in parts else parts
