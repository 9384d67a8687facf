"""Runs etcd, kube-apiserver and kube-controller-manager on loopback.

The cluster has no node, so Pods are created but never run.
"""

import contextlib
import json
import secrets
import subprocess

from tools import TOOLS, make_certificate, run

from kubelet import free_port, wait_until


class Namespace:
    def __init__(self, config, name):
        self.flags = [f"--kubeconfig={config}", f"--namespace={name}"]

    def kubectl(self, *args, **options):
        return run(TOOLS / "kubectl", *self.flags, *args, **options)

    def helm(self, *args):
        return run(TOOLS / "helm", *self.flags, *args)

    def apply(self, manifest, check=True):
        strict = ["--validate=strict", "--warnings-as-errors"]
        return self.kubectl("apply", *strict, "-f", "-", stdin=manifest, check=check)

    def get(self, *what):
        return json.loads(self.kubectl("get", *what, "-o", "json").stdout)

    def wait_for_pods(self, count):
        def pods():
            found = self.get("pods")["items"]
            return len(found) == count and found

        return wait_until(pods, pause=0.5)


def write_kubeconfig(folder, port):
    token = secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "api.crt"}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "config").write_text(json.dumps(config))
    return folder / "config"


@contextlib.contextmanager
def running(folder, program, flags):
    command = [TOOLS / program, *(f"--{name}={value}" for name, value in flags.items())]
    with (folder / f"{program}.log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env={}, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def control_plane(folder):
    """Starts a control plane that logs to `folder`, and yields the path of its kubeconfig."""
    port = free_port()
    store = f"http://127.0.0.1:{free_port()}"
    make_certificate(folder, "api", "IP:127.0.0.1")
    config = write_kubeconfig(folder, port)
    etcd = {
        "listen-client-urls": store,
        "advertise-client-urls": store,
        "listen-peer-urls": "http://127.0.0.1:0",
        "initial-advertise-peer-urls": "http://127.0.0.1:0",
        "initial-cluster": "default=http://127.0.0.1:0",
    }
    api = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "tls-cert-file": "api.crt",
        "tls-private-key-file": "api.key",
        "token-auth-file": "tokens.csv",
        "authorization-mode": "RBAC",
        "service-account-issuer": "https://127.0.0.1",
        "service-account-key-file": "api.key",
        "service-account-signing-key-file": "api.key",
        "service-cluster-ip-range": "10.0.0.0/24",
    }
    controllers = {
        "kubeconfig": config,
        "controllers": "job,deployment,replicaset,statefulset,serviceaccount",
        "secure-port": 0,
        "leader-elect": "false",
    }
    with running(folder, "etcd", etcd), running(folder, "kube-apiserver", api) as server:

        def is_ready():
            assert server.poll() is None, f"kube-apiserver stopped; its log is in {folder}"
            ready = Namespace(config, "default").kubectl("get", "--raw=/readyz", check=False)
            return ready.returncode == 0

        wait_until(is_ready, pause=0.5)
        with running(folder, "kube-controller-manager", controllers):
            yield config
