"""Each way of installing, tried on a system that has nothing else."""

import re
import shutil
import subprocess

import pytest
from bare_root import BareRoot, terminate_process_1
from dockerfile import build_image

from programs import BUILD, ROOT, pdconv

TINY = ROOT / "tests" / "data" / "torch" / "tiny.pt"
CONVERT = "pdconv convert tiny.pt --transpose '*' --keep '*embed*' -o"
WAIT_FOR_DAEMON = "timeout 60 sh -c 'until pdconv health; do sleep 0.2; done'"


@pytest.fixture
def expected(tmp_path):
    output = tmp_path / "expected.pdparams"
    pdconv("convert", TINY, "-o", output, "--transpose=*", "--keep=*embed*")
    return output.read_bytes()


def version():
    return pdconv("--version").stdout.split()[-1]


def start_service(root):
    """Does what systemd would for the installed unit, less its sandbox."""
    unit = root.path("/usr/lib/systemd/system/pdconvd.service").read_text()

    def values(key):
        return re.findall(rf"^{key}=(.*)", unit, re.MULTILINE)

    (user,) = values("User")
    for kind, parent in (("State", "/var/lib"), ("Runtime", "/run")):
        (name,), (mode,) = values(f"{kind}Directory"), values(f"{kind}DirectoryMode")
        root.run(f"install -d -o {user} -g {user} -m {mode} {parent}/{name}")
    (umask,), (prepare,), (start,) = map(values, ("UMask", "ExecStartPre", "ExecStart"))
    root.user = f"{user}:{user}"
    script = f"umask {umask}; {prepare}; exec env {' '.join(values('Environment'))} {start}"
    return root.start(["sh", "-ec", script])


def test_deb(tmp_path, expected):
    root = BareRoot(tmp_path / "root")
    (deb,) = (BUILD / "dist").glob(f"pdconv_{version()}_*.deb")
    shutil.copy(deb, root.path("/tmp"))
    root.install(f"/tmp/{deb.name}")
    root.run(f"pdconv --version | grep {version()}; pdconvd --version | grep {version()}")
    root.run("useradd --groups pdconv member; useradd stranger")

    daemon = start_service(root)
    try:
        server = "export PDCONV_SERVER=unix:/run/pdconv/pdconvd.sock"
        root.user = "member"
        root.run(f"{server}; {WAIT_FOR_DAEMON}")
        root.workdir = "/var/lib/pdconv/files"
        shutil.copy(TINY, root.path("tiny.pt"))
        root.run(f"{CONVERT} own.pdparams; {server}; {CONVERT} new/served.pdparams")
        assert root.path("own.pdparams").read_bytes() == expected
        assert root.path("new/served.pdparams").read_bytes() == expected
        root.run(f"{server}; pdconv jobs list | grep succeeded; rm -r new")
        root.user, root.workdir = "stranger", "/"
        root.run(f"{server}; ! pdconv jobs list")
        assert terminate_process_1(daemon) == 0
    finally:
        daemon.kill()

    root.user = "0:0"
    root.install("systemd")
    root.run("systemd-analyze verify --recursive-errors=no pdconvd.service")
    root.run("dpkg --purge pdconv; test ! -e /usr/bin/pdconv -a -d /var/lib/pdconv/files")


def test_dockerfile(tmp_path, expected):
    image, command = build_image(tmp_path)
    assert image.start(command).wait() == 0
    image.run('test "$(id -u)" != 0; ! command -v g++')
    image.workdir = "/data"
    image.path(".").mkdir()
    image.path(".").chmod(0o777)
    shutil.copy(TINY, image.path("tiny.pt"))

    flags = ["--root=.", "--state=state", "--listen=unix:/data/socket"]
    daemon = image.start(["pdconvd", *flags], only_writable="/data")
    try:
        served = f"export PDCONV_SERVER=unix:/data/socket; {WAIT_FOR_DAEMON}; {CONVERT} b.pdparams"
        image.run(f"{CONVERT} a.pdparams; {served}; ! touch /tmp/file", only_writable="/data")
        assert terminate_process_1(daemon) == 0
    finally:
        daemon.kill()
    assert image.path("a.pdparams").read_bytes() == expected
    assert image.path("b.pdparams").read_bytes() == expected


def test_clone(tmp_path):
    """The README's two commands, on the last commit."""
    root = BareRoot(tmp_path / "root")
    origin = root.path("/srv/pdconv.git")
    subprocess.run(["git", "clone", "-q", "--bare", f"file://{ROOT}", origin], check=True)
    root.install("git make")
    root.run("git clone -q file:///srv/pdconv.git /root/pdconv")
    root.workdir = "/root/pdconv"
    root.run("make demo")
    root.run("make test")


def test_cmake_install(tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path], check=True)
    for program in ("pdconv", "pdconvd"):
        printed = subprocess.check_output([tmp_path / "bin" / program, "--version"], text=True)
        assert printed == f"{program} {version()}\n"
    assert (tmp_path / "lib" / "systemd" / "system" / "pdconvd.service").exists()
