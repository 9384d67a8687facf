"""Converts the files that real PyTorch and Transformers write, and compares the values."""

import json
import os
import pickle
import resource
import shutil
import subprocess
import zipfile

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.jit._script import script
from torch.jit._trace import trace

from programs import PDCONV, ROOT, pdconv

FIXTURES = ROOT / "tests" / "data" / "torch"


@pytest.fixture
def read(tmp_path):
    """Returns the tensors that pdconv finds in an input."""

    def through_pdconv(source, *flags):
        output = tmp_path / "read.safetensors"
        pdconv("convert", source, "-o", output, "--recipe=identity", "--overwrite", *flags)
        return load_file(output)

    return through_pdconv


@pytest.fixture
def refusal(tmp_path):
    """Returns the message with which pdconv refuses an input."""

    def message(source, *flags):
        output = tmp_path / "refused.pdparams"
        done = pdconv("convert", source, "-o", output, "--recipe=identity", *flags, code=3)
        assert not output.exists()
        return done.stderr

    return message


def assert_same(actual, expected):
    torch.testing.assert_close(actual, dict(expected), rtol=0, atol=0)


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(8, 8)
        self.lstm = nn.LSTM(8, 8)
        self.blocks = nn.Sequential(nn.Linear(8, 8), nn.LayerNorm(8), nn.Linear(8, 8, bias=False))
        self.blocks[2].weight = self.embed.weight

    def forward(self, tokens):
        return self.blocks(self.lstm(self.embed(tokens))[0])


@pytest.mark.parametrize("protocol", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("is_zip", [True, False])
def test_every_protocol_of_a_training_checkpoint(tmp_path, read, protocol, is_zip):
    model = Network()
    optimizer = torch.optim.AdamW(model.parameters())
    model(torch.arange(8)).sum().backward()
    optimizer.step()
    checkpoint = {
        "model": model,
        "opt": optimizer,
        "rng": [torch.get_rng_state(), np.random.get_state()],
    }
    path = tmp_path / "in.ckpt"
    torch.save(checkpoint, path, pickle_protocol=protocol, _use_new_zipfile_serialization=is_zip)
    assert_same(read(path), model.state_dict())


@pytest.mark.parametrize("protocol", [1, 2, 4, 5])
def test_numpy_arrays_in_any_order(tmp_path, read, protocol):
    base = np.random.default_rng(0).standard_normal((30, 40, 50), dtype=np.float32)
    arrays = {
        "c": base,
        "fortran": np.asfortranarray(base),
        "permuted": base.transpose(1, 0, 2),
        "big_endian": base.astype(">f8"),
        "scalar": np.array(3),
        "empty": np.empty((0, 2), np.float16),
    }
    torch.save(arrays, tmp_path / "in.pt", pickle_protocol=protocol)
    expected = {k: torch.tensor(v.astype(v.dtype.newbyteorder("="))) for k, v in arrays.items()}
    assert_same(read(tmp_path / "in.pt"), expected)


@pytest.mark.parametrize("protocol", [2, 5])
def test_tensors_pickled_without_torch_save(tmp_path, read, protocol):
    weights = Network().state_dict()
    (tmp_path / "in.pkl").write_bytes(pickle.dumps(weights, protocol))
    assert_same(read(tmp_path / "in.pkl"), weights)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "save",
    [
        torch.save,
        lambda model, path: torch.save(nn.DataParallel(model), path),
        lambda model, path: script(model).save(path),
        lambda model, path: trace(model, torch.arange(8)).save(path),
    ],
)
def test_a_modules_classes_decide_its_square_matrices(tmp_path, save):
    model = Network()
    save(model, tmp_path / "in.pt")
    pdconv("convert", tmp_path / "in.pt", "-o", tmp_path / "out.safetensors")
    output = load_file(tmp_path / "out.safetensors")
    for name, tensor in model.state_dict().items():
        is_linear = name in ("blocks.0.weight", "blocks.2.weight")
        assert torch.equal(output[name], tensor.T if is_linear else tensor), name


def test_compiled_and_traced_submodules_keep_their_names(tmp_path, read):
    compiled = torch.compile(nn.Linear(2, 3), backend="eager")
    model = nn.Sequential(compiled, torch.fx.symbolic_trace(nn.Sequential(nn.Linear(3, 4))))
    torch.save(model, tmp_path / "in.pt")
    assert_same(read(tmp_path / "in.pt"), model.state_dict())


def test_a_zip_made_again_from_an_unzipped_folder(tmp_path, read):
    weights = {"w": torch.randn(700, 900), "zeros": torch.zeros(1 << 20)}
    torch.save(weights, tmp_path / "in.pt")
    shutil.unpack_archive(tmp_path / "in.pt", tmp_path / "outer" / "inner", "zip")
    again = shutil.make_archive(tmp_path / "again", "zip", tmp_path / "outer")
    with zipfile.ZipFile(again, "a") as archive:
        archive.writestr("__MACOSX/inner/in/._data.pkl", b"junk")
        archive.comment = b"zipped again"
    assert_same(read(again), weights)


