from __future__ import annotations

import logging
import os
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pdconv._connection import CALL_TIMEOUT, Connection, StrPath, Tls
from pdconv._download import check_destination
from pdconv._errors import from_failure
from pdconv._files import check_apart
from pdconv._job import Job
from pdconv._offer import Offer
from pdconv._options import (
    Options,
    build_conversion,
    check_options,
    checkpoint_paths,
    looks_like_recipe_file,
    plain_path,
    text_paths,
)
from pdconv._progress import OnProgress, ignore_progress
from pdconv._scope import Scope
from pdconv.v1 import converter_pb2 as api
from pdconv.v1.conversion_pb2 import Conversion, Inspection, Report, TensorInfo
from pdconv.v1.converter_pb2_grpc import ConverterStub

if TYPE_CHECKING:
    from typing_extensions import Unpack

_log = logging.getLogger("pdconv")


class Client:
    """Talks to one pdconvd. Any thread may call, and there is nothing to close.

    `address` is "unix:PATH" or "HOST:PORT". Settings that are not given come from the PDCONV_*
    variables of the command line. TLS is on beyond loopback, unless `tls` is False. A daemon
    that has answered and then goes away is waited for, for `reconnect` seconds.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        tls: Tls | bool | None = None,
        reconnect: float = 120,
    ) -> None:
        self._connection = Connection(address, token, tls, reconnect)
        self._background = ThreadPoolExecutor(max_workers=1, thread_name_prefix="pdconv")

    def submit(
        self,
        source: StrPath,
        output: StrPath,
        *,
        on_progress: OnProgress = ignore_progress,
        **options: Unpack[Options],
    ) -> Job:
        """Returns once the daemon has the job on disk, which is after any upload."""
        check_options(options)
        return self._submit(source, output, options, Path.cwd(), on_progress)

    def submit_in_background(
        self, source: StrPath, output: StrPath, **options: Unpack[Options]
    ) -> Future[Job]:
        """Like submit(), but returns at once, even with an upload to make or the daemon away.

        Submissions go in order, and the process finishes them before it exits. One that fails is
        logged, and its exception is in the future too.
        """
        check_options(options)
        future = self._background.submit(
            self._submit, source, output, options, Path.cwd(), ignore_progress
        )
        future.add_done_callback(partial(_log_failure, source))
        return future

    def convert(
        self,
        source: StrPath,
        output: StrPath,
        *,
        on_progress: OnProgress = ignore_progress,
        **options: Unpack[Options],
    ) -> Report:
        """Submits a job and waits for it."""
        return self.submit(source, output, on_progress=on_progress, **options).wait(on_progress)

    def job(
        self, job_id: str, *, download_to: StrPath | None = None, overwrite: bool = False
    ) -> Job:
        """A job submitted earlier. If that was with `download`, say where its output should go."""
        return Job(self._connection, job_id, download_to, overwrite)

    def inspect(
        self, source: StrPath, *, select: str = "", upload: bool = False
    ) -> list[TensorInfo]:
        """A checkpoint's tensors, each with its name, dtype and shape."""

        def read(stub: ConverterStub) -> list[TensorInfo]:
            tensors: list[TensorInfo] = []
            for response in stub.Inspect(request, None, self._connection.metadata):
                if response.HasField("failure"):
                    raise from_failure(response.failure)
                tensors += response.listing.tensors
            return tensors

        here = Path.cwd()
        request = Inspection(input=plain_path(source), working_directory=str(here), select=select)
        scope = Scope(here)
        with Offer(self._connection, scope, ignore_progress) as offer:
            if upload:
                scope.add_checkpoint(request.input)
                request = offer.prepare(api.Work(inspect=request), upload).inspect
            return self._connection.call(read)

    def _submit(
        self, source: StrPath, output: StrPath, options: Options, here: Path, progress: OnProgress
    ) -> Job:
        download_to = here / output if options.get("download") else None
        overwrite, upload = options.get("overwrite", False), options.get("upload", False)
        conversion = build_conversion(source, output, self._with_recipe_found(options, here), here)
        mapping_paths = [*text_paths(conversion), *filter(None, [conversion.mapping.like.path])]
        # If nothing is transferred, the daemon sees the source itself and guards it.
        guarded = [conversion.input, *mapping_paths] if upload or download_to else mapping_paths
        check_apart(here / output, (here / path for path in guarded))
        if download_to:
            check_destination(download_to, overwrite)

        with Offer(self._connection, _scope_of(conversion, upload, here), progress) as offer:
            if upload or any(os.path.isfile(here / path) for path in mapping_paths):
                work = api.Work(convert=conversion)
                conversion = offer.prepare(work, upload, here / output).convert
            request = api.SubmitJobRequest(convert=conversion, request_id=str(uuid.uuid4()))
            metadata = self._connection.metadata
            job = self._connection.call(
                lambda stub: stub.SubmitJob(request, CALL_TIMEOUT, metadata)
            )
        return Job(self._connection, job.id, download_to, overwrite)

    def _with_recipe_found(self, options: Options, here: Path) -> Options:
        """As on the command line, a bare name means a file here unless a built-in recipe has it."""
        name = options.get("recipe")
        if not isinstance(name, str) or looks_like_recipe_file(name) or not (here / name).is_file():
            return options
        request, metadata = api.ListRecipesRequest(), self._connection.metadata
        listed = self._connection.call(
            lambda stub: stub.ListRecipes(request, CALL_TIMEOUT, metadata)
        )
        if any(recipe.name == name for recipe in listed.recipes):
            return options
        return {**options, "recipe": Path(name)}


def _scope_of(conversion: Conversion, upload: bool, here: Path) -> Scope:
    scope = Scope(here)
    for path in text_paths(conversion):
        scope.add_text(path)
    if upload:
        for path in checkpoint_paths(conversion):
            scope.add_checkpoint(path)
    elif conversion.mapping.like.path:
        # The daemon has a look at it, because a listing travels even without an upload.
        scope.add_alone(conversion.mapping.like.path)
    return scope


def _log_failure(source: StrPath, submission: Future[Job]) -> None:
    if not submission.cancelled() and (error := submission.exception()):
        _log.error("could not submit %r: %s", str(source), error)
