"""Runs code under PaddleNLP, which needs an environment of its own."""

import os
import subprocess
from pathlib import Path

from programs import BUILD

PYTHON = Path(os.environ.get("PDCONV_VENVS", BUILD / "venvs")) / "paddlenlp" / "bin" / "python"


def run_paddlenlp(code: str, *args: object) -> str:
    """Runs `code` with `args` in sys.argv, and returns what it prints. It is slow to start."""
    command = [str(PYTHON), "-c", code, *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout
