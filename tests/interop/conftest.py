import importlib
import subprocess
import sys
from pathlib import Path

import pytest

from programs import ROOT, running_daemon


@pytest.fixture
def server(tmp_path):
    """Yields the address of a daemon whose root is the test's folder."""
    with running_daemon(tmp_path) as daemon:
        yield daemon.address


@pytest.fixture
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def pdconv(tmp_path_factory):
    """The Python client, installed from its wheel."""
    site = tmp_path_factory.mktemp("site")
    install = [
        Path(sys.executable).with_name("uv"),
        "pip",
        "install",
        "-q",
        "--refresh-package=pdconv",
    ]
    where = ["--python", sys.executable, "--no-deps", "--target", site]
    subprocess.run([*install, *where, ROOT / "client" / "python"], check=True)
    sys.path.insert(0, str(site))
    yield importlib.import_module("pdconv")
    sys.path.remove(str(site))
