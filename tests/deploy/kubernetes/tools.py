"""Runs Helm and the Kubernetes programs that `make kubernetes-test` installs."""

import os
import subprocess
from pathlib import Path

from programs import BUILD, ROOT

TOOLS = Path(os.environ.get("PDCONV_VENVS", BUILD / "venvs")) / "kubernetes" / "bin"
CHART = ROOT / "deploy" / "helm" / "pdconv"
# These values differ from the chart's defaults wherever a template makes a choice.
OTHER_VALUES = Path(__file__).with_name("other-values.yaml")


def run(*command, stdin=None, check=True):
    # This environment keeps the programs from finding the user's own cluster.
    env = {"PATH": os.defpath, "KUBECONFIG": os.devnull, "HOME": str(TOOLS.parent / "home")}
    done = subprocess.run(
        list(map(str, command)), input=stdin, env=env, capture_output=True, text=True, check=False
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def render(*flags, check=True):
    return run(TOOLS / "helm", "template", "pdconv", CHART, *flags, check=check)


def make_certificate(folder, name, subject):
    """Writes a self-signed NAME.crt and NAME.key for `subject`, such as DNS:host."""
    files = ["-out", folder / f"{name}.crt", "-keyout", folder / f"{name}.key"]
    names = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={subject}"]
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *files, *names)
