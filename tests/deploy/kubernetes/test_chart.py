"""These tests run the chart's daemon and probes as ordinary processes."""

import http.client
import shutil

import pytest
import yaml
from tools import OTHER_VALUES, make_certificate, render, run

from kubelet import Pod, wait_until
from programs import PDCONV, ROOT

HOST = "pdconv.default.svc"
TINY = ROOT / "tests" / "data" / "torch" / "tiny.pt"
MAPPING = ["--transpose=*", "--keep=*embed*"]


@pytest.fixture
def volumes(tmp_path):
    names = ["state", "socket", "tls", "token", "client-ca", "root-0", "root-1"]
    folders = {name: tmp_path / name for name in names}
    for folder in folders.values():
        folder.mkdir()
    make_certificate(folders["tls"], "tls", f"DNS:{HOST}")
    make_certificate(folders["client-ca"], "ca", "DNS:caller")
    (folders["token"] / "token").write_text("open sesame\n")
    return folders


def daemon_pod(volumes, *flags):
    documents = yaml.safe_load_all(render(*flags).stdout)
    return Pod(next(d for d in documents if d["kind"] == "StatefulSet"), volumes)


def started(pod):
    daemon = pod.containers["pdconvd"]
    wait_until(lambda: daemon.process.poll() is not None or daemon.passes("startupProbe"))
    assert daemon.passes("readinessProbe")
    assert daemon.passes("livenessProbe")
    return daemon


def convert_over_tls(volumes, port, source, output, *credentials):
    server = [f"--server=127.0.0.1:{port}", f"--tls-server-name={HOST}"]
    server.append(f"--tls-ca={volumes['tls'] / 'tls.crt'}")
    command = [PDCONV, "convert", source, "-o", output, *MAPPING, *server, *credentials]
    return run(*command, check=False).returncode


def test_defaults_serve_callers_with_the_token_and_survive_an_eviction(volumes):
    source = shutil.copy(TINY, volumes["root-0"])
    output = volumes["root-0"] / "tiny.pdparams"
    token = f"--token-file={volumes['token'] / 'token'}"
    with daemon_pod(volumes) as pod:
        daemon = started(pod)
        assert convert_over_tls(volumes, daemon.ports[7443], source, output) == 5
        assert convert_over_tls(volumes, daemon.ports[7443], source, output, token) == 0
        assert output.exists()

        metrics = http.client.HTTPConnection("127.0.0.1", daemon.ports[9464])
        metrics.request("GET", "/metrics")
        assert f"pdconv_memory_limit_bytes {1 << 30}\n" in metrics.getresponse().read().decode()

        pod.evict()
        assert daemon.process.returncode == 0
        assert not daemon.passes("readinessProbe")
    with daemon_pod(volumes) as pod:
        assert "succeeded" in started(pod).exec("pdconv", "jobs", "list").stdout


def test_client_certificates_and_a_read_only_root(volumes):
    source = shutil.copy(TINY, volumes["root-1"])
    caller = volumes["client-ca"]
    certificate = [f"--tls-cert={caller / 'ca.crt'}", f"--tls-key={caller / 'ca.key'}"]
    allowed, refused = (volumes[root] / "tiny.pdparams" for root in ("root-0", "root-1"))
    with daemon_pod(volumes, "-f", OTHER_VALUES) as pod:
        port = started(pod).ports[8443]
        assert convert_over_tls(volumes, port, source, allowed) != 0
        assert convert_over_tls(volumes, port, source, allowed, *certificate) == 0
        assert convert_over_tls(volumes, port, source, refused, *certificate) == 5
    assert allowed.exists()


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("tokenSecret=", "set tokenSecret or clientCaSecret"),
        ("tlsSecret=", "tlsSecret"),
        ("memoryMiB=32", "memoryMiB"),
        ("memory=2GiB", "memory"),
        ("extraArgs={--memory=8GiB}", "set memoryMiB instead"),
    ],
)
def test_bad_values_are_refused(setting, complaint):
    done = render(f"--set={setting}", check=False)
    assert done.returncode != 0
    assert complaint in done.stderr
