from __future__ import annotations

import os
import time
import uuid
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import grpc

from pdconv._connection import CALL_TIMEOUT, Connection
from pdconv._errors import InvalidError, RetryError
from pdconv._progress import OnProgress, Progress
from pdconv.v1 import converter_pb2 as api
from pdconv.v1.converter_pb2_grpc import ConverterStub

_CHUNK_BYTES = 1 << 20
# What a model's config and tokenizer are saved as.
_COMPANION_SUFFIXES = (".json", ".txt", ".model", ".tiktoken", ".jinja")
# After a break the daemon may hold the old stream until its keepalive runs out.
_BUSY_SECONDS = 60


@dataclass(frozen=True)
class _File:
    path: Path
    name: str
    size: int
    modified_ns: int

    @staticmethod
    def of(path: Path, top: Path) -> _File:
        status = path.stat()
        return _File(path, path.relative_to(top).as_posix(), status.st_size, status.st_mtime_ns)


class Upload:
    """A file or folder on its way to the daemon."""

    def __init__(self, connection: Connection, path: Path, on_progress: OnProgress) -> None:
        # Links are left as they are: in a Hugging Face cache, the link has the name that matters.
        path = Path(os.path.abspath(path))
        self.id = str(uuid.uuid4())
        self.remote_path = f"upload:{self.id}/{path.name}"
        self._connection = connection
        self._on_progress = on_progress
        self._files = [_File.of(file, path.parent) for file in _files_of(path)]
        self._size = sum(file.size for file in self._files)
        self._failure: Exception | None = None
        if not self._files:
            raise InvalidError(f"{str(path)!r} holds no files to upload")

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
            with file.path.open("rb") as stream:
                stream.seek(offset)
                for start in range(offset, max(file.size, 1), _CHUNK_BYTES):
                    data = stream.read(_CHUNK_BYTES)
                    now = os.fstat(stream.fileno())
                    if (now.st_size, now.st_mtime_ns) != (file.size, file.modified_ns):
                        raise RetryError(f"{str(file.path)!r} changed during its upload")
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


def _files_of(path: Path) -> list[Path]:
    if path.is_dir():
        visible = sorted(child for child in path.iterdir() if not child.name.startswith("."))
        # A distributed checkpoint keeps its index in a hidden file.
        children = [*path.glob(".metadata"), *visible]
        return [file for child in children for file in _files_below(child)]
    if not path.is_file():
        raise InvalidError(f"{str(path)!r} is not a file or folder; check the path")
    if not (path.parent / "config.json").exists():
        return [path]
    beside = (file for file in path.parent.iterdir() if file.suffix in _COMPANION_SUFFIXES)
    return sorted({path, *filter(Path.is_file, beside)})


def _files_below(path: Path) -> list[Path]:
    if path.is_dir():
        return _files_of(path)
    return [path] if path.is_file() else []
