"""Lets the daemon find out which of this machine's files a request needs, and sends those."""

from __future__ import annotations

import contextlib
import os
import queue
from collections.abc import Iterator
from pathlib import Path

from pdconv._answers import answers_to
from pdconv._connection import CALL_TIMEOUT, Connection
from pdconv._errors import Error, from_failure
from pdconv._files import check_apart
from pdconv._progress import OnProgress
from pdconv._scope import Scope
from pdconv._upload import Upload
from pdconv.v1 import converter_pb2 as api
from pdconv.v1.converter_pb2_grpc import ConverterStub


class Offer:
    """One request's offer. When its `with` block ends, the daemon holds only what a job needs."""

    def __init__(self, connection: Connection, scope: Scope, on_progress: OnProgress) -> None:
        self._connection = connection
        self._scope = scope
        self._on_progress = on_progress
        self._offer = api.Offer()

    def __enter__(self) -> Offer:
        return self

    def __exit__(self, *_: object) -> None:
        for stored_id in filter(None, [self._offer.offer_id, *self._offer.upload_ids]):
            self._release(stored_id)

    def prepare(self, work: api.Work, upload: bool, output: Path | None = None) -> api.Work:
        """Returns `work` as it is to be submitted. Refuses an `output` that is an input."""
        self._offer.work.CopyFrom(work)
        self._offer.upload = upload
        while True:
            inputs, result = self._connection.call(self._run_round)
            self._offer.offer_id = result.offer_id
            if output:
                check_apart(output, (self._scope.here / os.fsdecode(file.path) for file in inputs))
            if result.HasField("work"):
                return result.work
            self._upload([file for file in inputs if file.upload_path])

    def _run_round(self, stub: ConverterStub) -> tuple[list[api.OfferedInput], api.OfferResult]:
        # gRPC sends on a thread of its own, which takes each batch of answers from here. The
        # answers are made as they are sent, so that few are in memory at once.
        batches: queue.SimpleQueue[api.FileQuestions | None] = queue.SimpleQueue()
        failures: list[Exception] = []

        def requests() -> Iterator[api.OfferRequest]:
            yield api.OfferRequest(offer=self._offer)
            try:
                for batch in iter(batches.get, None):
                    for question in batch.questions:
                        for answer in answers_to(question, self._scope):
                            yield api.OfferRequest(answer=answer)
            except Exception as error:
                # gRPC would swallow it. The daemon ends the call when the answers stop.
                failures.append(error)

        inputs: list[api.OfferedInput] = []
        result = api.OfferResult()
        try:
            for response in stub.OfferFiles(requests(), None, self._connection.metadata):
                if response.HasField("failure"):
                    raise from_failure(response.failure)
                if response.HasField("questions"):
                    batches.put(response.questions)
                inputs += response.inputs.inputs
                result = response.result
        finally:
            batches.put(None)
            if failures:
                raise failures[0]
        return inputs, result

    def _upload(self, wanted: list[api.OfferedInput]) -> None:
        files = {}
        for file in wanted:
            name = os.fsdecode(file.path)
            self._scope.require(api.FileQuestion.READ, name)
            files[file.upload_path] = self._scope.here / name
        upload = Upload(self._connection, files, self._on_progress)
        self._offer.upload_ids.append(upload.id)
        upload.send()

    def _release(self, stored_id: str) -> None:
        request = api.DeleteUploadRequest(upload_id=stored_id)
        metadata = self._connection.metadata
        # It expires anyway, so a daemon that is away is not waited for.
        with contextlib.suppress(Error, TimeoutError):
            self._connection.call(
                lambda stub: stub.DeleteUpload(request, CALL_TIMEOUT, metadata), deadline=0
            )
