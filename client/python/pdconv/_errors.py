import grpc

from pdconv.v1.converter_pb2 import Failure


class Error(Exception):
    """Whatever the daemon refused or could not do. The message says the cause and what to do."""


class UsageError(Error):
    """The request itself is wrong."""


class InvalidError(Error):
    """Bad input or mapping: a retry will not help."""


class RetryError(Error):
    """Worth a retry: I/O, a full disk or queue, an input that changed."""


class DaemonAwayError(RetryError):
    """The daemon cannot be reached, or is too busy. Jobs that it has accepted are not lost."""


class DeniedError(Error):
    """A wrong token, or a path outside the daemon's roots."""


class CancelledError(Error):
    """The job was cancelled, and its output is untouched."""


_BY_KIND: dict[int, type[Error]] = {
    Failure.USAGE: UsageError,
    Failure.INVALID: InvalidError,
    Failure.RETRY: RetryError,
    Failure.DENIED: DeniedError,
    Failure.CANCELLED: CancelledError,
}

_BY_CODE: dict[grpc.StatusCode, type[Error]] = {
    grpc.StatusCode.INVALID_ARGUMENT: UsageError,
    grpc.StatusCode.FAILED_PRECONDITION: InvalidError,
    grpc.StatusCode.NOT_FOUND: InvalidError,
    grpc.StatusCode.ABORTED: RetryError,
    grpc.StatusCode.DATA_LOSS: RetryError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: RetryError,
    grpc.StatusCode.PERMISSION_DENIED: DeniedError,
    grpc.StatusCode.UNAUTHENTICATED: DeniedError,
    grpc.StatusCode.UNAVAILABLE: DaemonAwayError,
    grpc.StatusCode.DEADLINE_EXCEEDED: DaemonAwayError,
    # This code means that a call was cut, as by a daemon that is stopping, not that a job was.
    grpc.StatusCode.CANCELLED: DaemonAwayError,
}


def from_failure(failure: Failure) -> Error:
    return _BY_KIND.get(failure.kind, Error)(failure.message)


def from_status(status: grpc.RpcError, address: str) -> Error:
    if status.code() == grpc.StatusCode.UNIMPLEMENTED:
        return InvalidError(f"the daemon at {address!r} is older than this client; upgrade it")
    kind = _BY_CODE.get(status.code(), Error)
    if kind is DaemonAwayError and not (status.details() or "").startswith("the daemon is busy"):
        return kind(f"cannot reach the daemon at {address!r}: {status.details()}")
    return kind(status.details())
