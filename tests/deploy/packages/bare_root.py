"""Makes a Debian 12 with only its essential packages in a folder. The caller must be root."""

import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

from programs import BUILD

# This root is made once, and each test works in a copy of it.
PRISTINE = Path(os.environ.get("PDCONV_BARE_ROOT", BUILD / "bare-root"))
ENV = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root",
    **{name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")},
}
# A host behind a proxy may trust extra certificate authorities, which the root then needs too.
LOCAL_AUTHORITIES = Path("/usr/local/share/ca-certificates")
# Each command has its own mounts, so none can be left in a folder that is about to be deleted.
UNSHARE = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
MOUNTS = [
    "mount -t proc proc proc",
    "mount -t tmpfs tmpfs dev/shm",
    "mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts",
]


def pristine():
    if not PRISTINE.exists():
        partial = PRISTINE.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        subprocess.run(
            ["unshare", "--mount", "debootstrap", "--variant=minbase", "bookworm", partial],
            check=True,
        )
        partial.rename(PRISTINE)
    return PRISTINE


class BareRoot:
    def __init__(self, folder):
        self.folder = folder
        self.user = "0:0"
        self.workdir = "/"
        self.env = dict(ENV)
        subprocess.run(["cp", "-a", pristine(), folder], check=True)
        for name in ("/etc/hosts", "/etc/resolv.conf"):
            shutil.copy(name, self.path(name))
        if LOCAL_AUTHORITIES.is_dir():
            shutil.copytree(LOCAL_AUTHORITIES, self.path(LOCAL_AUTHORITIES), dirs_exist_ok=True)
        # The root is thrown away after the test, so dpkg need not wait for the disk.
        self.path("/etc/dpkg/dpkg.cfg.d/no-sync").write_text("force-unsafe-io\n")

    def path(self, inside):
        return self.folder / Path(self.workdir, inside).relative_to("/")

    def start(self, command, only_writable=None, **options):
        """Starts `command` as process 1. If `only_writable` is given, all else is read-only."""
        steps = ["mount --bind . .", f"cd {shlex.quote(str(self.folder))}", *MOUNTS]
        if only_writable:
            volume = shlex.quote(str(self.path(only_writable)))
            steps += [f"mount --bind {volume} {volume}", "mount -o remount,bind,ro ."]
        enter = ["chroot", f"--userspec={self.user}", ".", "env", "-C", self.workdir]
        script = " && ".join([*steps, f"exec {shlex.join([*enter, *command])}"])
        return subprocess.Popen(
            [*UNSHARE, "sh", "-c", script],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            **options,
        )

    def run(self, script, only_writable=None):
        assert self.start(["sh", "-ec", script], only_writable).wait() == 0, script

    def output(self, script):
        """Runs `script`, which must succeed, and returns what it printed."""
        started = self.start(["sh", "-ec", script], stdout=subprocess.PIPE, text=True)
        printed, _ = started.communicate()
        assert started.returncode == 0, f"{script}: {printed}"
        return printed

    def install(self, packages):
        self.run(f"apt-get update -qq; apt-get install -y -qq --no-install-recommends {packages}")


def host_micromamba():
    """Returns the path of the host's micromamba, which the tests lend to a root."""
    found = shutil.which("micromamba")
    assert found, "This test needs micromamba on the PATH, to install GCC and CMake in the root."
    return Path(found)


def terminate_process_1(started):
    """Sends SIGTERM as a container engine does, and returns the exit code."""
    children = Path(f"/proc/{started.pid}/task/{started.pid}/children").read_text()
    os.kill(int(children), signal.SIGTERM)
    return started.wait(timeout=30)
