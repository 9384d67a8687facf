from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    """How far one phase has come: "uploading", "planning", "writing", "downloading" and so on."""

    phase: str
    done_bytes: int
    # 0 if unknown.
    total_bytes: int


OnProgress = Callable[[Progress], object]


def ignore_progress(_progress: Progress) -> None:
    pass
