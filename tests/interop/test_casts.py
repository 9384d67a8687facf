"""--dtype gives PyTorch's bits. A NaN need only stay a NaN, as PyTorch's own NaN bits vary."""

import pytest
import torch
from safetensors.torch import load_file

from programs import pdconv

WIDE = ["float16", "bfloat16", "float32", "float64"]
FLOAT8 = ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"]
BITS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def samples(dtype):
    """Returns every value of a narrow type, or random values and near-ties of a wide one."""
    if dtype.itemsize <= 2:
        return torch.arange(256**dtype.itemsize).to(BITS[dtype.itemsize]).view(dtype)
    torch.manual_seed(0)
    noise = torch.randint(0, 256, (800_000,), dtype=torch.uint8).view(dtype)
    steps = torch.randn(200_000).mul(8).exp().view(torch.int32).bitwise_and(-4096)
    ties = steps.view(torch.float32).to(dtype)
    return torch.cat([noise, ties, ties.nextafter(ties * 2), -ties.nextafter(ties * 0)])


@pytest.mark.parametrize("target", WIDE)
def test_casts_are_bit_equal_to_pytorchs(target, tmp_path):
    dtype = getattr(torch, target)
    tensors = {}
    for name in WIDE + FLOAT8:
        values = samples(getattr(torch, name))
        fits = values.to(dtype).isfinite() | ~values.double().isfinite()
        tensors[name] = values.view(BITS[values.itemsize])[fits].view(values.dtype)
    torch.save(tensors, tmp_path / "in.pt")
    pdconv("convert", tmp_path / "in.pt", "-o", tmp_path / "out.safetensors", "--dtype", target)

    converted = load_file(tmp_path / "out.safetensors")
    for name, values in tensors.items():
        expected, actual = values.to(dtype), converted[name]
        assert actual.dtype == dtype, name
        same = expected.view(BITS[dtype.itemsize]) == actual.view(BITS[dtype.itemsize])
        assert (same | (expected.isnan() & actual.isnan())).all(), name
