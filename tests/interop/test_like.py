"""Tests --like and verify by comparing what real models compute in each framework."""

import subprocess

import numpy as np
import paddle
import pytest
import safetensors.torch
import torch
import torchvision
import transformers

from programs import PDCONV, pdconv
from twins import CONVENTIONS, UNDECIDABLE, Side, chain, random_twins, randomize, renamed_twins

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:LSTM with projections")


class Port:
    """A trained PyTorch model and an untrained Paddle one, saved as a user would."""

    def __init__(self, folder, source, target, input_shape):
        self.source, self.target = source.eval(), target
        self.input = np.random.default_rng(0).normal(size=input_shape).astype("float32")
        self.weights, self.init = folder / "model.pth", folder / "init.pdparams"
        self.output = folder / "model.pdparams"
        self.output.unlink(missing_ok=True)
        torch.save(source.state_dict(), self.weights)
        paddle.save(target.state_dict(), str(self.init))

    def command(self, *flags):
        return ["convert", self.weights, "-o", self.output, "--like", self.init, *flags]

    def check_outputs(self):
        assert self.target.set_state_dict(paddle.load(str(self.output))) == ([], [])
        self.target.eval()
        with torch.no_grad(), paddle.no_grad():
            expected = self.source(torch.from_numpy(self.input)).numpy()
            found = self.target(paddle.to_tensor(self.input)).numpy()
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-3 * np.abs(expected).max())

    def convert(self, *flags):
        done = pdconv(*self.command(*flags))
        self.check_outputs()
        return done

    def converts_or_refuses(self, *flags):
        done = subprocess.run([PDCONV, *self.command(*flags)], capture_output=True, check=False)
        assert done.returncode == (0 if self.output.exists() else 3), done.stderr
        if done.returncode == 0:
            self.check_outputs()
        return done.returncode == 0


def port_of(folder, blocks, source_prefix="", target_prefix=""):
    source = randomize(chain(Side(True, 4), blocks, prefix=source_prefix), 4, 0)
    return Port(folder, source, chain(Side(False, 4), blocks, prefix=target_prefix), (2, 4, 4))


@pytest.mark.parametrize("name", CONVENTIONS)
def test_convention(tmp_path, name):
    port_of(tmp_path, {"part": CONVENTIONS[name]}).convert()


@pytest.mark.parametrize("name", UNDECIDABLE)
def test_undecidable_matrix_waits_for_a_flag(tmp_path, name):
    block, flags = UNDECIDABLE[name]
    port = port_of(tmp_path, {"part": block})
    assert "undecided" in pdconv(*port.command(), code=3).stderr
    assert not port.output.exists()
    port.convert(*flags)


@pytest.mark.parametrize("prefixes", [("model", ""), ("", "backbone"), ("net", "backbone")])
def test_prefix(tmp_path, prefixes):
    blocks = {name: CONVENTIONS[name] for name in ("embedding", "attention", "GRU_2_both_ways")}
    assert "prefix" in port_of(tmp_path, blocks, *prefixes).convert().stderr


def test_tied_weights_that_are_saved_once(tmp_path):
    port = port_of(tmp_path, {"part": CONVENTIONS["tied_head"]})
    safetensors.torch.save_model(port.source, port.weights)
    port.convert()


