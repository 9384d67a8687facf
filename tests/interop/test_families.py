"""Converted Hugging Face models load in real PaddleNLP, and give PyTorch's logits and tokens."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import snapshot_download

from families_tiny import BASE_ONLY, TINY, Tiny
from paddlenlp_env import run_paddlenlp
from programs import pdconv

REAL = {
    "google-bert/bert-base-uncased": "AutoModelForMaskedLM",
    "openai-community/gpt2": "AutoModelForCausalLM",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "AutoModelForCausalLM",
}
# Each tokenizer is checked as it was published, and as transformers 5 saves it again.
TOKENIZERS = [*REAL, "FacebookAI/roberta-base"]
TEXTS = ["Paris is the capital of France.", " Café  naïve, 12345\n\n日本語 🙂 isn't <|endoftext|>"]
CHAT = [{"role": "user", "content": "What is 2 + 2?"}]
# These ids include every padding and end token of the tiny models, except RoBERTa's 1.
TINY_IDS = [[5, 17, 2, 44, 0, 60, 31, 8, 23, 50, 59, 59]]
FIELDS = "logits start_logits end_logits prediction_logits seq_relationship_logits pooler_output"


def download(name, *patterns):
    patterns = ["*.json", "*.txt", *patterns]
    return Path(snapshot_download(name, allow_patterns=patterns, ignore_patterns=["*/*"]))


def loader_of(class_name):
    """Returns PaddleNLP's Auto class for the task."""
    task = class_name.replace("LMHeadModel", "ForCausalLM").partition("For")[2]
    return "AutoModelFor" + task.replace("PreTraining", "Pretraining") if task else "AutoModel"


class Batch:
    """Collects jobs and PyTorch's results, so that PaddleNLP, which is slow to start, runs once."""

    def __init__(self, folder):
        self.folder = folder
        self.jobs = {}
        self.expected = {}
        self.actual = {}

    def convert(self, source, *flags):
        out = self.folder / f"out-{len(self.jobs)}"
        pdconv("convert", source, "-o", out, "--format", "paddlenlp", *flags)
        return str(out)

    def add_model(self, name, model, out, inputs, **options):
        with torch.no_grad():
            output = model(**{key: torch.tensor(value) for key, value in inputs.items()})
        fields = [field for field in FIELDS.split() if field in output] or ["last_hidden_state"]
        self.expected[name] = {field: output[field].numpy() for field in fields}
        self.jobs[name] = {
            "folder": out,
            "loader": loader_of(type(model).__name__),
            "inputs": inputs,
            "fields": fields,
            "options": options,
        }

    def add_tiny(self, name, tiny):
        model = tiny.make(self.folder / name)
        out = self.convert(self.folder / name, *tiny.flags)
        inputs = {"input_ids": TINY_IDS, "attention_mask": [[1] * 12]}
        if model.config.model_type == "bert":
            inputs["token_type_ids"] = [[0, 1, 2] * 4]
        if tiny.class_name.endswith("MultipleChoice"):
            inputs = {key: [[rows[0], rows[0][::-1]]] for key, rows in inputs.items()}
        if tiny.flags == BASE_ONLY:
            model = model.base_model
        self.add_model(name, model, out, inputs, **tiny.options)

    def add_real(self, name):
        source = download(name, "model.safetensors")
        model = getattr(transformers, REAL[name]).from_pretrained(source, dtype=torch.float32)
        inputs = transformers.AutoTokenizer.from_pretrained(source)(TEXTS[:1])
        self.add_model(name, model, self.convert(source), dict(inputs))

    def add_tokenizer(self, name, saved_again):
        """Puts the real tokenizer beside a tiny model of its family."""
        published = download(name)
        tokenizer = transformers.AutoTokenizer.from_pretrained(published)
        source = self.folder / f"source-{len(self.jobs)}"
        family = json.loads((published / "config.json").read_text())["architectures"][0]
        Tiny(family).make(source)
        if saved_again:
            tokenizer.save_pretrained(source)
        else:
            weights = shutil.ignore_patterns("config.json", "*.safetensors")
            shutil.copytree(published, source, ignore=weights, dirs_exist_ok=True)
        key = f"{name} {saved_again}"
        chat = CHAT if tokenizer.chat_template else None
        self.expected[key] = tokenizer
        self.jobs[key] = {"folder": self.convert(source), "texts": TEXTS, "chat": chat}

    def run(self):
        jobs, results = self.folder / "jobs.json", self.folder / "results.pickle"
        jobs.write_text(json.dumps(self.jobs))
        script = Path(__file__).with_name("families_in_paddlenlp.py")
        run_paddlenlp(script.read_text(), jobs, results)
        self.actual = pickle.loads(results.read_bytes())

    def result(self, name):
        assert not isinstance(self.actual[name], str), self.actual[name]
        return self.actual[name]

    def check_outputs(self, name, tolerance):
        for field, expected in self.expected[name].items():
            actual = self.result(name)["outputs"][field]
            np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, strict=True)


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    batch = Batch(tmp_path_factory.mktemp("families"))
    for name, tiny in TINY.items():
        batch.add_tiny(name, tiny)
    for name in REAL:
        batch.add_real(name)
    for name in TOKENIZERS:
        batch.add_tokenizer(name, saved_again=False)
        batch.add_tokenizer(name, saved_again=True)
    batch.run()
    return batch


@pytest.mark.parametrize("name", REAL)
def test_a_real_model_gives_pytorchs_logits(batch, name):
    batch.check_outputs(name, tolerance=1e-3)
    assert batch.result(name)["missing"] == []
    # BERT's checkpoint also has the head for next-sentence prediction.
    assert [key for key in batch.result(name)["unused"] if "seq_relationship" not in key] == []


@pytest.mark.parametrize("name", TINY)
def test_a_tiny_model_gives_pytorchs_logits(batch, name):
    batch.check_outputs(name, tolerance=1e-4)
    result = batch.result(name)
    # PaddleNLP's BERT has a pooler even where no output uses it.
    assert [key for key in result["missing"] if not key.startswith("bert.pooler.")] == []
    assert result["unused"] == []
    assert any(key.endswith(TINY[name].shows) for key in result["weights"])


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", TOKENIZERS)
def test_the_tokenizer_gives_the_same_ids(batch, name, saved_again):
    tokenizer = batch.expected[f"{name} {saved_again}"]
    result = batch.result(f"{name} {saved_again}")
    assert result["encoded"] == [dict(tokenizer(text)) for text in TEXTS]
    assert result["size"] == len(tokenizer)
    assert result["special"].items() >= tokenizer.special_tokens_map.items()
    if tokenizer.chat_template:
        prompt = tokenizer.apply_chat_template(CHAT, tokenize=False, add_generation_prompt=True)
        assert result["chat"] == prompt


def test_the_daemon_writes_the_same_folder(tmp_path, server):
    TINY["qwen2-fused"].make(tmp_path / "hf")
    common = [tmp_path / "hf", "--format", "paddlenlp", *TINY["qwen2-fused"].flags]
    pdconv("convert", *common, "-o", tmp_path / "here")
    pdconv("convert", *common, "-o", tmp_path / "there", "--server", server)
    here, there = (
        {file.name: file.read_bytes() for file in (tmp_path / name).iterdir()}
        for name in ["here", "there"]
    )
    assert here == there
    assert json.loads(there["config.json"])["fuse_attention_qkv"] is True
