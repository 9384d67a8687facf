from __future__ import annotations

import contextlib
import math
import os
import time
from pathlib import Path

from pdconv._connection import CALL_TIMEOUT, Connection, StrPath
from pdconv._download import Download
from pdconv._errors import Error, from_failure
from pdconv._files import check_apart
from pdconv._progress import OnProgress, Progress, ignore_progress
from pdconv.v1 import conversion_pb2
from pdconv.v1 import converter_pb2 as api
from pdconv.v1.conversion_pb2 import Report
from pdconv.v1.converter_pb2_grpc import ConverterStub


class Job:
    """A conversion that the daemon has accepted. It goes on whether or not anyone waits."""

    def __init__(
        self,
        connection: Connection,
        job_id: str,
        download_to: StrPath | None = None,
        overwrite: bool = False,
    ) -> None:
        self.id = job_id
        self._connection = connection
        self._request = api.JobRequest(job_id=job_id)
        self._download_to = Path(download_to).absolute() if download_to else None
        self._overwrite = overwrite
        self._here = Path.cwd()
        self._report: Report | None = None

    def state(self) -> str:
        """One of "queued", "running", "succeeded", "failed" and "cancelled"."""
        metadata = self._connection.metadata
        job = self._connection.call(lambda stub: stub.GetJob(self._request, CALL_TIMEOUT, metadata))
        return api.Job.State.Name(job.state).lower()

    def wait(
        self, on_progress: OnProgress = ignore_progress, timeout: float | None = None
    ) -> Report:
        """Returns the report, after any download, or raises the job's failure.

        Waits across restarts of the daemon. Raises TimeoutError if the job is still unfinished
        after `timeout` seconds, and may then be called again.
        """
        if self._report is None:
            job = self._follow(on_progress, math.inf if timeout is None else timeout)
            if not job.HasField("report"):
                raise from_failure(job.failure)
            if self._download_to:
                self._download(job, self._download_to, on_progress)
            self._report = job.report
        return self._report

    def cancel(self) -> bool:
        """Stops the job. Returns False if it had come too far, and has finished instead."""
        metadata = self._connection.metadata
        self._connection.call(lambda stub: stub.CancelJob(self._request, CALL_TIMEOUT, metadata))
        return self._follow(ignore_progress, math.inf).state == api.Job.CANCELLED

    def _follow(self, on_progress: OnProgress, timeout: float) -> api.Job:
        deadline = time.monotonic() + timeout
        metadata = self._connection.metadata

        def watch(stub: ConverterStub) -> api.Job:
            # The job is fetched first, so that a finished one is returned even with a timeout of 0.
            job = stub.GetJob(self._request, CALL_TIMEOUT, metadata)
            if job.WhichOneof("outcome"):
                return job
            left = None if deadline == math.inf else deadline - time.monotonic()
            for job in stub.WatchJob(self._request, left, metadata):
                if not job.WhichOneof("outcome"):
                    on_progress(_progress_of(job))
            return job

        return self._connection.call(watch, deadline)

    def _download(self, job: api.Job, path: Path, on_progress: OnProgress) -> None:
        if path.is_file():
            check_apart(path, self._connection.call(self._local_inputs))
        Download(self._connection, job, on_progress).save(path, self._overwrite)
        job.report.output = str(path)
        metadata = self._connection.metadata
        # A failure does not matter, because the daemon's copy expires anyway.
        with contextlib.suppress(Error):
            self._connection.call(
                lambda stub: stub.DeleteDownload(self._request, CALL_TIMEOUT, metadata)
            )

    def _local_inputs(self, stub: ConverterStub) -> list[Path]:
        """Where the job's inputs may be here. It may have been submitted from another folder."""
        return [
            self._here / start / os.fsdecode(path)
            for inputs in stub.ListJobInputs(self._request, CALL_TIMEOUT, self._connection.metadata)
            for path in inputs.paths
            for start in ("", inputs.working_directory)
        ]


def _progress_of(job: api.Job) -> Progress:
    now = job.progress
    phase = conversion_pb2.Progress.Phase.Name(now.phase).lower() if now.phase else "waiting"
    return Progress(phase, now.done_bytes, now.total_bytes)
