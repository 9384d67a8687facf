"""What each client sends to a daemon that shares no disk with it, as seen on the wire."""

import contextlib
import json
import os
import select
import shutil
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import pytest
from safetensors.numpy import save_file

from programs import PDCONV, ROOT, running_daemon
from programs import pdconv as run_cli

MIB = 1 << 20
HTTP2_PREFACE_BYTES = 24
SECRET = b"this must stay on the client"

pytestmark = pytest.mark.usefixtures("in_own_folder")


class Frames:
    """Follows one direction of an HTTP/2 connection, to tell messages from pings and the like."""

    def __init__(self, skip=0):
        self._unread = bytearray()
        self._skip = skip

    def has_message(self, data):
        """Takes the next bytes, and returns whether a DATA frame starts in them."""
        self._unread += data
        found = False
        while len(self._unread) >= self._skip + 9:
            del self._unread[: self._skip]
            found |= self._unread[3] == 0
            self._skip = 9 + int.from_bytes(self._unread[:3], "big")
        return found


class Relay:
    """Stands between the clients and a daemon, and records what the clients send."""

    def __init__(self, home, daemon_address):
        self.address = f"unix:{home}/relay"
        self.sent = bytearray()
        # How often a client has sent a message after one of the daemon's.
        self.turns = 0
        self._target = daemon_address.removeprefix("unix:")
        self._listener = socket.create_server(f"{home}/relay", family=socket.AF_UNIX)
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._carry, args=(client,), daemon=True).start()

    def _carry(self, client):
        with client, socket.socket(socket.AF_UNIX) as daemon, contextlib.suppress(OSError):
            daemon.connect(self._target)
            speaker, frames = None, {client: Frames(skip=HTTP2_PREFACE_BYTES), daemon: Frames()}
            while True:
                source = select.select([client, daemon], [], [])[0][0]
                if not (data := source.recv(MIB)):
                    return
                if source is client:
                    self.sent += data
                if frames[source].has_message(data):
                    self.turns += source is client and speaker is daemon
                    speaker = source
                (daemon if source is client else client).sendall(data)


@pytest.fixture
def relay(tmp_path_factory):
    home = tmp_path_factory.mktemp("far")
    with running_daemon(home) as daemon:
        relay = Relay(home, daemon.address)
        yield relay
        relay.close()


class RefusedError(Exception):
    pass


def flags_of(options):
    for name, value in options.items():
        yield "--" + name.replace("_", "-")
        if value is not True:
            yield str(value)


