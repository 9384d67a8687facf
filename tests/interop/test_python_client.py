"""The Python client, installed from its wheel, against a real daemon and both frameworks."""

import json
import os
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from programs import PDCONV, PDCONVD, ROOT, running_daemon
from programs import pdconv as run_cli

pytestmark = pytest.mark.usefixtures("in_own_folder")


class RestartableDaemon:
    """A daemon whose one root holds none of the test's files."""

    def __init__(self, home):
        (home / "root").mkdir()
        self.address = f"unix:{home}/socket"
        self.command = [PDCONVD, "--root", home / "root", "--state", home / "state"]
        self.start()

    def start(self):
        self.process = subprocess.Popen([*self.command, "--listen", self.address])
        health = [PDCONV, "health", "--server", self.address]
        while subprocess.run(health, capture_output=True, check=False).returncode != 0:
            assert self.process.poll() is None

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def far_daemon(tmp_path_factory):
    daemon = RestartableDaemon(tmp_path_factory.mktemp("far"))
    yield daemon
    daemon.kill()


def save_weights(path, rows=4):
    weight = np.arange(rows * 1024, dtype=np.float32).reshape(rows, 1024)
    save_file({"fc.weight": weight, "fc.bias": weight[0]}, path)


def tree(path):
    return {file.relative_to(path): file.read_bytes() for file in Path(path).rglob("*")}


def test_paddle_loads_each_checkpoint_of_a_training_loop(pdconv, server):
    import paddle
    import torch

    def network(nn, batch_norm):
        return nn.Sequential(nn.Linear(8, 8), batch_norm(8), nn.ReLU(), nn.Linear(8, 3))

    torch.manual_seed(0)
    model = network(torch.nn, torch.nn.BatchNorm1d)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
    data = torch.utils.data.TensorDataset(torch.randn(64, 8), torch.randint(3, (64,)))
    probe = torch.randn(5, 8)
    client = pdconv.Client(server)

    submitted = []
    for epoch in range(4):
        model.train()
        # The loader forks its workers anew in each epoch, while the client is at work.
        loader = torch.utils.data.DataLoader(
            data, 16, num_workers=1, multiprocessing_context="fork"
        )
        for inputs, labels in loader:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(inputs), labels).backward()
            optimizer.step()
        state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "epoch": epoch}
        torch.save(state, f"{epoch}.pt")
        job = client.submit_in_background(
            f"{epoch}.pt", f"{epoch}.pdparams", transpose="*.weight", upload=epoch % 2 == 1
        )
        submitted.append((job, model.eval()(probe).detach().numpy()))

    twin = network(paddle.nn, paddle.nn.BatchNorm1D)
    twin.eval()
    for job, logits in submitted:
        report = job.result().wait()
        assert twin.set_state_dict(paddle.load(report.output)) == ([], [])
        np.testing.assert_allclose(twin(paddle.to_tensor(probe.numpy())), logits, atol=1e-5)
    assert not np.allclose(submitted[0][1], submitted[-1][1], atol=1e-2)


def test_transfers_resume_after_the_daemon_is_killed(pdconv, far_daemon):
    save_weights("model.safetensors", rows=12_000)
    Path("recipe.yaml").write_text("steps:\n  - transpose: fc.weight\n")
    run_cli("convert", "model.safetensors", "-o", "local.pdparams", "--recipe", "recipe.yaml")
    killed_in = set()

    def kill_midway(progress):
        is_midway = progress.done_bytes > progress.total_bytes / 4
        if progress.phase.endswith("loading") and is_midway and progress.phase not in killed_in:
            killed_in.add(progress.phase)
            far_daemon.kill()
            far_daemon.start()

    report = pdconv.Client(far_daemon.address).convert(
        "model.safetensors",
        "fetched.pdparams",
        recipe="recipe.yaml",
        upload=True,
        download=True,
        on_progress=kill_midway,
    )
    assert killed_in == {"uploading", "downloading"}
    assert Path(report.output).read_bytes() == Path("local.pdparams").read_bytes()


def test_a_folder_of_links_goes_up_and_shards_come_down(pdconv, far_daemon):
    os.mkdir("snapshot")
    save_weights("blob")
    os.symlink("../blob", "snapshot/model.safetensors")
    Path("snapshot/empty.txt").touch()
    flags = ["--keep", "*", "--format", "safetensors", "--max-shard-size", "4096"]
    run_cli("convert", "snapshot", "-o", "local", *flags)
    client = pdconv.Client(far_daemon.address)
    options = {"keep": "*", "format": "safetensors", "max_shard_size": 4096, "upload": True}

    job = client.submit("snapshot", "unused", download=True, **options)
    client.job(job.id, download_to="fetched").wait()
    assert len(tree("fetched")) == 3
    assert tree("fetched") == tree("local")
    with pytest.raises(pdconv.InvalidError, match="never replaced"):
        client.submit("snapshot", "fetched", download=True, overwrite=True, **options)

    listed = json.loads(run_cli("inspect", "snapshot", "--json").stdout)["tensors"]
    tensors = client.inspect("snapshot", upload=True)
    assert [(t.name, list(t.shape)) for t in tensors] == [(t["name"], t["shape"]) for t in listed]


@pytest.mark.parametrize("kind", ["pdmodel", "pir"])
def test_a_combined_file_is_uploaded_with_its_program(pdconv, far_daemon, kind):
    source = ROOT / "tests/data/formats/layer" / kind / "model.pdiparams"
    listed = json.loads(run_cli("inspect", source, "--json").stdout)["tensors"]
    tensors = pdconv.Client(far_daemon.address).inspect(source, upload=True)
    assert [tensor.name for tensor in tensors] == [tensor["name"] for tensor in listed]


