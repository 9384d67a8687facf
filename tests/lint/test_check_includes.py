import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[2] / ".ci" / "check_includes.py"


def check(top, source, include):
    """Runs the check on a tree of a few headers, and one file that has `include`."""
    for header in ("base/error.h", "job/jobs.h", "job/plan.h", "formats/readers.h"):
        (top / "common" / header).parent.mkdir(parents=True, exist_ok=True)
        (top / "common" / header).touch()
    (top / source).parent.mkdir(parents=True, exist_ok=True)
    (top / source).write_text(f"#include <vector>\n#include {include}\n")
    return subprocess.run([sys.executable, CHECK, top], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("source", "include"),
    [
        ("client/commands/a.cc", '"common/job/jobs.h"'),
        ("server/a.h", "<grpcpp/server.h>"),
        ("common/job/a.cc", '"common/formats/readers.h"'),
        ("common/storage/bytes/a.h", '"common/base/error.h"'),
    ],
)
def test_allows_what_the_rules_allow(tmp_path, source, include):
    assert check(tmp_path, source, include).returncode == 0


@pytest.mark.parametrize(
    ("source", "include"),
    [
        ("client/commands/a.cc", '"common/formats/readers.h"'),
        ("client/a.cc", '"common/job/plan.h"'),
        ("server/a.h", "<common/formats/readers.h>"),
        ("server/a.h", '"../common/formats/readers.h"'),
        ("common/mapping/a.cc", '"common/formats/readers.h"'),
        ("common/base/a.cc", '"common/job/jobs.h"'),
        ("common/job/a.cc", "<grpcpp/server.h>"),
    ],
)
def test_names_the_line_that_breaks_a_rule(tmp_path, source, include):
    result = check(tmp_path, source, include)
    assert result.returncode == 1
    assert result.stdout.startswith(f"{source}:2: ")


def test_refuses_a_folder_without_a_rule(tmp_path):
    result = check(tmp_path, "common/new/a.cc", "<string>")
    assert result.returncode == 1
    assert "has no rule" in result.stdout
