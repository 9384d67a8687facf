"""Checkpoints shaped like a language model."""

import math
from pathlib import Path

import numpy as np
import torch

# A block of a 7B Llama, in float32.
LLAMA_BLOCK = dict.fromkeys("qkvo", (4096, 4096)) | {
    "gate": (11008, 4096),
    "up": (11008, 4096),
    "down": (4096, 11008),
}
LLAMA_BLOCK_BYTES = 4 * sum(map(math.prod, LLAMA_BLOCK.values()))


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
    torch.manual_seed(0)
    pool = torch.randn(1_000_003).to(getattr(torch, dtype))
    tensors = {}
    for name, shape in shapes.items():
        count = torch.Size(shape).numel()
        flat = pool if count <= len(pool) else pool.repeat(count // len(pool) + 1)
        tensors[name] = flat[:count].clone().view(shape)
    torch.save(tensors, path)


def save_llama_blocks(path: Path, blocks: int) -> None:
    """Each tensor is a different stretch of one array, so any number take little memory."""
    shapes = {f"{i}.{name}": shape for i in range(blocks) for name, shape in LLAMA_BLOCK.items()}
    pool = np.random.default_rng(0).random(50_000_000, dtype=np.float32)
    state = {
        name: torch.from_numpy(pool[start : start + rows * columns].reshape(rows, columns))
        for start, (name, (rows, columns)) in enumerate(shapes.items())
    }
    torch.save(state, path)
