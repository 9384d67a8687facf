"""Runs a Pod's containers as processes, in Kubernetes' order and with its signals.

Volumes are folders, and ports are free ones on loopback: a container's arguments and environment
are rewritten to match. Nothing else of a container is imitated.
"""

import re
import socket
import subprocess
import time

import yaml

from programs import BUILD, ROOT

EXAMPLES = ROOT / "deploy" / "kubernetes"
# The time that a sidecar is still given to exit when the grace period has already run out.
LEAST_GRACE_SECONDS = 2
PATIENCE_SECONDS = 120


def example(name):
    return yaml.safe_load((EXAMPLES / f"{name}.yaml").read_text())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, pause=0.02):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(pause)
    return result


class Container:
    def __init__(self, spec, volumes, command, env):
        self.spec = spec
        self.mounts = {m["mountPath"]: volumes[m["name"]] for m in spec["volumeMounts"]}
        self.ports = {port["containerPort"]: free_port() for port in spec.get("ports", [])}
        self.env = {"PATH": f"{BUILD / 'bin'}:/usr/bin:/bin"}
        self.env |= {v["name"]: self._localize(v["value"]) for v in spec.get("env", [])} | env
        words = [*(command or spec["command"]), *map(self._localize, spec["args"])]
        self.command = [re.sub(r"\$\((\w+)\)", lambda m: self.env[m[1]], str(w)) for w in words]
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.command, env=self.env)

    def exec(self, *command):
        return subprocess.run(command, env=self.env, capture_output=True, text=True, check=False)

    def passes(self, probe):
        return self.exec(*self.spec[probe]["exec"]["command"]).returncode == 0

    def end(self, deadline):
        try:
            self.process.wait(max(deadline - time.monotonic(), LEAST_GRACE_SECONDS))
        except subprocess.TimeoutExpired:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _localize(self, text):
        text = re.sub(r"0\.0\.0\.0:(\d+)", lambda m: f"127.0.0.1:{self.ports[int(m[1])]}", text)
        return re.sub(r"(?:^|(?<=[=:]))/.*", lambda m: self._host_path(m[0]), text)

    def _host_path(self, path):
        for mount, folder in self.mounts.items():
            if f"{path}/".startswith(f"{mount}/"):
                return f"{folder}{path.removeprefix(mount)}"
        raise AssertionError(f"{path} is on no volume of {self.spec['name']}")


class Pod:
    """Starts the Pod at once. `commands` replace the commands of the user's own containers."""

    def __init__(self, workload, volumes, commands=None, env=None):
        self.spec = workload["spec"]["template"]["spec"]
        self.containers = {}
        self._volumes, self._commands, self._env = volumes, commands or {}, env or {}
        self._waiting = list(self.spec.get("initContainers", []))
        self._sidecars = []
        self._start_next()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for container in self.containers.values():
            container.kill()

    def wait(self):
        """Runs to the end. Returns the exit codes of the containers that decide the outcome."""
        while True:
            codes = {c.spec["name"]: c.process.wait(PATIENCE_SECONDS) for c in self._current}
            if any(codes.values()) or self._initialized:
                self.stop_sidecars(self._deadline())
                return codes
            self._start_next()

    def evict(self):
        deadline = self._deadline()
        self.stop_containers(deadline)
        self.stop_sidecars(deadline)

    def stop_containers(self, deadline):
        for container in self._current:
            container.process.terminate()
        for container in self._current:
            container.end(deadline)

    def stop_sidecars(self, deadline):
        for container in reversed(self._sidecars):
            container.process.terminate()
            container.end(deadline)

    def _deadline(self):
        return time.monotonic() + self.spec.get("terminationGracePeriodSeconds", 30)

    def _start_next(self):
        while self._waiting and self._waiting[0].get("restartPolicy") == "Always":
            self._sidecars.append(self._start(self._waiting.pop(0)))
        self._initialized = not self._waiting
        specs = self.spec["containers"] if self._initialized else [self._waiting.pop(0)]
        self._current = [self._start(spec) for spec in specs]

    def _start(self, spec):
        name = spec["name"]
        self.containers[name] = Container(spec, self._volumes, self._commands.get(name), self._env)
        return self.containers[name]


def fails_job(job, codes):
    """Whether the Job's failure policy gives up on a Pod that ended with these exit codes."""
    rules = job["spec"]["podFailurePolicy"]["rules"]
    matches = [rule["onExitCodes"] for rule in rules if rule["action"] == "FailJob"]
    return any(codes.get(match["containerName"]) in match["values"] for match in matches)
