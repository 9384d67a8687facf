"""Does the jobs in a JSON file under PaddleNLP, and pickles each result or failure."""

import json
import pickle
import sys
import traceback
from pathlib import Path

import paddle
from paddlenlp import transformers

load_weights = transformers.PretrainedModel._load_pretrained_model.__func__


def load_and_keep_report(cls, **arguments):
    """Records which keys were missing or unused, since from_pretrained() only logs them."""
    model, missing, unused, mismatched = load_weights(cls, **arguments)
    model.report = {"missing": missing, "unused": unused}
    return model, missing, unused, mismatched


transformers.PretrainedModel._load_pretrained_model = classmethod(load_and_keep_report)


def never_loaded(model):
    """Returns the missing keys, except those that are a second name for a loaded parameter."""
    missing = set(model.report["missing"])
    weights = model.state_dict()
    loaded = {id(weight) for name, weight in weights.items() if name not in missing}
    return sorted(name for name in missing if id(weights.get(name)) not in loaded)


def run_model(folder, loader, inputs, fields, options):
    model = getattr(transformers, loader).from_pretrained(folder, dtype="float32", **options)
    model.eval()
    tensors = {name: paddle.to_tensor(value) for name, value in inputs.items()}
    with paddle.no_grad():
        output = model(**tensors, return_dict=True)
    return {
        "outputs": {field: output[field].numpy() for field in fields},
        "missing": never_loaded(model),
        "unused": sorted(model.report["unused"]),
        "weights": list(model.state_dict()),
    }


def run_tokenizer(folder, texts, chat):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return {
        "encoded": [dict(tokenizer(text)) for text in texts],
        "special": {name: str(token) for name, token in tokenizer.special_tokens_map.items()},
        "size": len(tokenizer),
        "chat": chat and tokenizer.apply_chat_template(chat, tokenize=False),
    }


def attempt(job):
    try:
        return (run_tokenizer if "texts" in job else run_model)(**job)
    except Exception:
        return traceback.format_exc()


jobs = json.loads(Path(sys.argv[1]).read_text())
Path(sys.argv[2]).write_bytes(pickle.dumps({name: attempt(job) for name, job in jobs.items()}))
