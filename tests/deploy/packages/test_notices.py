"""The installation holds a licence notice for all foreign code that is built into the programs.

The tests learn what that code is from Ninja, which records each file that the compiler or the
linker read. They do not use the list in cmake/notices.cmake, and they do not need root.
"""

import re
import subprocess
from pathlib import Path

import pytest

from programs import BUILD, ROOT

PROGRAMS = ["bin/pdconv", "bin/pdconvd"]
# The kernel's licence does not reach programs that use its headers to make system calls.
EXEMPT_PACKAGES = {"linux-libc-dev"}


def lines(*command):
    return subprocess.check_output(command, text=True).splitlines()


def ninja_tool(*args):
    return lines("ninja", "-C", BUILD, "-t", *args)


@pytest.fixture(scope="module")
def notices(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True)
    return prefix / "share" / "pdconv" / "licenses"


def foreign_files():
    """Returns the headers, objects and static libraries that came from outside the project."""
    objects = [name for name in ninja_tool("inputs", *PROGRAMS) if name.endswith(".o")]
    read = {line.strip() for line in ninja_tool("deps", *PROGRAMS, *objects) if line[:1] == " "}
    paths = {(BUILD / name).resolve() for name in read}
    return {
        path
        for path in paths
        if not (path.is_relative_to(ROOT) or path.is_relative_to(BUILD.resolve()))
        and not re.search(r"\.so(\.|$)", path.name)
    }


def compiler_folder():
    """Returns the folder that holds GCC's own headers and static libraries."""
    (compiler,) = re.findall(
        r"^CMAKE_CXX_COMPILER:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE
    )
    return Path(*lines(compiler, "-print-libgcc-file-name")).resolve().parent


def debian_packages(paths):
    """Returns the packages that own `paths`. It fails if a path belongs to no package."""
    return {line.split(":")[0] for line in lines("dpkg-query", "--search", *paths)}


def test_each_package_that_is_built_in_has_its_notice(notices):
    gcc = compiler_folder()
    files = {path for path in foreign_files() if not path.is_relative_to(gcc)}
    # If Ninja had no record of the linker or of the compiler, there would be nothing to check.
    assert {"libc_nonshared.a", "CLI.hpp"} <= {path.name for path in files}

    for package in sorted(debian_packages(files) - EXEMPT_PACKAGES):
        notice = notices / f"{package}.txt"
        assert notice.exists(), f"Add {package} to cmake/notices.cmake."
        assert notice.read_bytes() == Path("/usr/share/doc", package, "copyright").read_bytes()


def test_gcc_has_its_notice_and_its_runtime_exception(notices):
    notice = (notices / "gcc.txt").read_text()
    assert "Free Software Foundation" in notice
    for library in (notices.parents[2] / "lib" / "pdconv").iterdir():
        assert library.name in notice
    assert "GCC RUNTIME LIBRARY EXCEPTION" in (notices / "gcc-runtime-exception.txt").read_text()


def test_each_licence_that_a_notice_refers_to_is_there_in_full(notices):
    text = "".join(notice.read_text() for notice in notices.glob("*.txt"))
    named = set(re.findall(r"/usr/share/(common-licenses/[\w.-]*\w)", text))
    assert {"common-licenses/Apache-2.0", "common-licenses/GPL-3"} <= named
    for name in named:
        assert (notices / name).read_bytes() == Path("/usr/share", name).read_bytes()
