"""Generates pdconv/v1 from the project's .proto files whenever a wheel is built."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE_ROOT = Path(__file__).resolve().parent
PROTO_ROOT = PACKAGE_ROOT.parents[1] / "proto"


class GenerateStubs(BuildHookInterface[Any]):
    def initialize(self, _target_version: str, build_data: dict[str, Any]) -> None:
        outputs = [
            f"--{generator}_out={PACKAGE_ROOT}"
            for generator in ("python", "grpc_python", "mypy", "mypy_grpc")
        ]
        protos = sorted(PROTO_ROOT.glob("pdconv/v1/*.proto"))
        protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTO_ROOT}"]
        subprocess.run([*protoc, *outputs, *protos], check=True)
        (PACKAGE_ROOT / "pdconv" / "v1" / "__init__.py").touch()
        build_data["dependencies"] += [
            f"grpcio>={major_and_minor('grpcio-tools')}",
            f"protobuf>={major_and_minor('protobuf')}",
        ]


def major_and_minor(package: str) -> str:
    return ".".join(version(package).split(".")[:2])
