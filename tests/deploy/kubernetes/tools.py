"""Helm and Kubernetes' own programs, as `make kubernetes-test` installs them."""

import os
import subprocess
from pathlib import Path

from programs import BUILD, ROOT

TOOLS = Path(os.environ.get("PDCONV_VENVS", BUILD / "venvs")) / "kubernetes" / "bin"
CHART = ROOT / "deploy" / "helm" / "pdconv"
# Takes the other side of every choice that the chart's defaults make.
OTHER_VALUES = Path(__file__).with_name("other-values.yaml")


def run(*command, stdin=None, check=True):
    # Nothing here may find the user's own cluster.
    env = {"PATH": os.defpath, "KUBECONFIG": os.devnull, "HOME": str(TOOLS.parent / "home")}
    done = subprocess.run(
        list(map(str, command)), input=stdin, env=env, capture_output=True, text=True, check=False
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def render(*flags, check=True):
    return run(TOOLS / "helm", "template", "pdconv", CHART, *flags, check=check)


def make_certificate(folder, name, subject):
    """A self-signed NAME.crt and NAME.key for `subject`, such as DNS:host."""
    files = ["-out", folder / f"{name}.crt", "-keyout", folder / f"{name}.key"]
    names = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={subject}"]
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *files, *names)
