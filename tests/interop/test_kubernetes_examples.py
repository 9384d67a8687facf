"""The commands of deploy/kubernetes, run as Kubernetes would run them."""

import contextlib
import os
import pickle
import re
import shutil
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch

from kubelet import EXAMPLES, Pod, example, fails_job, wait_until
from programs import ROOT, pdconv

TRAIN = example("train-with-sidecar")
SERVE = example("convert-before-serving")


@dataclass
class Checkpoint:
    path: Path
    state: dict

    def check(self, converted):
        arrays = pickle.loads(converted.read_bytes())
        for name, tensor in self.state.items():
            assert np.array_equal(arrays[name], tensor if "embed" in name else tensor.T), name


def save(path, layers, side):
    state = {f"fc{i}.weight": torch.rand(side, side) for i in range(layers)}
    state["embed.weight"] = torch.rand(side, side)
    torch.save(state, path)
    return Checkpoint(path, state)


@pytest.fixture
def small(tmp_path):
    return save(tmp_path / "small.pt", layers=2, side=8)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A checkpoint of 256 MiB, whose conversion takes long enough to be caught halfway."""
    checkpoint = save(tmp_path_factory.mktemp("large") / "large.pt", layers=63, side=1024)
    yield checkpoint
    checkpoint.path.unlink()


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def pause_while_writing(container, folder):
    """Lets the container run a millisecond at a time, until it has begun a file in `folder`."""

    def has_begun():
        container.process.send_signal(signal.SIGCONT)
        time.sleep(0.001)
        container.process.send_signal(signal.SIGSTOP)
        os.waitpid(container.process.pid, os.WUNTRACED)
        return any(p.is_file() and p.stat().st_size for p in folder.glob(".pdconv-*/**/*"))

    wait_until(has_begun, pause=0)


def kill_while_writing(container, folder):
    pause_while_writing(container, folder)
    container.kill()


def training(data, script):
    """The training Pod. The trainer is a shell script, which may call `save CHECKPOINT STEP`."""
    start = 'run=$0; mkdir -p "$run"; save() { cp "$1" "$run/step-$2.pt"; }; '
    return Pod(TRAIN, {"data": data}, {"trainer": ["sh", "-c", start + script]})


def until_exists(path):
    return f"until [ -e {path} ]; do sleep 0.02; done"


def until_sigterm(then):
    return f"trap '{then}; exit 143' TERM; touch $run/started; while :; do sleep 0.02; done"


def wait_for_both(data, checkpoint):
    """Waits until the trainer and the sidecar both handle signals, and the sidecar is idle."""
    wait_until((data / "run" / "started").exists)
    shutil.copy(checkpoint.path, data / "run" / "step-1.pt")
    wait_until(lambda: (data / "paddle").exists() and names(data / "paddle") == ["step-1.pdparams"])


def test_trainer_exits_right_after_its_last_save(data, small, large):
    first = data / "paddle" / "step-1.pdparams"
    script = f"save {small.path} 1; {until_exists(first)}; save {large.path} 2"
    with training(data, script) as pod:
        assert pod.wait() == {"finish": 0}
    small.check(first)
    large.check(data / "paddle" / "step-2.pdparams")
    assert names(data / "paddle") == ["step-1.pdparams", "step-2.pdparams"]


@pytest.mark.parametrize("restarts_in_time", [True, False])
def test_sidecar_is_killed_mid_conversion(data, large, restarts_in_time):
    output = data / "paddle" / "step-1.pdparams"
    with training(data, f"save {large.path} 1; {until_exists(data / 'end')}") as pod:
        kill_while_writing(pod.containers["watch"], output.parent)
        assert not output.exists()
        if restarts_in_time:
            pod.containers["watch"].start()
            wait_until(output.exists)
        (data / "end").touch()
        assert pod.wait() == {"finish": 0}
    large.check(output)
    assert names(output.parent) == [output.name]


def test_eviction_converts_what_the_trainer_saves_on_sigterm(data, small):
    with training(data, until_sigterm(f"save {small.path} 7")) as pod:
        wait_for_both(data, small)
        pod.evict()
        assert pod.containers["watch"].process.returncode == 0
        assert "finish" not in pod.containers
    small.check(data / "paddle" / "step-7.pdparams")


def test_last_save_of_a_failing_trainer_is_converted(data, small):
    script = f"touch $run/started; {until_exists(data / 'end')}; save {small.path} 7; exit 1"
    with training(data, script) as pod:
        wait_for_both(data, small)
        (data / "end").touch()
        assert pod.wait() == {"trainer": 1}
    small.check(data / "paddle" / "step-7.pdparams")


def test_next_pod_makes_up_for_a_final_pass_that_was_killed(data, small, large):
    output = data / "paddle" / "step-7.pdparams"
    with training(data, until_sigterm(f"ln {large.path} $run/step-7.pt")) as pod:
        wait_for_both(data, small)
        pod.stop_containers(time.monotonic())
        pod.containers["watch"].process.terminate()
        kill_while_writing(pod.containers["watch"], output.parent)
    assert not output.exists()
    with training(data, "true") as pod:
        assert pod.wait() == {"finish": 0}
    large.check(output)
    assert names(output.parent) == ["step-1.pdparams", "step-7.pdparams"]


def test_damaged_checkpoint_fails_the_job_but_not_the_others(data, small):
    script = f"head -c 500 {small.path} > $run/step-1.pt; save {small.path} 2"
    with training(data, script) as pod:
        assert fails_job(TRAIN, pod.wait())
    assert names(data / "paddle") == ["step-2.pdparams"]


def serving(data, loaded):
    """The serving Pod. The server copies the weights that it is given, and exits."""
    return Pod(SERVE, {"data": data}, {"server": ["sh", "-c", f'cp "$0" {loaded}']})


def test_servers_start_on_current_weights(data, tmp_path):
    first = save(data / "model.pt", layers=8, side=512)
    with serving(data, tmp_path / "a") as one, serving(data, tmp_path / "b") as other:
        assert one.wait() == other.wait() == {"server": 0}
    first.check(tmp_path / "a")
    first.check(tmp_path / "b")

    output = data / "paddle" / "model.pdparams"
    written = output.stat().st_mtime_ns
    with serving(data, tmp_path / "a") as pod:
        assert pod.wait() == {"server": 0}
    assert output.stat().st_mtime_ns == written

    second = save(data / "model.pt", layers=8, side=512)
    with serving(data, tmp_path / "a") as pod:
        assert pod.wait() == {"server": 0}
    second.check(tmp_path / "a")


def test_server_does_not_start_without_weights(data, tmp_path):
    with serving(data, tmp_path / "loaded") as pod:
        assert pod.wait() == {"convert": 3}
        assert "server" not in pod.containers


@pytest.fixture
def job():
    """The Indexed Job, with shards that suit a test's checkpoint."""
    job = example("convert-in-parts")
    args = job["spec"]["template"]["spec"]["containers"][0]["args"]
    args[args.index("--max-shard-size=2GB")] = "--max-shard-size=9MB"
    return job


