"""Tests the stated limits and the memory budget, through the real command line."""

import json
import re
import subprocess

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

from oversized import JOBS
from programs import PDCONV


def run_capped(folder, *args, cap):
    """Returns the finished process, and its peak RSS in MiB."""
    timed = ["/usr/bin/time", "-q", "-f", "%M", "-o", folder / "peak"]
    command = ["prlimit", *cap, *timed, PDCONV, *args]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    return done, int((folder / "peak").read_text()) / 1024


@pytest.mark.parametrize("name", JOBS)
def test_input_past_a_limit_is_refused_within_the_budget(name, tmp_path):
    job, words = JOBS[name]
    output = tmp_path / "out.pdparams"
    cap = [f"--data={512 << 20}", "--cpu=20"]
    done, peak = run_capped(tmp_path, "convert", *job(tmp_path), "-o", output, cap=cap)
    assert done.returncode == 3, done.stderr
    assert re.search(words, done.stderr)
    assert peak <= 256
    assert not output.exists()


def test_the_limit_on_tensors_holds_with_memory_to_spare(tmp_path):
    job, _ = JOBS["1,000,001 tensors"]
    done, _ = run_capped(tmp_path, "inspect", *job(tmp_path), "--memory=2GiB", cap=["--cpu=20"])
    assert done.returncode == 3
    assert "1000000 tensors" in done.stderr


def test_thousands_of_crowded_zip_entries_are_found_and_their_headers_checked(tmp_path):
    tensors = {f"t{index}": torch.full((index % 300,), float(index)) for index in range(6_000)}
    source, output = tmp_path / "in.pt", tmp_path / "out.safetensors"
    torch.save(tensors, source)
    done, _ = run_capped(tmp_path, "convert", source, "-o", output, cap=[])
    assert done.returncode == 0, done.stderr
    np.testing.assert_equal(load_file(output), {name: x.numpy() for name, x in tensors.items()})

    source.write_bytes(source.read_bytes().replace(b"in/data/1234", b"in/data/1235", 1))
    done, _ = run_capped(tmp_path, "inspect", source, cap=[])
    assert done.returncode == 3
    assert "does not lead to the entry 'in/data/1234'" in done.stderr


@pytest.mark.parametrize("shape", [(40_003, 2_001), (2_001, 40_003)])
def test_a_tensor_five_times_the_budget_stays_within_it(shape, tmp_path):
    weight = np.arange(shape[0] * shape[1], dtype=np.int32).reshape(shape)
    source, output = tmp_path / "in.safetensors", tmp_path / "out.safetensors"
    save_file({"w": weight}, source)
    for command in [["convert", source, "-o", output], ["verify", source, output]]:
        done, peak = run_capped(tmp_path, *command, "--transpose=w", "--memory=64MiB", cap=[])
        assert done.returncode == 0, done.stderr
        assert peak <= 64
    assert np.array_equal(load_file(output)["w"], weight.T)


def test_thousands_of_shards_go_out_and_come_back_with_few_descriptors(tmp_path):
    tensors = {f"t{index}": np.full(4, index, np.float32) for index in range(8_000)}
    source, shards, joined = tmp_path / "in", tmp_path / "shards", tmp_path / "out.safetensors"
    save_file(tensors, source)
    for args in [
        [source, "-o", shards, "--format=safetensors", "--max-shard-size=16"],
        [shards, "-o", joined],
    ]:
        done, _ = run_capped(tmp_path, "convert", *args, cap=["--nofile=1024"])
        assert done.returncode == 0, done.stderr
    index = json.loads((shards / "model.safetensors.index.json").read_text())
    assert len(set(index["weight_map"].values())) == len(tensors)
    np.testing.assert_equal(load_file(joined), tensors)
