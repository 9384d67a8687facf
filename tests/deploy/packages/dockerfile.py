"""Carries out deploy/Dockerfile with no container engine.

A bare root stands in for Debian's image, and the host's micromamba for the one in its own image.
"""

import json
import shutil
from fnmatch import fnmatch
from pathlib import Path
from string import Template

from bare_root import BareRoot, host_micromamba

from programs import ROOT

# Like the slim image, the root installs no documentation except the copyright files.
SLIM = "path-exclude /usr/share/doc/*\npath-include /usr/share/doc/*/copyright\n"


def instructions():
    text = (ROOT / "deploy" / "Dockerfile").read_text().replace("\\\n", "")
    return [line.split(" ", 1) for line in text.splitlines() if line and line[0] != "#"]


def ignored(folder, names):
    patterns = (ROOT / ".dockerignore").read_text().split()
    here = [p.removeprefix("**/") for p in patterns if p.startswith("**/") or Path(folder) == ROOT]
    return [name for name in names if any(fnmatch(name, pattern) for pattern in here)]


def copy(source, target):
    """Copies a folder's contents, or a file, into the folder `target`."""
    target.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True, ignore=ignored, dirs_exist_ok=True)
    else:
        shutil.copy(source, target)


def build_image(folder, **arguments):
    """Returns the last stage's root and its command. `arguments` are the values of --build-arg."""
    stages = {}
    for verb, rest in instructions():
        match verb, rest.split():
            case "FROM", ["debian:12-slim", *alias]:
                name = alias[-1] if alias else "image"
                root = stages[name] = BareRoot(folder / name)
                root.path("/etc/dpkg/dpkg.cfg.d/slim").write_text(SLIM)
            case "ARG", [name]:
                root.env[name] = arguments[name]
            case "ENV", [setting]:
                name, value = setting.split("=")
                root.env[name] = Template(value).substitute(root.env)
            case "WORKDIR", [path]:
                root.path(path).mkdir()
                root.workdir = path
            case "COPY", [source, target]:
                copy(ROOT / source, root.path(target))
            case "COPY", [image, "/bin/micromamba", target] if "=mambaorg/micromamba:" in image:
                copy(host_micromamba(), root.path(target))
            case "COPY", [stage, source, target]:
                copy(stages[stage.removeprefix("--from=")].path(source), root.path(target))
            case "RUN", _:
                root.run(rest)
            case "USER", [user]:
                root.user = user
            case "CMD", _:
                command = json.loads(rest)
            case _:
                raise NotImplementedError(f"{verb} {rest}")
    return root, command