def part(job, data, index):
    return Pod(job, {"data": data}, env={"JOB_COMPLETION_INDEX": str(index)})


def run_together(job, data, indexes):
    with contextlib.ExitStack() as stack:
        pods = [stack.enter_context(part(job, data, index)) for index in indexes]
        assert [pod.wait() for pod in pods] == [{"convert": 0}] * len(pods)


def test_indexes_that_run_twice_give_the_folder_of_a_single_run(job, data, large, tmp_path):
    os.link(large.path, data / "model.pt")
    output = data / "paddle" / "model"
    first, second, *middle, last = reversed(range(job["spec"]["completions"]))
    with part(job, data, first) as pod:
        kill_while_writing(pod.containers["convert"], output.parent)
    run_together(job, data, [first, second, second, *middle])
    run_together(job, data, [first])
    assert not output.exists()
    run_together(job, data, [last, last])
    published = output.stat().st_ino
    run_together(job, data, [second])
    assert output.stat().st_ino == published
    assert names(output.parent) == ["model"]

    single = tmp_path / "single"
    flags = ["--format=pdparams", "--max-shard-size=9MB", "--transpose=*", "--keep=*embed*"]
    pdconv("convert", large.path, "-o", single, *flags)
    assert names(output) == names(single)
    assert len(names(single)) == 32 + 1
    for file in single.iterdir():
        assert (output / file.name).read_bytes() == file.read_bytes(), file.name


def test_job_completes_with_fewer_shards_than_parts(job, data):
    checkpoint = save(data / "model.pt", layers=2, side=8)
    run_together(job, data, range(job["spec"]["completions"]))
    checkpoint.check(data / "paddle" / "model" / "model_state.pdparams")
    assert names(data / "paddle") == ["model"]


def test_bad_input_fails_the_job_and_an_interruption_does_not(job, data, large):
    (data / "model.pt").write_text("not a checkpoint")
    with part(job, data, 0) as pod:
        assert fails_job(job, pod.wait())

    (data / "model.pt").unlink()
    os.link(large.path, data / "model.pt")
    with part(job, data, 0) as pod:
        pause_while_writing(pod.containers["convert"], data / "paddle")
        pod.containers["convert"].process.terminate()
        pod.containers["convert"].process.send_signal(signal.SIGCONT)
        codes = pod.wait()
    assert codes == {"convert": 130}
    assert not fails_job(job, codes)


def test_manifests_name_this_version():
    version = pdconv("--version").stdout.split()[1]
    chart = (ROOT / "deploy" / "helm" / "pdconv" / "Chart.yaml").read_text()
    assert re.findall(r"^(?:version|appVersion): (.*)", chart, re.MULTILINE) == [version] * 2
    for manifest in EXAMPLES.iterdir():
        assert re.findall(r" pdconv:(.*)", manifest.read_text()) == [version], manifest
