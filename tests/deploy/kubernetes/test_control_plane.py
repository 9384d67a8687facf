"""A real control plane takes the manifests and the chart, and makes the Pods that we expect."""

import json
import secrets

import pytest
from control_plane import Namespace, control_plane
from tools import CHART, OTHER_VALUES, render

from kubelet import EXAMPLES, wait_until

PODS = {"convert-before-serving": 2, "convert-in-parts": 8, "train-with-sidecar": 1}
INDEX = "batch.kubernetes.io/job-completion-index"


@pytest.fixture(scope="module")
def kubeconfig(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("control-plane")) as config:
        yield config


@pytest.fixture
def namespace(kubeconfig):
    """Makes a namespace that enforces the restricted level, and warns of workloads below it."""
    name = secrets.token_hex(4)
    labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    metadata = {"name": name, "labels": labels}
    namespace = Namespace(kubeconfig, name)
    namespace.apply(json.dumps({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
    wait_until(lambda: namespace.get("serviceaccounts")["items"], pause=0.2)
    return namespace


def text(name):
    return (EXAMPLES / f"{name}.yaml").read_text()


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.iterdir()))
def test_example_is_accepted(namespace, name):
    namespace.apply(text(name))
    namespace.wait_for_pods(PODS[name])


@pytest.mark.parametrize("flags", [[], ["-f", OTHER_VALUES]], ids=["default", "other"])
def test_rendered_chart_is_accepted(namespace, flags):
    namespace.apply(render(*flags).stdout)
    (pod,) = namespace.wait_for_pods(1)
    selector = namespace.get("service", "pdconv")["spec"]["selector"]
    assert selector.items() <= pod["metadata"]["labels"].items()


def test_helm_installs_and_upgrades(namespace):
    namespace.helm("lint", "--strict", CHART)
    namespace.helm("install", "pdconv", CHART)
    namespace.helm("upgrade", "pdconv", CHART, "--set=memoryMiB=4096")
    (daemon,) = namespace.get("statefulset", "pdconv")["spec"]["template"]["spec"]["containers"]
    assert "--memory=4096MiB" in daemon["args"]
    assert daemon["resources"]["limits"] == {"memory": "4224Mi"}


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("parallelism", "paralelism", "unknown field"),
        ("runAsNonRoot: true", "runAsNonRoot: false", "violate PodSecurity"),
    ],
)
def test_faulty_manifest_is_refused(namespace, right, wrong, complaint):
    done = namespace.apply(text("convert-in-parts").replace(right, wrong), check=False)
    assert done.returncode != 0
    assert complaint in done.stderr


def fail_pod(namespace, pod, code):
    """Reports what a kubelet would, had the Pod's container exited with `code`."""
    (container,) = pod["spec"]["containers"]
    ended = {"name": container["name"], "state": {"terminated": {"exitCode": code}}}
    patch = json.dumps({"status": {"phase": "Failed", "containerStatuses": [ended]}})
    namespace.kubectl("patch", "pod", pod["metadata"]["name"], "--subresource=status", "-p", patch)


@pytest.mark.parametrize("name", ["convert-in-parts", "train-with-sidecar"])
def test_job_retries_exit_4_and_gives_up_on_exit_3(namespace, name):
    namespace.apply(text(name))
    pods = namespace.wait_for_pods(PODS[name])
    fail_pod(namespace, pods[0], 4)
    known = {pod["metadata"]["name"] for pod in pods}
    later = namespace.wait_for_pods(len(pods) + 1)
    (retry,) = (pod for pod in later if pod["metadata"]["name"] not in known)
    assert retry["metadata"]["labels"].get(INDEX) == pods[0]["metadata"]["labels"].get(INDEX)

    fail_pod(namespace, retry, 3)
    status = wait_until(lambda: namespace.get("jobs")["items"][0]["status"].get("conditions"), 0.5)
    assert status[0]["reason"] == "PodFailurePolicy"
    assert "exit code 3" in status[0]["message"]
