"""Converts a real model through the daemon, and loads it into Paddle's own ResNet."""

import shutil

import numpy as np
import paddle
import pytest
import timm
import torch
from huggingface_hub import hf_hub_download

from programs import pdconv


@pytest.fixture(scope="module")
def model():
    return timm.create_model("resnet50.a1_in1k", pretrained=True).eval()


@pytest.mark.parametrize("container", ["safetensors", "torch.save"])
def test_resnet50_gives_pytorchs_logits(model, container, tmp_path, server):
    source, output = tmp_path / "resnet50", tmp_path / "resnet50.pdparams"
    if container == "safetensors":
        shutil.copy(hf_hub_download("timm/resnet50.a1_in1k", "model.safetensors"), source)
    else:
        torch.save(model.state_dict(), source)
    undecided = pdconv("convert", source, "-o", output, "--server", server, code=3)
    assert "fc.weight" in undecided.stderr
    pdconv("convert", source, "-o", output, "--server", server, "--transpose", "fc.weight")
    pdconv("convert", source, "-o", tmp_path / "local.pdparams", "--transpose", "fc.weight")
    assert output.read_bytes() == (tmp_path / "local.pdparams").read_bytes()

    twin = paddle.vision.models.resnet50()
    assert twin.set_state_dict(paddle.load(str(output))) == ([], [])
    twin.eval()
    images = np.random.default_rng(0).standard_normal((2, 3, 224, 224), dtype=np.float32)
    with torch.no_grad():
        expected = model(torch.from_numpy(images)).numpy()
    np.testing.assert_allclose(twin(paddle.to_tensor(images)).numpy(), expected, atol=1e-4)
