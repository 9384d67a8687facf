"""A 2.2 GB Llama to a PaddleNLP folder, beside PaddleNLP's own convert_from_torch and save."""

import json
import math
from pathlib import Path

import safetensors.torch
import torch

from harness import WORK, cached_input, direct_copy, measure, print_table, race
from paddlenlp_env import PYTHON
from programs import PDCONV

# TinyLlama 1.1B's sizes.
WIDTH, INNER, LAYERS, HEADS, KV_HEADS, VOCABULARY = 2048, 5632, 22, 32, 4, 32000
OUTPUT = WORK / "families.out"

# It reads safetensors without PyTorch, and writes a .pdparams beside them, so it gets links.
PEER = """
import os, sys, time
from paddlenlp.transformers import LlamaConfig, LlamaForCausalLM
source, out = sys.argv[1:]
os.mkdir(out)
for name in os.listdir(source):
    os.symlink(os.path.abspath(source + "/" + name), out + "/" + name)
start = time.perf_counter()
{}
os.sync()
print("seconds:", time.perf_counter() - start)
"""
PEERS = {
    "PaddleNLP, convert_from_torch and save": """
model = LlamaForCausalLM.from_pretrained(out, convert_from_torch=True)
model.save_pretrained(out + "/saved", safe_serialization=True)""",
    "PaddleNLP, its inner convert() alone": """
LlamaForCausalLM.convert(out + "/model.safetensors", LlamaConfig.from_pretrained(out), out)""",
}


def shapes() -> dict[str, tuple[int, ...]]:
    key_width = WIDTH // HEADS * KV_HEADS
    layer = {
        "input_layernorm": (WIDTH,),
        "post_attention_layernorm": (WIDTH,),
        "self_attn.q_proj": (WIDTH, WIDTH),
        "self_attn.k_proj": (key_width, WIDTH),
        "self_attn.v_proj": (key_width, WIDTH),
        "self_attn.o_proj": (WIDTH, WIDTH),
        "mlp.gate_proj": (INNER, WIDTH),
        "mlp.up_proj": (INNER, WIDTH),
        "mlp.down_proj": (WIDTH, INNER),
    }
    return {
        "model.embed_tokens": (VOCABULARY, WIDTH),
        "model.norm": (WIDTH,),
        "lm_head": (VOCABULARY, WIDTH),
        **{f"model.layers.{i}.{name}": layer[name] for i in range(LAYERS) for name in layer},
    }


def make_llama(folder: Path) -> None:
    folder.mkdir()
    noise = torch.randn(VOCABULARY * WIDTH).half()
    weights = {
        f"{name}.weight": noise[: math.prod(shape)].view(shape).clone()
        for name, shape in shapes().items()
    }
    safetensors.torch.save_file(weights, folder / "model.safetensors", {"format": "pt"})
    config = {
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "torch_dtype": "float16",
        "hidden_size": WIDTH,
        "intermediate_size": INNER,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": HEADS,
        "num_key_value_heads": KV_HEADS,
        "vocab_size": VOCABULARY,
    }
    (folder / "config.json").write_text(json.dumps(config))


def main() -> None:
    source = cached_input("llama-1b", make_llama)
    convert = [PDCONV, "convert", source, "-o", OUTPUT, "--format=paddlenlp", "--memory=256MiB"]
    fused = [*convert, "--set=fuse_attention_qkv=true", "--set=fuse_attention_ffn=true"]
    commands = [convert, fused, direct_copy(source / "model.safetensors", OUTPUT)]
    names = ["pdconv", "pdconv, fused QKV and gate-up", "direct copy"]
    figures = dict(zip(names, race(commands, OUTPUT), strict=True))
    for name, code in PEERS.items():
        figures[name] = measure([PYTHON, "-c", PEER.format(code), source, OUTPUT], OUTPUT, runs=1)
    rows = [
        (name, figure.seconds, figure.seconds / figures["pdconv"].seconds, round(figure.peak_mib))
        for name, figure in figures.items()
    ]
    print_table("A 2.2 GB float16 Llama", ["Converter", "Seconds", "x pdconv", "Peak MiB"], rows)


if __name__ == "__main__":
    main()