def test_a_download_replaces_no_input(pdconv, far_daemon):
    os.mkdir("model")
    save_weights("model/shard.safetensors")
    shards = dict.fromkeys(["fc.weight", "fc.bias"], "shard.safetensors")
    Path("model/model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    save_weights("target")
    Path("recipe.yaml").write_text("steps: [use: used.yaml]")
    Path("used.yaml").write_text("steps: [keep: '*']")
    client = pdconv.Client(far_daemon.address)
    both_ways = {"format": "pdparams", "upload": True, "download": True, "overwrite": True}
    for source, output, options in [
        ("model", "model/shard.safetensors", {}),
        ("model/model.safetensors.index.json", "model/shard.safetensors", {"keep": "*"}),
        ("model", "target", {"like": "target"}),
        ("model", "target", {"name_map": "target"}),
        ("model", "target", {"layers": "target"}),
        ("model", "recipe.yaml", {"recipe": "recipe.yaml"}),
        ("model", "used.yaml", {"recipe": "recipe.yaml"}),
    ]:
        with pytest.raises(pdconv.InvalidError, match="is the input"):
            client.submit(source, output, **options, **both_ways)

    job = client.submit("model", "unused", recipe="recipe.yaml", **both_ways)
    for output in ("recipe.yaml", "used.yaml"):
        with pytest.raises(pdconv.InvalidError, match="is the input"):
            client.job(job.id, download_to=output, overwrite=True).wait()

    for source in ("model/model.safetensors.index.json", "model/shard.safetensors", "model"):
        job = client.submit(source, "unused", keep="*", **both_ways)
        with pytest.raises(pdconv.InvalidError, match="is the input"):
            client.job(job.id, download_to="model/shard.safetensors", overwrite=True).wait()


def test_the_files_that_a_recipe_uses_travel(pdconv, far_daemon):
    save_weights("model.safetensors")
    os.mkdir("parts")
    Path("mine").write_text("steps:\n  - use: parts/outer.yaml  # use: absent.yaml\n")
    Path("parts/outer.yaml").write_text("steps: [{use: 'inner.yaml'}, use: identity]")
    Path("parts/inner.yaml").write_text("steps: [transpose: fc.weight]")
    report = pdconv.Client(far_daemon.address).convert(
        "model.safetensors", "out.pdparams", recipe="mine", upload=True, download=True
    )
    assert report.transposed_count == 1


def test_a_background_submission_waits_for_a_daemon_that_is_away(pdconv, far_daemon):
    save_weights("model.safetensors")
    client = pdconv.Client(far_daemon.address)
    client.inspect("model.safetensors", upload=True)
    far_daemon.kill()
    job = client.submit_in_background(
        "model.safetensors", "out.pdparams", keep="*", upload=True, download=True
    )
    assert not job.done()
    far_daemon.start()
    assert job.result().wait().tensor_count == 2


def test_errors_are_exceptions_with_the_command_lines_message(pdconv, server, caplog):
    save_weights("model.safetensors")
    client = pdconv.Client(server)
    with pytest.raises(pdconv.InvalidError) as undecided:
        client.convert("model.safetensors", "out.pdparams")
    printed = run_cli("convert", "model.safetensors", "-o", "out.pdparams", code=3).stderr
    assert printed == f"pdconv: {undecided.value}\n"

    with pytest.raises(pdconv.UsageError, match="format"):
        client.submit("model.safetensors", "out.unknown")
    with pytest.raises(TypeError, match="transposed"):
        client.submit("model.safetensors", "out.pdparams", transposed="*")
    with pytest.raises(pdconv.InvalidError):
        client.job("no-such-job").wait()
    with pytest.raises(pdconv.DaemonAwayError):
        pdconv.Client(server + ".absent").inspect("model.safetensors")

    outside = client.submit_in_background("model.safetensors", "../out.pdparams")
    logged = threading.Event()
    outside.add_done_callback(lambda _: logged.set())
    assert logged.wait(30)
    assert isinstance(outside.exception(), pdconv.DeniedError)
    assert "could not submit 'model.safetensors'" in caplog.text


def test_a_job_can_time_out_and_be_cancelled(pdconv, server):
    import torch

    torch.save({"huge": torch.ones(1).expand(1 << 31)}, "huge.pt")
    job = pdconv.Client(server).submit("huge.pt", "huge.safetensors")
    with pytest.raises(TimeoutError):
        job.wait(timeout=0.02)
    assert job.cancel()
    assert job.state() == "cancelled"
    with pytest.raises(pdconv.CancelledError):
        job.wait(timeout=0)
    assert os.listdir() == ["huge.pt"]


def test_the_token_comes_from_an_argument_or_the_environment(pdconv, tmp_path, monkeypatch):
    save_weights("model.safetensors")
    Path("token").write_text("\ufeffcorrect-horse-battery-staple\r\n")
    with running_daemon(tmp_path, flags=("--token-file", "token")) as daemon:
        with pytest.raises(pdconv.DeniedError):
            pdconv.Client(daemon.address, token="wrong").inspect("model.safetensors")
        monkeypatch.setenv("PDCONV_TOKEN_FILE", "token")
        assert len(pdconv.Client(daemon.address).inspect("model.safetensors")) == 2