@pytest.fixture(params=["command line", "python"])
def convert(request, pdconv):
    """Converts by one of the clients, with upload and download. A refusal raises RefusedError."""

    def by_command_line(address, source, output, **options):
        command = [PDCONV, "convert", source, "-o", output, "--server", address]
        command += ["--upload", "--download", *flags_of(options)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode in (0, 2, 3), done.stderr
        if done.returncode != 0:
            raise RefusedError(done.stderr)

    def by_python(address, source, output, **options):
        try:
            pdconv.Client(address).convert(source, output, upload=True, download=True, **options)
        except (pdconv.InvalidError, pdconv.UsageError) as error:
            raise RefusedError(str(error)) from error

    return by_python if request.param == "python" else by_command_line


def save_vectors(path, names, size):
    """Saves a vector of `size` bytes under each name."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    generator = np.random.default_rng(0)
    save_file({name: generator.random(size // 4, dtype=np.float32) for name in names}, path)


def save_shards(folder, files, size):
    for index, file in enumerate(files):
        save_vectors(f"{folder}/{file}", [f"t{index}"], size)
    weight_map = {f"t{index}": file for index, file in enumerate(files)}
    Path(folder, "model.safetensors.index.json").write_text(json.dumps({"weight_map": weight_map}))


def contents(path):
    path = Path(path)
    if path.is_file():
        return path.read_bytes()
    return {file.name: file.read_bytes() for file in path.iterdir()}


def check_same_as_local(convert, relay, source, **options):
    run_cli("convert", source, "-o", "local", *flags_of(options))
    convert(relay.address, source, "fetched", **options)
    assert contents("fetched") == contents("local")


@pytest.mark.parametrize("source", ["model", "model/model.safetensors"])
@pytest.mark.parametrize("output_format", ["paddlenlp", "pdparams"])
def test_only_what_the_job_reads_is_sent(convert, relay, source, output_format):
    save_vectors("model/model.safetensors", ["a"], 3 * MIB)
    Path("model/config.json").write_text("{}")
    Path("model/vocab.txt").write_text("the vocabulary")
    for name in ("credentials.json", "notes.txt", "flax_model.msgpack", "logs/run.json"):
        Path("model", name).parent.mkdir(exist_ok=True)
        Path("model", name).write_bytes(SECRET)
    Path("model/pytorch_model.bin").write_bytes(SECRET)
    check_same_as_local(convert, relay, source, format=output_format, recipe="identity")
    assert SECRET not in relay.sent
    assert (b"the vocabulary" in relay.sent) == (output_format == "paddlenlp")
    assert len(relay.sent) < 3.5 * MIB


@pytest.mark.parametrize("target", ["target.pdparams", "shards"])
def test_a_targets_weights_stay_behind(convert, relay, target):
    save_vectors("model.safetensors", ["a", "b", "c", "d"], 2 * MIB)
    flags = ["--format", "safetensors", "--max-shard-size", "2MiB"] if target == "shards" else []
    run_cli("convert", "model.safetensors", "-o", target, *flags)
    check_same_as_local(convert, relay, "model.safetensors", format="pdparams", like=target)
    assert 8 * MIB < len(relay.sent) < 8.6 * MIB


def test_a_target_with_repeating_layers_takes_few_round_trips(convert, relay):
    sizes = {"attention": 60_000, "bias": 800, "down": 90_000, "norm": 3000, "up": 30_000}
    layers = {f"{layer:02}.{name}": size for layer in range(60) for name, size in sizes.items()}
    save_file({name: np.ones(size, np.float32) for name, size in layers.items()}, "model")
    run_cli("convert", "model", "-o", "target.pdparams")
    check_same_as_local(convert, relay, "model", format="pdparams", like="target.pdparams")
    assert relay.turns < 60
    assert len(relay.sent) < 1.1 * os.path.getsize("model")


def test_a_folder_of_many_tensors_takes_few_round_trips(convert, relay):
    save_vectors("model.safetensors", [f"t{index}" for index in range(1500)], 64)
    run_cli("convert", "model.safetensors", "-o", "fluid", "--format", "fluid")
    check_same_as_local(convert, relay, "fluid", format="pdparams")
    assert relay.turns < 40


def test_a_zip_of_many_entries_is_uploaded_rather_than_read_entry_by_entry(convert, relay):
    import torch

    torch.save({f"t{index}": torch.rand(50_000) for index in range(400)}, "model.pt")
    check_same_as_local(convert, relay, "model.pt", format="pdparams")
    # Reading each entry's header, with what is read ahead, would send over half of it twice.
    assert len(relay.sent) < 1.1 * os.path.getsize("model.pt")


def test_many_shards_go_up_together(convert, relay):
    save_shards("model", [f"part{index}.safetensors" for index in range(200)], 64)
    check_same_as_local(convert, relay, "model/model.safetensors.index.json", format="pdparams")
    assert relay.turns < 40


def test_an_index_reaches_below_its_folder_but_not_out_of_it(convert, relay):
    save_shards("model", ["sub folder/one.safetensors", "two.safetensors"], 64)
    index = "model/model.safetensors.index.json"
    check_same_as_local(convert, relay, index, format="pdparams")
    for outside in ("../outside.safetensors", str(Path("outside.safetensors").absolute())):
        save_vectors("outside.safetensors", ["t0"], 64)
        Path(index).write_text(json.dumps({"weight_map": {"t0": outside}}))
        for source in (index, "model"):
            with pytest.raises(RefusedError, match="outside"):
                convert(relay.address, source, "out.pdparams")


def test_a_folder_may_have_very_many_other_entries(convert, relay):
    save_vectors("model/model.safetensors", ["a"], 64)
    for index in range(5000):
        Path(f"model/{index}.log").touch()
    Path(os.fsdecode(b"model/not utf-8 \xff")).touch()
    check_same_as_local(convert, relay, "model", format="pdparams")


@pytest.mark.parametrize(
    "parts",
    [
        ("llama/consolidated.00.pth", "llama/consolidated.01.pth"),
        ("mp_rank_00/model_optim_rng.pt", "mp_rank_01/model_optim_rng.pt"),
    ],
)
def test_one_ranks_part_is_refused_only_beside_another(convert, relay, parts):
    for index, part in enumerate(parts):
        Path(part).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / "tests/data/torch/tiny.pt", part)
        if index == 0:
            convert(relay.address, part, "whole.pdparams", keep="*")
    os.symlink(Path(parts[0]).parent, "link")
    for part in (*parts, f"link/{Path(parts[0]).name}"):
        with pytest.raises(RefusedError, match="one rank's part"):
            convert(relay.address, part, "out.pdparams", keep="*")


def test_the_files_that_a_recipe_uses_travel_from_anywhere(convert, relay):
    save_vectors("model.safetensors", ["a"], 64)
    os.makedirs("recipes/parts")
    last = Path("last step.yaml").absolute()
    Path("recipes/mine.yaml").write_text("steps:\n  - use:\n      ./parts/outer.yaml\n")
    Path("recipes/parts/outer.yaml").write_text("steps: [{use: '../../up.yaml'}, use: identity]")
    Path("up.yaml").write_text(f"steps: [rename: {{a: b}}, use: {last}]")
    last.write_text("steps: [rename: {b: c}]")
    check_same_as_local(
        convert, relay, "model.safetensors", format="pdparams", recipe="recipes/mine.yaml"
    )
    listed = json.loads(run_cli("inspect", "fetched", "--json").stdout)["tensors"]
    assert [tensor["name"] for tensor in listed] == ["c"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtype": "int3"}, "int3"),
        ({"recipe": "nonesuch"}, "nonesuch"),
        ({"recipe": "bad.yaml"}, "bad.yaml"),
        ({"like": "bad.yaml"}, "--like"),
        ({"drop": "absent"}, "absent"),
        ({"output": "bad.yaml", "format": "pdparams"}, "exists"),
        ({"output": "model/config.json", "format": "pdparams", "overwrite": True}, "the input"),
    ],
)
def test_a_fault_is_found_before_the_bulk_is_sent(convert, relay, options, message):
    save_vectors("model/model.safetensors", ["a"], 16 * MIB)
    Path("model/config.json").write_text("{}")
    Path("bad.yaml").write_text("steps: [fly: away]")
    with pytest.raises(RefusedError, match=message):
        convert(relay.address, "model/model.safetensors", **{"output": "out.pdparams", **options})
    assert len(relay.sent) < MIB


@pytest.mark.parametrize(
    ("name", "spelled"),
    [
        ("通用.yaml", r'"\u901A\u7528.yaml"'),
        ("café 😀.yaml", r'"caf\xE9 \U0001F600.yaml"'),
        ("parts/a.yaml", r'"parts\/a.yaml"'),
        ("it's.yaml", "'it''s.yaml'"),
        ("a long name.yaml", "a long\r\n      name.yaml"),
        ("a long name.yaml", '"a long\\\n      \\ name.yaml"'),
    ],
)
def test_a_used_file_travels_however_its_name_is_quoted(convert, relay, name, spelled):
    save_vectors("model.safetensors", ["a"], 64)
    os.mkdir("parts")
    Path(name).write_text("steps: [rename: {a: b}]")
    Path("mine.yaml").write_text(f"steps:\n  - use: {spelled}\n")
    check_same_as_local(convert, relay, "model.safetensors", format="pdparams", recipe="mine.yaml")


def test_an_index_may_escape_the_paths_of_its_shards(convert, relay):
    save_shards("model", ["é 😀/one.safetensors"], 64)
    index = "model/model.safetensors.index.json"
    assert Path(index).read_text().isascii()
    check_same_as_local(convert, relay, index, format="pdparams")


@contextlib.contextmanager
def daemon_that_asks(pdconv, address, response):
    """Serves a mock daemon that gives `response` to an offer. Yields what it is then sent."""
    api, stubs = pdconv.v1.converter_pb2, pdconv.v1.converter_pb2_grpc
    received = []

    class Mock(stubs.ConverterServicer):
        def GetInfo(self, *_):
            return api.Info()

        def StartUpload(self, request, context):
            received.append(request)
            context.abort(grpc.StatusCode.FAILED_PRECONDITION, "the mock has its answer")

        def OfferFiles(self, requests, _):
            next(requests)
            yield response
            if response.HasField("inputs"):
                yield api.OfferResponse(result={})
                return
            if request := next(requests, None):
                received.append(request.answer)
            yield api.OfferResponse(
                failure={"kind": "INVALID", "message": "the mock has its answer"}
            )

    server = grpc.server(ThreadPoolExecutor(2))
    stubs.add_ConverterServicer_to_server(Mock(), server)
    server.add_insecure_port(address)
    server.start()
    try:
        yield received
    finally:
        server.stop(0).wait()


def test_a_client_answers_only_for_what_its_command_offers(convert, pdconv, tmp_path):
    api = pdconv.v1.converter_pb2
    files = ["run/model.pt", "run/config.json", "run/.env", "run/logs/a", "run/.git/config"]
    for name in [*files, "other/secret", "used.yaml", "unused.yaml"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(SECRET)
    Path("recipe.yaml").write_text("steps: [use: used.yaml]  # not-unused.yaml")
    address = f"unix:{tmp_path}/mock"

    def ask(source, kind, path):
        if kind == "UPLOAD":
            wanted = {"path": path.encode(), "upload_path": "x"}
            response = api.OfferResponse(inputs={"inputs": [wanted]})
        else:
            question = {"kind": kind, "path": path.encode(), "length": 4}
            response = api.OfferResponse(questions={"questions": [question]})
        mock = daemon_that_asks(pdconv, address, response)
        with mock as received, pytest.raises(RefusedError) as refusal:
            convert(address, source, "out.pdparams", recipe="recipe.yaml")
        assert ("the mock has its answer" if received else "does not offer") in str(refusal.value)
        return received[0] if received else None

    for source in ("run", "run/model.pt"):
        assert ask(source, "READ", "run/config.json").data == SECRET[:4]
        assert ask(source, "READ", "used.yaml").data == SECRET[:4]
        assert ask(source, "UPLOAD", "run/model.pt").size == len(SECRET)
        assert ask(source, "STATUS", "unused.yaml").file == api.FileInfo(kind="FILE")
        for path in ("unused.yaml", "run/../other/secret", str(tmp_path / "other/secret")):
            assert ask(source, "READ", path) is None
        assert ask(source, "READ", "run/.git/config") is None
        assert ask(source, "UPLOAD", "other/secret") is None
        assert ask(source, "STATUS", "other/secret") is None
        for folder in (".", "other", "run/.git", "run/.."):
            assert ask(source, "LIST", folder) is None
    assert ask("run", "READ", "run/logs/a").data == SECRET[:4]
    assert ask("run/model.pt", "READ", "run/logs/a") is None
    assert ask("run/model.pt", "READ", "run/.env") is None