def test_listing_emitted_map_and_daemon_give_the_same_bytes(tmp_path, server):
    port = port_of(tmp_path, CONVENTIONS, "module", "backbone")
    listing, emitted, again = tmp_path / "init.json", tmp_path / "map.yaml", tmp_path / "a.pdparams"
    pdconv(*port.command("--emit-map", emitted))
    listing.write_text(pdconv("inspect", port.init, "--json").stdout)
    remote = ["--server", server]
    for flags in (
        ["--recipe", emitted],
        ["--like", listing],
        ["--like", listing, *remote],
        ["--like", port.init, *remote],
        ["--like", port.init, *remote, "--upload", "--download"],
    ):
        pdconv("convert", port.weights, "-o", again, "--overwrite", *flags)
        assert again.read_bytes() == port.output.read_bytes()

    verify = ["verify", port.weights, port.output, "--like", port.init]
    pdconv(*verify, *remote)
    saved = bytearray(port.output.read_bytes())
    saved[saved.index(port.source.module.linear.weight.detach().T.numpy().tobytes()) + 4] ^= 1
    port.output.write_bytes(saved)
    for flags in ([], remote):
        printed = pdconv(*verify, *flags, code=1).stdout
        assert "backbone.linear.weight" in printed
        assert "element [0, 1]" in printed


def test_target_chooses_between_hugging_faces_names_and_the_recipes(tmp_path):
    config = transformers.LlamaConfig(
        vocab_size=8, hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2
    )
    model = transformers.LlamaForCausalLM(config)
    model.save_pretrained(tmp_path / "llama")
    state, expected = {}, {}
    for name, tensor in model.state_dict().items():
        is_linear = tensor.ndim == 2 and "embed" not in name
        kind = "Linear" if is_linear else "Embedding" if tensor.ndim == 2 else "LayerNorm"
        state[name] = getattr(paddle.nn, kind)(*tensor.shape).weight
        expected[name] = tensor.numpy().T if is_linear else tensor.numpy()
    init, output = tmp_path / "init.pdparams", tmp_path / "model.pdparams"
    paddle.save(state, str(init))
    pdconv("convert", tmp_path / "llama", "-o", output, "--like", init)
    np.testing.assert_equal(paddle.load(str(output), return_numpy=True), expected)

    paddle.save({k.replace("model.", "llama."): v for k, v in state.items()}, str(init))
    done = pdconv("convert", tmp_path / "llama", "-o", output, "--like", init, "--overwrite")
    assert "used the recipe 'llama'" in done.stderr
    np.testing.assert_equal(
        list(paddle.load(str(output), return_numpy=True).values()), list(expected.values())
    )


@pytest.mark.parametrize(
    ("name", "size", "flags"),
    [
        ("resnet18", 64, []),
        ("vgg11", 32, []),
        ("mobilenet_v2", 64, []),
        ("alexnet", 224, ["--by-order"]),
        ("mobilenet_v3_small", 64, ["--by-order"]),
        ("mobilenet_v3_large", 64, ["--by-order"]),
    ],
)
def test_torchvision(tmp_path, name, size, flags):
    torch.manual_seed(0)
    source = getattr(torchvision.models, name)(num_classes=10)
    with torch.no_grad():
        for layer in source.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.weight.uniform_(0.5, 1.5)
                layer.bias.normal_(0, 0.2)
                layer.momentum = 1
        # With real BatchNorm statistics, the signal does not fade in the untrained layers.
        source(torch.randn(4, 3, size, size))
    target = getattr(paddle.vision.models, name)(num_classes=10)
    for layer in target.sublayers():
        # Paddle's AlexNet halves its activations at inference, which torchvision's does not.
        if isinstance(layer, paddle.nn.Dropout):
            layer.mode = "upscale_in_train"
    Port(tmp_path, source, target, (1, 3, size, size)).convert(*flags)


def count_converted(folder, make_twins, count, *flags):
    converted = 0
    for seed in range(count):
        print("seed", seed)
        torch.manual_seed(seed)
        source, target, n = make_twins(seed)
        port = Port(folder, randomize(source, n, seed), target, (2, n, n))
        converted += port.converts_or_refuses(*flags)
    print("converted", converted, "of", count)
    return converted


def test_random_twins_convert_or_are_refused(tmp_path):
    assert count_converted(tmp_path, random_twins, 200) >= 190


def test_random_twins_by_order_are_never_swapped(tmp_path):
    assert count_converted(tmp_path, renamed_twins, 200, "--by-order") >= 40
