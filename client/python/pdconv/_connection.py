from __future__ import annotations

import ipaddress
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import grpc

from pdconv._errors import DaemonAwayError, UsageError, from_status
from pdconv.v1.converter_pb2 import GetInfoRequest
from pdconv.v1.converter_pb2_grpc import ConverterStub

StrPath = str | os.PathLike[str]
T = TypeVar("T")

# These are in seconds. A greeting is answered from memory, but other calls may wait for a disk.
CALL_TIMEOUT = 60
_GREETING_TIMEOUT = 10
_RECONNECT_PAUSE = 0.2

_CHANNEL_OPTIONS = (
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
    # With gRPC's shared pool, a new channel would inherit the back-off of the one that it replaces.
    ("grpc.use_local_subchannel_pool", 1),
)


@dataclass(frozen=True)
class Tls:
    """PEM files: the authorities to trust (else the system's), and a client certificate."""

    ca: StrPath | None = None
    cert: StrPath | None = None
    key: StrPath | None = None
    # The name in the daemon's certificate, if it is not the address's host.
    server_name: str | None = None


class Connection:
    """Reaches one daemon. It holds no socket between calls, so a process may fork meanwhile."""

    def __init__(
        self, address: str | None, token: str | None, tls: Tls | bool | None, reconnect: float
    ) -> None:
        self.address = address or os.environ.get("PDCONV_SERVER") or _default_address()
        token = _load_token(token)
        self.metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._tls = _choose_tls(tls, self.address)
        self._reconnect = reconnect
        self._has_answered = False

    def call(self, work: Callable[[ConverterStub], T], deadline: float = math.inf) -> T:
        """Runs `work`, and again whenever the daemon comes back from being away.

        A daemon that has never answered is not waited for. Raises TimeoutError at `deadline`.
        """
        lost = math.inf
        while True:
            try:
                with self._open_channel() as channel:
                    stub = ConverterStub(channel)
                    if not self._has_answered or lost < math.inf:
                        stub.GetInfo(GetInfoRequest(), _GREETING_TIMEOUT, self.metadata)
                    self._has_answered, lost = True, math.inf
                    return work(stub)
            except grpc.RpcError as status:
                error = from_status(status, self.address)
            now = time.monotonic()
            lost = min(lost, now)
            if not isinstance(error, DaemonAwayError) or not self._has_answered:
                raise error
            if now >= deadline:
                raise TimeoutError("the job has not finished yet")
            if now - lost >= self._reconnect:
                raise error
            time.sleep(_RECONNECT_PAUSE)

    def _open_channel(self) -> grpc.Channel:
        options: list[tuple[str, int | str]] = [*_CHANNEL_OPTIONS]
        if _is_local(self.address):
            # $http_proxy must not carry a token meant for loopback off this machine.
            options.append(("grpc.enable_http_proxy", 0))
        if self._tls is None:
            return grpc.insecure_channel(self.address, options)
        if self._tls.server_name:
            options.append(("grpc.ssl_target_name_override", self._tls.server_name))
        files = (self._tls.ca, self._tls.key, self._tls.cert)
        pems = [Path(file).read_bytes() if file else None for file in files]
        return grpc.secure_channel(self.address, grpc.ssl_channel_credentials(*pems), options)


def _default_address() -> str:
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "pdconv"
    return f"unix:{os.environ.get('XDG_RUNTIME_DIR') or state}/pdconvd.sock"


def _load_token(token: str | None) -> str:
    if token is None and (file := os.environ.get("PDCONV_TOKEN_FILE")):
        token = Path(file).read_text(encoding="utf-8-sig")
    token = (os.environ.get("PDCONV_TOKEN", "") if token is None else token).strip()
    # The token is checked here, because gRPC's own error message would quote it.
    if not (token.isascii() and token.isprintable()):
        raise UsageError("the token must be one line of printable ASCII")
    return token


def _choose_tls(tls: Tls | bool | None, address: str) -> Tls | None:
    if tls is False or address.startswith("unix:"):
        return None
    if not isinstance(tls, Tls):
        names = ("CA", "CERT", "KEY", "SERVER_NAME")
        settings = [os.environ.get(f"PDCONV_TLS_{name}") for name in names]
        if tls is None and not any(settings) and _is_local(address):
            return None
        tls = Tls(*settings)
    if bool(tls.cert) != bool(tls.key):
        raise UsageError("a client certificate and its key go together")
    return tls


def _is_local(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or address.startswith("unix:")