def test_a_zip_past_4_gib(tmp_path, read):
    # skip_data makes the large storage a hole in the file, but also drops the last one's values.
    path, last = tmp_path / "in.pt", torch.arange(1.0, 7.0)
    with torch.serialization.skip_data():
        torch.save({"hole": torch.empty(4 << 30, dtype=torch.uint8), "last": last}, path)
    with torch.serialization._open_zipfile_reader(str(path)) as archive, path.open("r+b") as file:
        assert file.seek(archive.get_record_offset("data/1")) > 4 << 30
        file.write(last.numpy().tobytes())
    assert_same(read(path, "--drop=hole"), {"last": last})


def test_a_flipped_bit_is_caught_unless_no_crc_was_recorded(tmp_path, read, refusal):
    path, weights = tmp_path / "in.pt", {"w": torch.randn(1000, 1000)}
    torch.save(weights, path)
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)
    assert "CRC" in refusal(path)
    with torch.utils.serialization.config.patch({"save.compute_crc32": False}):
        torch.save(weights, path)
    assert_same(read(path), weights)


def test_what_cannot_be_converted_blocks_only_a_job_that_keeps_it(read, refusal):
    assert "'meta'" in refusal(FIXTURES / "unusable.pt")
    drops = [f"--drop={name}" for name in ["meta", "quantized", "c*", "packed", "lazy"]]
    assert_same(read(FIXTURES / "unusable.pt", *drops), {"plain": torch.ones(2, 3)})


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("whole", [True, False])
def test_a_quantized_layer_is_never_left_out(tmp_path, refusal, whole):
    model = torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.LayerNorm(4), nn.Linear(4, 4)))
    torch.save(model if whole else model.state_dict(), tmp_path / "in.pt")
    assert "qint8" in refusal(tmp_path / "in.pt")


def test_a_small_file_may_not_expand_to_terabytes(refusal):
    assert "16" in refusal(FIXTURES / "expanded.pt", "--dry-run")


def test_a_fifo_is_refused_without_waiting(tmp_path, refusal):
    os.mkfifo(tmp_path / "fifo")
    assert "FIFO" in refusal(tmp_path / "fifo")


def test_a_sharded_transformers_folder_and_then_our_own_shards(tmp_path, read):
    from transformers import BertConfig, BertModel

    config = BertConfig(vocab_size=99, hidden_size=24, num_hidden_layers=2, intermediate_size=40)
    model = BertModel(config)
    model.save_pretrained(tmp_path / "hf", max_shard_size="20KB")
    expected = {}
    for shard in (tmp_path / "hf").glob("model-*.safetensors"):
        expected |= load_file(shard)
    assert_same(read(tmp_path / "hf"), expected)
    for output_format in ["safetensors", "pdparams"]:
        flags = ["--recipe=identity", f"--format={output_format}", "--max-shard-size=20KB"]
        pdconv("convert", tmp_path / "hf", "-o", tmp_path / output_format, *flags)
        assert_same(read(tmp_path / output_format), expected)


def test_a_second_run_in_the_models_folder_does_not_read_the_first_output(tmp_path):
    weight = torch.randn(4, 4)
    torch.save({"w": weight}, tmp_path / "pytorch_model.bin")
    for _ in range(2):
        output = tmp_path / "model.safetensors"
        pdconv("convert", tmp_path, "-o", output, "--transpose=w", "--overwrite")
        assert_same(load_file(output), {"w": weight.T})


def test_8000_shards_within_1024_descriptors(tmp_path):
    files = {f"t{i}": f"model-{i + 1:05}-of-08000.safetensors" for i in range(8000)}
    expected = {name: torch.tensor([i]) for i, name in enumerate(files)}
    for name, file in files.items():
        save_file({name: expected[name]}, tmp_path / file)
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
    subprocess.run(
        [PDCONV, "convert", tmp_path, "-o", tmp_path / "out.safetensors"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)),
        check=True,
    )
    assert_same(load_file(tmp_path / "out.safetensors"), expected)


@pytest.mark.parametrize(("shift", "cause"), [(None, "gap"), (-1, "overlap")])
def test_distributed_chunks_must_cover_their_tensor_once(tmp_path, read, refusal, shift, cause):
    folder = shutil.copytree(FIXTURES / "dcp", tmp_path / "dcp")
    assert_same(read(folder), load_file(FIXTURES / "tiny.safetensors"))
    metadata = pickle.loads((folder / ".metadata").read_bytes())
    chunks = metadata.state_dict_metadata["model.embed.weight"].chunks
    chunk = chunks.pop(1)
    if shift:
        index = next(
            i
            for i in metadata.storage_data
            if (i.fqn, i.offset) == ("model.embed.weight", chunk.offsets)
        )
        chunk.offsets = torch.Size([chunk.offsets[0] + shift, 0])
        chunks.append(chunk)
        metadata.storage_data[type(index)(index.fqn, chunk.offsets)] = metadata.storage_data[index]
    (folder / ".metadata").write_bytes(pickle.dumps(metadata))
    message = refusal(folder)
    assert cause in message
    assert "embed.weight" in message
