"""A checkpoint larger than this machine's memory, beside a cold copy of it."""

import os
import shutil
import sys
from functools import partial

from harness import WORK, cached_input, direct_copy, print_table, race, remove
from language_model import LLAMA_BLOCK_BYTES, save_llama_blocks
from programs import PDCONV, pdconv

OUTPUT = WORK / "huge.pdparams"


def main() -> None:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    blocks = int(1.1 * memory / LLAMA_BLOCK_BYTES) + 1
    needed = 2.1 * blocks * LLAMA_BLOCK_BYTES
    WORK.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(WORK).free < needed:
        print(
            f"\nSkipped the huge checkpoint: it needs {needed / 1e9:.0f} GB free.", file=sys.stderr
        )
        return
    source = cached_input("huge.pt", partial(save_llama_blocks, blocks=blocks))
    convert = ["convert", source, "-o", OUTPUT, "--transpose=*"]
    try:
        copy, ours = race([direct_copy(source, OUTPUT), [PDCONV, *convert]], OUTPUT, 3, cold=source)
        print_table(
            f"{source.stat().st_size / 1e9:.1f} GB, uncached, with {memory / 1e9:.1f} GB of memory",
            ["Way", "Seconds", "Times the floor", "Peak RSS, MiB"],
            [
                [way, f.seconds, f.seconds / copy.seconds, round(f.peak_mib)]
                for way, f in {"direct copy (the floor)": copy, "pdconv": ours}.items()
            ],
        )
        pdconv(*convert)
        print("\n" + pdconv("verify", source, OUTPUT, "--transpose=*").stdout, end="")
    finally:
        remove(source)
        remove(OUTPUT)


if __name__ == "__main__":
    main()
