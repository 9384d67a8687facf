from __future__ import annotations

import os
import tempfile
import zlib
from pathlib import Path, PurePosixPath

from pdconv._connection import Connection
from pdconv._errors import InvalidError, RetryError
from pdconv._progress import OnProgress, Progress
from pdconv.v1 import converter_pb2 as api
from pdconv.v1.converter_pb2_grpc import ConverterStub


def check_destination(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise InvalidError(f"{str(path)!r} is a folder, which is never replaced; choose another")
    if os.path.lexists(path) and not overwrite:
        raise InvalidError(f"{str(path)!r} exists; choose another path, or pass overwrite=True")


class Download:
    """A successful job's output on its way from the daemon."""

    def __init__(self, connection: Connection, job: api.Job, on_progress: OnProgress) -> None:
        self._connection = connection
        self._on_progress = on_progress
        self._request = api.DownloadRequest(job_id=job.id)
        self._remote_path = PurePosixPath(job.report.output)
        self._crc32 = 0
        self._received = 0

    def save(self, path: Path, overwrite: bool) -> None:
        """Stages the output beside `path`, syncs it and renames it, so it appears only whole."""
        check_destination(path, overwrite)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".download-", dir=path.parent) as folder:
            staged = Path(folder) / "output"
            self._connection.call(lambda stub: self._resume(stub, staged))
            for written in [*staged.rglob("*"), staged]:
                _sync(written)
            check_destination(path, overwrite)
            staged.replace(path)
        _sync(path.parent)

    def _resume(self, stub: ConverterStub, staged: Path) -> None:
        for piece in stub.Download(self._request, None, self._connection.metadata):
            self._store(piece.chunk, staged)
            self._on_progress(Progress("downloading", self._received, piece.size))

    def _store(self, chunk: api.Chunk, staged: Path) -> None:
        data, name = chunk.data, PurePosixPath(chunk.path)
        self._crc32 = zlib.crc32(data, self._crc32)
        if self._crc32 != chunk.crc32 or ".." in name.parts:
            raise RetryError("the download arrived damaged; try again")
        if name.is_relative_to(self._remote_path):
            path = staged / name.relative_to(self._remote_path)
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                file.write(data)
        self._received += len(data)
        start, end = self._request.start, chunk.position.offset + len(data)
        is_whole = end == chunk.file_size
        start.file_index = chunk.position.file_index + is_whole
        start.offset = 0 if is_whole else end


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
