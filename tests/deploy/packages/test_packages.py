"""These tests try each way of installing pdconv, on a system that has nothing else."""

import re
import shutil
import subprocess

import pytest
from bare_root import BareRoot, host_micromamba, terminate_process_1
from dockerfile import build_image

from programs import BUILD, ROOT, pdconv

TINY = ROOT / "tests" / "data" / "torch" / "tiny.pt"
CONVERT = "pdconv convert tiny.pt --transpose '*' --keep '*embed*' -o"
WAIT_FOR_DAEMON = "timeout 60 sh -c 'until pdconv health; do sleep 0.2; done'"
PROGRAMS = ("pdconv", "pdconvd")


@pytest.fixture
def expected(tmp_path):
    output = tmp_path / "expected.pdparams"
    pdconv("convert", TINY, "-o", output, "--transpose=*", "--keep=*embed*")
    return output.read_bytes()


def version():
    return pdconv("--version").stdout.split()[1]


def deb():
    (path,) = (BUILD / "dist").glob(f"pdconv_{version()}_*.deb")
    return path


def depends():
    return subprocess.check_output(["dpkg-deb", "--field", deb(), "Depends"], text=True).strip()


def files_under(folder):
    return {path.relative_to(folder) for path in folder.rglob("*")}


def search_path(binary):
    """Returns the folders in which `binary` tells the loader to look for libraries."""
    section = subprocess.check_output(["readelf", "--dynamic", binary], text=True)
    return re.findall(r"Library r(?:un)?path: \[(.*)\]", section)


def check_runtime(root, prefix):
    """Checks that the programs under `prefix` run on their own libstdc++, and would not without."""
    runtime = root.path(f"{prefix}/lib/pdconv")
    assert [search_path(library) for library in runtime.iterdir()] == [[], []]
    for name in PROGRAMS:
        program = f"{prefix}/bin/{name}"
        assert search_path(root.path(program)) == ["$ORIGIN/../lib/pdconv"]
        # These settings make the loader prefer Debian's libraries, and look up every symbol now.
        strict = "LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu LD_BIND_NOW=1"
        assert root.output(f"{strict} {program} --version").startswith(f"{name} {version()}")

        # Debian's own libstdc++ must be too old, or else the root would prove nothing.
        hidden = runtime.rename(runtime.with_name("hidden"))
        assert re.search("GLIBCXX.* not found", root.output(f"! {program} --version 2>&1"))
        hidden.rename(runtime)


def start_service(root):
    """Starts the installed unit as systemd would, but without the unit's sandbox."""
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
    shutil.copy(deb(), root.path("/tmp"))
    root.install(f"/tmp/{deb().name}")
    assert "libstdc++" not in depends()
    check_runtime(root, "/usr")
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
    image, command = build_image(tmp_path, PDCONV_COMMIT="0123abc")
    assert image.start(command).wait() == 0
    image.run('test "$(id -u)" != 0; ! command -v g++')
    assert image.output("pdconv --version") == f"pdconv {version()} (0123abc)\n"
    check_runtime(image, "/usr")
    assert image.path("/usr/share/pdconv/licenses/libgrpc-dev.txt").exists()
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
    """The README's two commands work in a clone of the last commit, given GCC and CMake."""
    root = BareRoot(tmp_path / "root")
    origin = root.path("/srv/pdconv.git")
    subprocess.run(["git", "clone", "-q", "--bare", f"file://{ROOT}", origin], check=True)
    root.install("git make")
    shutil.copy(host_micromamba(), root.path("/usr/local/bin"))
    root.run("git clone -q file:///srv/pdconv.git /root/pdconv")
    root.workdir = "/root/pdconv"
    root.run("deploy/install-deps.sh toolchain; deploy/install-toolchain.sh /opt/toolchain")
    root.env["PATH"] = f"/opt/toolchain/bin:{root.env['PATH']}"
    root.run("make demo")
    root.run("make test")


def test_cmake_install(tmp_path, expected):
    """`cmake --install` gives the package's files, and they work under any prefix."""
    root = BareRoot(tmp_path / "root")
    prefix = root.path("/opt/pdconv")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True)
    subprocess.run(["dpkg-deb", "--extract", deb(), tmp_path / "deb"], check=True)
    assert files_under(prefix) == files_under(tmp_path / "deb" / "usr")

    root.run(f"apt-get update -qq; apt-get satisfy -y -qq --no-install-recommends '{depends()}'")
    root.env["PATH"] = f"/opt/pdconv/bin:{root.env['PATH']}"
    check_runtime(root, "/opt/pdconv")
    shutil.copy(TINY, root.path("tiny.pt"))
    root.run(f"{CONVERT} tiny.pdparams")
    assert root.path("tiny.pdparams").read_bytes() == expected
