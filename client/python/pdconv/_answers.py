"""Answers the daemon's questions about this machine's files."""

from __future__ import annotations

import os
import stat
import zlib
from collections.abc import Iterator
from pathlib import Path

from pdconv._errors import InvalidError
from pdconv._scope import Grant, Scope
from pdconv.v1.converter_pb2 import FileAnswer, FileInfo, FileQuestion

_ENTRIES_PER_ANSWER = 1000
_MAX_READ_BYTES = 1 << 20


def answers_to(question: FileQuestion, scope: Scope) -> Iterator[FileAnswer]:
    """The messages that answer one question. Raises InvalidError if it is outside `scope`."""
    name = os.fsdecode(question.path)
    grant = scope.require(question.kind, name)
    path = scope.here / name
    if question.kind == FileQuestion.LIST:
        yield from _list(path)
    elif question.kind == FileQuestion.READ:
        yield _read(path, question.offset, question.length)
    elif grant is Grant.EXISTENCE:
        yield FileAnswer(file=FileInfo(kind=_info_at(path).kind))
    else:
        answer = FileAnswer(file=_info_at(path))
        if answer.file.kind == FileInfo.FOLDER:
            real_path = os.path.realpath(path)
            answer.real_path = os.fsencode(real_path)
            scope.add_real_folder(real_path)
        yield answer


def _list(folder: Path) -> Iterator[FileAnswer]:
    page = FileAnswer()
    for name in os.listdir(folder):
        if len(page.entries) == _ENTRIES_PER_ANSWER:
            page.more = True
            yield page
            page = FileAnswer()
        entry = _info_at(folder / name)
        entry.name = os.fsencode(name)
        page.entries.append(entry)
    yield page


def _read(path: Path, offset: int, length: int) -> FileAnswer:
    if length > _MAX_READ_BYTES or not path.is_file():
        raise InvalidError(f"the daemon asks for bytes of {str(path)!r} that cannot be given")
    with path.open("rb", buffering=0) as file:
        data = os.pread(file.fileno(), length, offset)
        return FileAnswer(file=_info_of(os.fstat(file.fileno())), data=data, crc32=zlib.crc32(data))


def _info_at(path: Path) -> FileInfo:
    try:
        return _info_of(path.stat())
    except (FileNotFoundError, NotADirectoryError):
        return FileInfo(kind=FileInfo.ABSENT)
    except OSError:
        # This is no failure yet, because the daemon may have no use for the file.
        return FileInfo(kind=FileInfo.UNREACHABLE)


def _info_of(status: os.stat_result) -> FileInfo:
    kinds = {stat.S_IFREG: FileInfo.FILE, stat.S_IFDIR: FileInfo.FOLDER}
    return FileInfo(
        kind=kinds.get(stat.S_IFMT(status.st_mode), FileInfo.OTHER),
        size=status.st_size,
        device=status.st_dev,
        inode=status.st_ino,
        modified_ns=status.st_mtime_ns,
    )
