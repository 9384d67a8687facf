from __future__ import annotations

import contextlib
import logging
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pdconv._connection import CALL_TIMEOUT, Connection, StrPath, Tls
from pdconv._download import check_destination
from pdconv._errors import Error, from_failure
from pdconv._files import check_apart, looks_like_recipe_file
from pdconv._job import Job
from pdconv._options import Options, build_conversion, check_options, daemon_path, mapping_files
from pdconv._progress import OnProgress, ignore_progress
from pdconv._upload import Upload
from pdconv.v1 import converter_pb2 as api
from pdconv.v1.conversion_pb2 import Inspection, Report, TensorInfo
from pdconv.v1.converter_pb2_grpc import ConverterStub

if TYPE_CHECKING:
    from typing_extensions import Unpack

_log = logging.getLogger("pdconv")


class Client:
    """Talks to one pdconvd. Any thread may call, and there is nothing to close.

    `address` is "unix:PATH" or "HOST:PORT". What is not given comes from the same PDCONV_*
    variables as for the command line. TLS is on beyond loopback, unless `tls` is False. A daemon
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
        logged as well as kept in the future.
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
        return Job(self._connection, job_id, download_to, overwrite, input_folder=Path.cwd())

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

        with self._uploads(ignore_progress) as send:
            path = send(Path(source)) if upload else daemon_path(source)
            request = Inspection(input=path, working_directory=str(Path.cwd()), select=select)
            return self._connection.call(read)

    def _submit(
        self, source: StrPath, output: StrPath, options: Options, here: Path, progress: OnProgress
    ) -> Job:
        download_to = here / output if options.get("download") else None
        overwrite = options.get("overwrite", False)
        options = self._with_recipe_found(options, here)
        inputs = mapping_files(options, here)
        # The daemon sees only a copy of what travels, and not where a download goes.
        transfers = options.get("upload") or options.get("download")
        check_apart(here / output, [here / source, *inputs] if transfers else inputs)
        if download_to:
            check_destination(download_to, overwrite)
        with self._uploads(progress) as send:
            conversion = build_conversion(source, output, options, here, send)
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

    @contextlib.contextmanager
    def _uploads(self, on_progress: OnProgress) -> Iterator[Callable[[Path], str]]:
        """Gives a function that uploads. Afterwards the daemon keeps only what a job needs."""
        with contextlib.ExitStack() as cleanup:

            def send(path: Path) -> str:
                upload = Upload(self._connection, path, on_progress)
                cleanup.callback(self._release, upload.id)
                upload.send()
                return upload.remote_path

            yield send

    def _release(self, upload_id: str) -> None:
        request = api.DeleteUploadRequest(upload_id=upload_id)
        metadata = self._connection.metadata
        # An upload expires anyway, so a daemon that is away is not waited for.
        with contextlib.suppress(Error, TimeoutError):
            self._connection.call(
                lambda stub: stub.DeleteUpload(request, CALL_TIMEOUT, metadata), deadline=0
            )


def _log_failure(source: StrPath, submission: Future[Job]) -> None:
    if not submission.cancelled() and (error := submission.exception()):
        _log.error("could not submit %r: %s", str(source), error)
