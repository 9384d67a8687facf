from __future__ import annotations

import os
import time
import uuid
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import grpc

from pdconv._connection import CALL_TIMEOUT, Connection
from pdconv._errors import RetryError
from pdconv._progress import OnProgress, Progress
from pdconv.v1 import converter_pb2 as api
from pdconv.v1.converter_pb2_grpc import ConverterStub

_CHUNK_BYTES = 1 << 20
# After a break, the daemon refuses a new stream until it notices that the old one is dead, which
# can take this long.
_BUSY_SECONDS = 60


@dataclass(frozen=True)
class _File:
    path: Path
    name: str
    size: int
    modified_ns: int

    @staticmethod
    def of(path: Path, name: str) -> _File:
        status = path.stat()
        return _File(path, name, status.st_size, status.st_mtime_ns)

    def pieces(self, offset: int) -> Iterator[tuple[int, bytes]]:
        """Yields each piece from `offset` on, with its offset. An empty file has one piece."""
        with self.path.open("rb") as stream:
            stream.seek(offset)
            for start in range(offset, max(self.size, 1), _CHUNK_BYTES):
                data = stream.read(_CHUNK_BYTES)
                now = os.fstat(stream.fileno())
                if (now.st_size, now.st_mtime_ns) != (self.size, self.modified_ns):
                    raise RetryError(f"{str(self.path)!r} changed during its upload")
                yield start, data


class Upload:
    """Files on their way to the daemon. `files` gives each one's path under its name there."""

    def __init__(
        self, connection: Connection, files: Mapping[str, Path], on_progress: OnProgress
    ) -> None:
        self.id = str(uuid.uuid4())
        self._connection = connection
        self._on_progress = on_progress
        self._files = [_File.of(path, name) for name, path in files.items()]
        self._size = sum(file.size for file in self._files)
        self._failure: Exception | None = None

    def send(self) -> None:
        while not self._connection.call(self._resume):
            pass

    def _resume(self, stub: ConverterStub) -> bool:
        metadata = self._connection.metadata
        start = api.StartUploadRequest(
            upload_id=self.id, size=self._size, file_count=len(self._files)
        )
        give_up = time.monotonic() + _BUSY_SECONDS
        while True:
            held = stub.StartUpload(start, CALL_TIMEOUT, metadata)
            try:
                return held.complete or stub.WriteUpload(self._rest(held), None, metadata).complete
            except grpc.RpcError as status:
                if status.code() != grpc.StatusCode.ABORTED or time.monotonic() > give_up:
                    raise
            finally:
                if self._failure:
                    raise self._failure
            time.sleep(0.2)

    def _rest(self, held: api.Upload) -> Iterator[api.WriteUploadRequest]:
        # gRPC runs this on a thread of its own, and would swallow an exception.
        try:
            for chunk in self._chunks(held):
                yield api.WriteUploadRequest(upload_id=self.id, chunk=chunk)
        except Exception as error:
            self._failure = error

    def _chunks(self, held: api.Upload) -> Iterator[api.Chunk]:
        crc32, sent, offset = held.crc32, held.committed_bytes, held.next.offset
        for index in range(held.next.file_index, len(self._files)):
            file = self._files[index]
            for start, data in file.pieces(offset):
                crc32, sent = zlib.crc32(data, crc32), sent + len(data)
                self._on_progress(Progress("uploading", sent, self._size))
                yield api.Chunk(
                    position=api.Position(file_index=index, offset=start),
                    path=file.name,
                    file_size=file.size,
                    data=data,
                    crc32=crc32,
                )
            offset = 0
