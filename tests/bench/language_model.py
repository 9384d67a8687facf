"""Checkpoints shaped like a language model, and the best Python for converting them."""

from pathlib import Path

TRANSPOSE = ("--transpose", "*", "--keep", "*embed*")

# Loads lazily, transposes without copying and pickles: the least that Python can do.
BEST_PYTHON = """
import os, sys, time, paddle, torch
start = time.perf_counter()
arrays = {}
for name, tensor in torch.load(sys.argv[1], mmap=True).items():
    if tensor.ndim == 2 and "embed" not in name:
        tensor = tensor.transpose(0, 1)
    arrays[name] = (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()
paddle.save(arrays, sys.argv[2])
with open(sys.argv[2], "rb") as file:
    os.fsync(file.fileno())
print("seconds:", time.perf_counter() - start)
"""


def shapes_of(layers: int, hidden: int, inner: int, vocabulary: int) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {"embed_tokens.weight": (vocabulary, hidden)}
    for index in range(layers):
        layer = {
            "q_proj": (hidden, hidden),
            "k_proj": (hidden // 4, hidden),
            "v_proj": (hidden // 4, hidden),
            "o_proj": (hidden, hidden),
            "gate_proj": (inner, hidden),
            "up_proj": (inner, hidden),
            "down_proj": (hidden, inner),
            "attention_norm": (hidden,),
            "mlp_norm": (hidden,),
        }
        shapes |= {f"layers.{index}.{name}.weight": shape for name, shape in layer.items()}
    return shapes | {"norm.weight": (hidden,), "lm_head.weight": (vocabulary, hidden)}


def save_random(path: Path, shapes: dict[str, tuple[int, ...]], dtype: str) -> None:
    """Saves with torch.save. Values repeat with a prime period, which is quick to make."""
    import torch

    torch.manual_seed(0)
    pool = torch.randn(1_000_003).to(getattr(torch, dtype))
    tensors = {}
    for name, shape in shapes.items():
        count = torch.Size(shape).numel()
        flat = pool.repeat(count // len(pool) + 1)[:count].clone()
        tensors[name] = flat.view(shape)
    torch.save(tensors, path)
