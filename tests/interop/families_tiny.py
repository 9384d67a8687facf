"""Tiny random models of each family, with settings that change the logits if they are lost."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

import safetensors.torch
import torch
import transformers

SIZES = {"vocab_size": 61, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
ROPE = {"rope_type": "default", "rope_theta": 37.5}
DECODER = SIZES | {
    "intermediate_size": 48,
    "num_key_value_heads": 2,
    "rms_norm_eps": 0.03,
    "max_position_embeddings": 64,
    "rope_parameters": ROPE,
}
ENCODER = SIZES | {"intermediate_size": 48, "layer_norm_eps": 9e-4, "max_position_embeddings": 40}
SETTINGS = {
    "llama": DECODER,
    "mistral": DECODER | {"hidden_act": "gelu"},
    "mixtral": DECODER | {"num_local_experts": 4, "num_experts_per_tok": 3, "hidden_act": "relu"},
    "qwen2": DECODER,
    "qwen2_moe": DECODER
    | {
        "num_experts": 4,
        "num_experts_per_tok": 3,
        "moe_intermediate_size": 16,
        "shared_expert_intermediate_size": 24,
    },
    "bert": ENCODER | {"type_vocab_size": 3},
    "roberta": ENCODER,
    "gpt2": SIZES | {"n_positions": 40, "bos_token_id": 60, "eos_token_id": 60},
}


def save_usually(model, folder):
    model.save_pretrained(folder)


def save_stacked(model, folder):
    model.save_pretrained(folder, save_original_format=False)
    names = safetensors.torch.load_file(folder / "model.safetensors")
    assert any(name.endswith("experts.gate_up_proj") for name in names)


def save_config(model, folder):
    model.config.architectures = [type(model).__name__]
    model.config.save_pretrained(folder)


def save_as_version_4(model, folder):
    """Saves as transformers 4 did: a pickle with tied names, and old buffers, names and fields."""
    save_config(model, folder)
    weights = {}
    for name, tensor in model.state_dict().items():
        old = name.replace("LayerNorm.weight", "LayerNorm.gamma")
        weights[old.replace("LayerNorm.bias", "LayerNorm.beta")] = tensor
        for layer, buffer in [
            ("o_proj.weight", "rotary_emb.inv_freq"),
            ("c_attn.weight", "masked_bias"),
            ("word_embeddings.weight", "position_ids"),
        ]:
            if name.endswith(layer):
                weights[name.removesuffix(layer) + buffer] = torch.zeros(4)
    torch.save(weights, folder / "pytorch_model.bin")
    config = json.loads((folder / "config.json").read_text())
    if rope := config.pop("rope_parameters", None):
        config["rope_theta"] = rope.pop("rope_theta")
        rope["type"] = rope.pop("rope_type")
        config["rope_scaling"] = None if rope["type"] == "default" else rope
    (folder / "config.json").write_text(json.dumps(config))


def save_head_for_embedding(model, folder):
    """Saves the tied embedding under the head's name, as safetensors' save_model() does."""
    save_config(model, folder)
    safetensors.torch.save_model(model, folder / "model.safetensors")
    assert "lm_head.weight" in safetensors.torch.load_file(folder / "model.safetensors")


def save_with_head_gone_astray(model, folder):
    """Saves a head of its own, which transformers uses although the config says it is tied."""
    model.save_pretrained(folder)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"tie_word_embeddings": True}))


@dataclass
class Tiny:
    class_name: str
    settings: dict = field(default_factory=dict)
    flags: tuple = ()
    save: Callable = save_usually
    # The PaddleNLP model must have a weight whose name ends with this.
    shows: str = ""
    # Extra arguments for from_pretrained().
    options: dict = field(default_factory=dict)

    def make(self, folder):
        model_class = getattr(transformers, self.class_name)
        settings = SETTINGS[model_class.config_class.model_type] | self.settings
        torch.manual_seed(0)
        model = model_class(model_class.config_class(**json.loads(json.dumps(settings))))
        for weight in model.parameters():
            # Norms start as ones and biases as zeros, which would hide a swap.
            torch.nn.init.normal_(weight, std=0.3 if weight.ndim > 1 else 0.7)
        self.save(model, folder)
        return model_class.from_pretrained(folder)


def rope(kind, **fields):
    return {"rope_parameters": ROPE | {"rope_type": kind, "factor": 2.5} | fields}


LLAMA3 = rope(
    "llama3", low_freq_factor=1.5, high_freq_factor=4.0, original_max_position_embeddings=32
)
TIED = {"tie_word_embeddings": True}
UNTIED = {"tie_word_embeddings": False}
LABELS = {"num_labels": 5}
QKV = ("--set", "fuse_attention_qkv=true")
FFN = ("--set", "fuse_attention_ffn=true")
SHARDS = ("--max-shard-size", "20KB")
BASE_ONLY = ("--set", "base_only=true")

TINY = {
    "llama": Tiny("LlamaForCausalLM"),
    "llama-tied-shards": Tiny("LlamaForCausalLM", TIED, SHARDS),
    "llama-tied-old": Tiny("LlamaForCausalLM", TIED, save=save_as_version_4),
    "llama-head-for-embedding": Tiny("LlamaForCausalLM", TIED, save=save_head_for_embedding),
    "llama-head-astray": Tiny("LlamaForCausalLM", save=save_with_head_gone_astray),
    "llama-bare": Tiny("LlamaModel"),
    "llama-base-only": Tiny("LlamaForSequenceClassification", flags=BASE_ONLY),
    "llama-qkv": Tiny("LlamaForCausalLM", flags=QKV + SHARDS),
    "llama-fused": Tiny(
        "LlamaForCausalLM",
        flags=QKV + FFN,
        shows="up_fused_proj.weight",
        options={"fuse_attention_qkv": True, "fuse_attention_ffn": True},
    ),
    "llama-linear": Tiny("LlamaForCausalLM", rope("linear")),
    "llama-linear-old": Tiny("LlamaForCausalLM", rope("linear"), save=save_as_version_4),
    "llama-dynamic": Tiny("LlamaForCausalLM", rope("dynamic") | {"max_position_embeddings": 8}),
    "llama3": Tiny("LlamaForCausalLM", LLAMA3),
    "llama3-old": Tiny("LlamaForCausalLM", LLAMA3, save=save_as_version_4),
    "mistral": Tiny("MistralForCausalLM", {"pad_token_id": 2, "sliding_window": None}),
    "mistral-tied": Tiny("MistralForCausalLM", TIED | {"hidden_act": "gelu_new"}),
    "mistral-bare": Tiny("MistralModel"),
    "mistral-window": Tiny(
        "MistralForCausalLM", {"sliding_window": 12}, ("--set", "max_position_embeddings=12")
    ),
    "mixtral": Tiny("MixtralForCausalLM", flags=SHARDS),
    "mixtral-stacked": Tiny("MixtralForCausalLM", TIED, save=save_stacked),
    "mixtral-bare": Tiny("MixtralModel"),
    "qwen2": Tiny("Qwen2ForCausalLM", {"hidden_act": "relu"}),
    "qwen2-fused": Tiny("Qwen2ForCausalLM", TIED, QKV + FFN, shows="qkv_proj.bias"),
    "qwen2-bare": Tiny("Qwen2Model"),
    "qwen2-sequences": Tiny("Qwen2ForSequenceClassification", LABELS),
    "qwen2-tokens": Tiny("Qwen2ForTokenClassification", LABELS),
    "qwen2_moe": Tiny("Qwen2MoeForCausalLM"),
    "qwen2_moe-stacked-fused": Tiny(
        "Qwen2MoeForCausalLM", TIED, QKV + FFN, save_stacked, "experts.3.gate_up_fused_proj.weight"
    ),
    "bert-old": Tiny("BertForMaskedLM", {"hidden_act": "relu"}, save=save_as_version_4),
    "bert-untied": Tiny("BertForMaskedLM", UNTIED | {"hidden_act": "silu"}),
    "bert-pretraining": Tiny("BertForPreTraining", flags=SHARDS),
    "bert-bare": Tiny("BertModel"),
    "bert-sequences": Tiny("BertForSequenceClassification", LABELS),
    "bert-tokens": Tiny("BertForTokenClassification", LABELS),
    "bert-answers": Tiny("BertForQuestionAnswering"),
    "bert-choices": Tiny("BertForMultipleChoice", options={"num_choices": 2}),
    "roberta": Tiny("RobertaForMaskedLM"),
    "roberta-untied": Tiny("RobertaForMaskedLM", UNTIED),
    "roberta-old": Tiny("RobertaForMaskedLM", {"hidden_act": "swish"}, save=save_as_version_4),
    "roberta-bare": Tiny("RobertaModel"),
    "roberta-sequences": Tiny("RobertaForSequenceClassification", LABELS),
    "roberta-tokens": Tiny("RobertaForTokenClassification", LABELS),
    "roberta-answers": Tiny("RobertaForQuestionAnswering"),
    "gpt2-old": Tiny("GPT2LMHeadModel", {"n_inner": 40}, save=save_as_version_4),
    "gpt2-qkv": Tiny("GPT2LMHeadModel", flags=QKV, shows="qkv_proj.bias"),
    "gpt2-head-for-embedding": Tiny("GPT2LMHeadModel", save=save_head_for_embedding),
    "gpt2-bare": Tiny("GPT2Model", {"activation_function": "gelu_pytorch_tanh"}),
    "gpt2-sequences": Tiny("GPT2ForSequenceClassification", LABELS | {"pad_token_id": 59}),
    "gpt2-sequences-no-padding": Tiny("GPT2ForSequenceClassification", LABELS),
    "gpt2-tokens": Tiny("GPT2ForTokenClassification", LABELS),
}
