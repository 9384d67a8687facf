"""Hands checkpoints to a pdconvd daemon, which converts them to PaddlePaddle weights."""

from pdconv._client import Client
from pdconv._connection import Tls
from pdconv._errors import (
    CancelledError,
    DaemonAwayError,
    DeniedError,
    Error,
    InvalidError,
    RetryError,
    UsageError,
)
from pdconv._job import Job
from pdconv._options import Options
from pdconv._progress import Progress
from pdconv.v1.conversion_pb2 import Report, TensorInfo

__all__ = [
    "CancelledError",
    "Client",
    "DaemonAwayError",
    "DeniedError",
    "Error",
    "InvalidError",
    "Job",
    "Options",
    "Progress",
    "Report",
    "RetryError",
    "TensorInfo",
    "Tls",
    "UsageError",
]
