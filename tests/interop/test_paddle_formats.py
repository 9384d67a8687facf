"""Real Paddle and PaddleNLP load what pdconv writes, and pdconv reads what they write."""

import json
import os
import struct
import subprocess
import sys
import tarfile

import numpy as np
import paddle
import pytest
import safetensors.torch
import torch
import torchfile
import transformers
from google.protobuf import empty_pb2, unknown_fields

import torch7_writer as t7
from paddlenlp_env import run_paddlenlp
from programs import pdconv

KEPT = [
    "bool",
    "uint8",
    "int8",
    "int16",
    "int32",
    "int64",
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "complex64",
]
WIDENED = {"uint16": "int32", "float8_e4m3fnuz": "float32"}
LOADERS = {
    "pdparams": lambda path: paddle.load(str(path)),
    "safetensors": lambda path: paddle.load(str(path), safetensors=True),
    "fluid": lambda path: {file.name: paddle.load(str(file)) for file in path.iterdir()},
}


def values(tensor):
    """Converts a real or complex tensor of either framework to one common kind of array."""
    if isinstance(tensor, torch.Tensor):
        return (tensor if tensor.is_complex() else tensor.double()).numpy().astype("complex128")
    wide = tensor.astype("float32") if tensor.dtype == paddle.bfloat16 else tensor
    return wide.numpy().astype("complex128")


def read_back(source, *flags):
    """Returns the tensors that pdconv reads from `source`, by converting it to safetensors."""
    output = source.parent / "read_back.safetensors"
    pdconv("convert", source, "-o", output, "--overwrite", "--recipe", "identity", *flags)
    return safetensors.torch.load_file(output)


def assert_same(actual, expected):
    assert sorted(actual) == sorted(expected)
    for name, tensor in expected.items():
        np.testing.assert_array_equal(values(actual[name]), values(tensor), name, strict=True)


def type_names(tensors):
    return {name: str(tensor.dtype).split(".")[-1] for name, tensor in tensors.items()}


@pytest.fixture
def every_type(tmp_path):
    torch.manual_seed(0)
    tensors = {
        name: (torch.rand(2, 3, 5) * 100).to(getattr(torch, name)) for name in [*KEPT, *WIDENED]
    }
    tensors["scalar"] = torch.tensor(7.0)
    torch.save(tensors, tmp_path / "in.pt")
    return tensors


@pytest.mark.parametrize("output_format", LOADERS)
def test_paddle_loads_every_type(tmp_path, every_type, output_format):
    pdconv("convert", tmp_path / "in.pt", "-o", tmp_path / "out", "--format", output_format)
    loaded = LOADERS[output_format](tmp_path / "out")
    assert type_names(loaded) == type_names(every_type) | WIDENED
    assert_same(loaded, every_type)


# Paddle cannot load an empty tensor from safetensors, whoever wrote it.
@pytest.mark.parametrize("output_format", ["pdparams", "fluid"])
def test_paddle_loads_an_empty_tensor(tmp_path, output_format):
    torch.save({"empty": torch.zeros(0, 2, 3)}, tmp_path / "in.pt")
    pdconv("convert", tmp_path / "in.pt", "-o", tmp_path / "out", "--format", output_format)
    assert LOADERS[output_format](tmp_path / "out")["empty"].shape == [0, 2, 3]


@pytest.mark.parametrize("output_format", ["pdparams", "safetensors"])
def test_paddle_loads_every_shard(tmp_path, every_type, output_format):
    out = tmp_path / "out"
    pdconv(
        "convert",
        tmp_path / "in.pt",
        "-o",
        out,
        f"--format={output_format}",
        "--max-shard-size=300",
    )
    index = json.loads(next(out.glob("*.index.json")).read_text())["weight_map"]
    shards = {name: LOADERS[output_format](out / name) for name in set(index.values())}
    assert len(shards) > 3
    assert_same({key: shards[name][key] for key, name in index.items()}, every_type)
    assert_same(read_back(out), every_type)


def test_a_fluid_file_is_paddles_own_byte_for_byte(tmp_path, every_type):
    pdconv("convert", tmp_path / "in.pt", "-o", tmp_path / "out", "--format", "fluid")
    for name in [*KEPT, "scalar"]:
        theirs = tmp_path / "theirs"
        paddle.save(paddle.load(str(tmp_path / "out" / name)), str(theirs), use_binary_format=True)
        assert theirs.read_bytes() == (tmp_path / "out" / name).read_bytes(), name


def test_v1_and_v2_have_the_layout_that_old_paddle_checks(tmp_path):
    name = "_fc/" + "x" * 150 + ".w0"
    weight = torch.arange(600, dtype=torch.float64).reshape(2, 300)
    torch.save({name: weight}, tmp_path / "in.pt")
    expected = struct.pack("<iIQ", 0, 4, 600) + weight.T.float().numpy().tobytes()
    for output_format in ["v1", "v2-tar"]:
        out = tmp_path / output_format
        pdconv("convert", tmp_path / "in.pt", "-o", out, "--format", output_format, "--transpose=*")
    assert (tmp_path / "v1" / name).read_bytes() == expected
    with tarfile.TarFile(tmp_path / "v2-tar") as archive:
        assert archive.getnames() == [name, f"{name}.protobuf"]
        assert archive.extractfile(name).read() == expected
        config = empty_pb2.Empty.FromString(archive.extractfile(f"{name}.protobuf").read())
        archive.extractall(tmp_path / "members")
    fields = [(field.field_number, field.data) for field in unknown_fields.UnknownFieldSet(config)]
    assert fields == [(1, name.encode()), (2, 600), (9, 300), (9, 2)]
    for dialect in [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT]:
        with tarfile.open(tmp_path / "again", "w:gz", format=dialect) as archive:
            archive.add(tmp_path / "members", ".")
        assert_same(read_back(tmp_path / "again"), {name: weight.T})


