"""Fails if a C++ file includes one that its folder may not. folders.toml has the rules.

Usage: check_includes.py TOP_OF_THE_SOURCE_TREE
"""

import os
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path, PurePath

Rules = dict[str, list[str]]

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]')
GRPC_HEADER = re.compile(r"^grpc(pp)?/|\.grpc\.pb\.h$")


def included_path(top: Path, source: PurePath, name: str) -> PurePath | None:
    """Finds a header as the compiler does. A header of any library but gRPC gives None."""
    for candidate in (source.parent / name, PurePath(name)):
        if (top / candidate).is_file():
            return PurePath(os.path.normpath(candidate))
    return PurePath("grpc") if GRPC_HEADER.search(name) else None


def faults_of(top: Path, source: PurePath, rules: Rules) -> Iterator[str]:
    folder = max(filter(source.is_relative_to, rules), key=len, default=None)
    if folder is None:
        yield f"{source}: its folder has no rule"
        return
    for number, line in enumerate((top / source).read_text().splitlines(), 1):
        include = INCLUDE.match(line)
        header = included_path(top, source, include[1]) if include else None
        if header and not any(map(header.is_relative_to, [folder, *rules[folder]])):
            yield f"{source}:{number}: {folder} may not include {header}"


def main(top: Path) -> int:
    rules: Rules = tomllib.loads(Path(__file__).with_name("folders.toml").read_text())
    trees = sorted({PurePath(folder).parts[0] for folder in rules})
    faults = [
        fault
        for tree in trees
        for path in sorted((top / tree).rglob("*"))
        if path.suffix in (".cc", ".h")
        for fault in faults_of(top, path.relative_to(top), rules)
    ]
    for fault in faults:
        print(f"{fault}; see .ci/folders.toml")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