@pytest.mark.parametrize("form", ["state dict", "nested", "binary"])
@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_reads_what_paddle_saves(tmp_path, form, protocol):
    tensors = {name: (paddle.rand([3, 700]) * 100).astype(name) for name in KEPT}
    tensors |= {"scalar": paddle.to_tensor(7.0), "empty": paddle.zeros([0, 3])}
    path = tmp_path / "saved"
    if form == "binary":
        for name, tensor in tensors.items():
            paddle.save(tensor, str(path / name), protocol, use_binary_format=True)
    else:
        paddle.save(
            {"model": tensors, "step": 1} if form == "nested" else tensors, str(path), protocol
        )
    actual = read_back(path)
    assert type_names(actual) == type_names(tensors)
    assert_same(actual, tensors)


# The model has eleven layers, so that linear_10 sorts before linear_2.
JIT_SAVE = """
import sys, paddle
model = paddle.nn.Sequential(*[paddle.nn.Linear(4, 4) for _ in range(11)], paddle.nn.BatchNorm1D(4))
for tensor in model.state_dict().values():
    tensor.set_value(paddle.rand(tensor.shape))
paddle.save(model.state_dict(), sys.argv[1] + ".pdparams")
paddle.jit.save(model.eval(), sys.argv[1] + "/m", [paddle.static.InputSpec([None, 4])])
"""


@pytest.mark.parametrize("program", ["m.json", "m.pdmodel"])
def test_reads_what_jit_saves(tmp_path, program):
    flags = {"FLAGS_enable_pir_api": str(int(program == "m.json"))}
    folder = tmp_path / "model"
    subprocess.run([sys.executable, "-c", JIT_SAVE, folder], env=os.environ | flags, check=True)
    assert (folder / program).exists()
    state = paddle.load(f"{folder}.pdparams")
    has_keys = (folder / "m.pdiparams.info").exists()
    expected = state if has_keys else {tensor.name: tensor for tensor in state.values()}
    assert_same(read_back(folder), expected)
    assert_same(read_back(folder / "m.pdiparams"), expected)


def test_reads_torch7_as_torchfile_does(tmp_path):
    random = np.random.default_rng(0)
    root = {
        name: (random.random((3, 4)) * 100).astype(name) for name in t7.TYPES if name != "float16"
    }
    root["view"] = t7.View(t7.Storage(random.random(50)), (3, 4), (2, 9), 5)
    t7.save(tmp_path / "binary", root)
    t7.save(tmp_path / "ascii", root, text=True)
    loaded = torchfile.load(tmp_path / "binary", utf8_decode_strings=True)
    expected = {name: torch.tensor(array) for name, array in loaded.items()}
    assert_same(read_back(tmp_path / "binary"), expected)
    assert_same(read_back(tmp_path / "ascii"), expected)


LLAMA = """
steps:
  - match: "model.{rest*}"
    to: "llama.{rest}"
  - transpose: ["*_proj.weight", "lm_head.weight"]
  - keep: "*embed*"
"""
LOAD_AND_SAVE = """
import sys, paddle
from paddlenlp.transformers import AutoModelForCausalLM
for folder in sys.argv[1:]:
    model = AutoModelForCausalLM.from_pretrained(folder)
    paddle.save(model.state_dict(), folder + ".loaded.pdparams")
    model.save_pretrained(folder + ".saved", safe_serialization=True, max_shard_size="20KB")
"""


def test_paddlenlp_loads_our_folders_and_we_read_its_own(tmp_path):
    sizes = {"vocab_size": 50, "hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(num_attention_heads=2, **sizes))
    model.save_pretrained(tmp_path / "hf")
    (tmp_path / "llama.yaml").write_text(LLAMA)
    common = [tmp_path / "hf", "--format=paddlenlp", "--recipe", tmp_path / "llama.yaml"]
    outputs = {}
    for dtype in ["float32", "bfloat16"]:
        for size in ["20KB", "1GB"]:
            out = tmp_path / f"{dtype}-{size}"
            pdconv("convert", *common, "-o", out, "--dtype", dtype, "--max-shard-size", size)
            assert (out / "model.safetensors.index.json").exists() == (size == "20KB")
            outputs[out] = dtype
    run_paddlenlp(LOAD_AND_SAVE, *outputs)
    for out, dtype in outputs.items():
        expected = {}
        for name, tensor in model.state_dict().items():
            turned = tensor.T if "proj" in name or "lm_head" in name else tensor
            expected[name.replace("model.", "llama.")] = turned.to(getattr(torch, dtype))
        for actual in paddle.load(f"{out}.loaded.pdparams"), read_back(out.with_suffix(".saved")):
            assert set(type_names(actual).values()) == {dtype}
            assert_same(actual, expected)


def test_numpy_1_loads_our_pdparams(tmp_path, every_type):
    pdconv("convert", tmp_path / "in.pt", "-o", tmp_path / "out.pdparams")
    code = """import sys, pickle, numpy
print(numpy.__version__[0], pickle.load(open(sys.argv[1], "rb"))["int32"].sum())"""
    assert run_paddlenlp(code, tmp_path / "out.pdparams") == f"1 {every_type['int32'].sum()}\n"
