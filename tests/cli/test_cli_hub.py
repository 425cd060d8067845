"""hf:OWNER/REPO[/FILE], through the real client and a mock hub on loopback."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
from command import ROOT, as_json, build, echo, error_of, ferrule, put, saved, tensor, write
from onnx import helper

COMMIT = "a" * 40
MODEL = echo(tensor("x")).SerializeToString()


class Handler(BaseHTTPRequestHandler):
    """Serves `server.files` as the repository owner/repo."""

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        files = self.server.files
        if path == "/api/models/owner/repo":
            siblings = [{"rfilename": name} for name in files]
            self.reply(json.dumps({"id": "owner/repo", "siblings": siblings}).encode())
        elif not path.startswith("/owner/repo/resolve/"):
            self.reply(b"", 404, {"X-Error-Code": "RepoNotFound"})
        elif (name := path.split("/", 5)[5]) not in files:
            self.reply(b"", 404, {"X-Error-Code": "EntryNotFound"})
        else:
            if self.command == "GET":
                self.server.fetched.append(name)
            self.reply(files[name])

    do_HEAD = do_GET

    def reply(self, body, status=200, headers=None):
        self.send_response(status)
        usual = {"ETag": hashlib.sha1(body).hexdigest(), "X-Repo-Commit": COMMIT}
        for key, value in {**usual, "Content-Length": len(body), **(headers or {})}.items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.fetched = {}, []
        for name in list(os.environ):
            if name.startswith(("HF_", "HUGGING")) or name.lower().endswith("_proxy"):
                monkeypatch.delenv(name)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        monkeypatch.setenv("FERRULE_PYTHON", sys.executable)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def model_with_external_data():
    """x + 1 + 2, with the 1 in a file for an initializer and the 2 in one for an attribute."""
    two = helper.make_tensor("two", 1, [1], np.float32(2).tobytes(), raw=True)
    nodes = [
        helper.make_node("Constant", [], ["c"], value=two),
        helper.make_node("Sum", ["x", "one", "c"], ["y"]),
    ]
    model = build(nodes, [tensor("x")], [tensor("y")], {"one": np.float32([1])})
    write(
        model,
        save_as_external_data=True,
        all_tensors_to_one_file=False,
        size_threshold=0,
        convert_attribute=True,
    )
    return {f"onnx/{name}": Path(name).read_bytes() for name in ("model.onnx", "one", "two")}


def test_only_the_model_and_its_data_are_fetched_and_then_it_runs_offline(hub, monkeypatch):
    needed = model_with_external_data()
    hub.files = {"onnx/model_int8.onnx": MODEL, "onnx/model_int8.onnx_data": b"0", **needed}
    put("x.json", "[10]")
    put("huggingface_hub.py", "raise SystemExit('imported from the working directory')")

    result = ferrule("run", "hf:owner/repo", "x.json")
    assert result.stdout == b"y: float32 [1]\n  13\n"
    assert b"using hf:owner/repo/onnx/model.onnx" in result.stderr
    assert sorted(hub.fetched) == sorted(needed)

    hub.files = {}
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert saved("hf:owner/repo", "x.json")["y"] == [13]
    assert "HF_HUB_OFFLINE" in error_of("inspect", "hf:owner/repo/onnx/model_int8.onnx")


def test_a_named_model_and_labels_are_fetched_quietly(hub):
    hub.files = {"a b.ONNX": MODEL, "c.onnx": b"", "config.json": b'{"id2label": ["no", "yes"]}'}
    arguments = ["hf:owner/repo/a b.ONNX", "-", "--labels", "hf:owner/repo/config.json", "-q"]
    result = ferrule("run", *arguments, stdin=b"[0, 1]")
    assert (result.stdout, result.stderr) == (b"100.00%  yes\n  0.00%  no\n", b"")


@pytest.mark.parametrize(
    ("name", "files", "cause"),
    [
        (
            "owner/repo",
            ["a.onnx", "b\x1b.onnx"],
            "hf:owner/repo/a.onnx\n  hf:owner/repo/b\\x1b.onnx",
        ),
        ("owner/repo", ["model.safetensors"], "has no .onnx file"),
        (
            "owner/repo/b.onnx",
            ["a.onnx"],
            'no file "b.onnx". Name one of these:\n  hf:owner/repo/a',
        ),
        ("owner/other", [], "does not exist, or is private"),
    ],
)
def test_what_cannot_be_fetched_is_explained(hub, name, files, cause):
    hub.files = dict.fromkeys(files, MODEL)
    assert cause in error_of("inspect", f"hf:{name}")
    assert hub.fetched == []


def test_data_outside_the_repository_is_not_asked_for(hub):
    model = build([], [], [tensor("w")], {"w": np.float32([1])})
    model.graph.initializer[0].external_data.add(key="location", value="../../secret")
    hub.files = {"model.onnx": model.SerializeToString()}
    assert "outside its repository" in error_of("inspect", "hf:owner/repo")
    assert hub.fetched == ["model.onnx"]


@pytest.mark.parametrize("name", ["hf:", "hf:owner", "hf:owner/repo/../x.onnx"])
def test_a_malformed_name_is_wrong_usage(hub, name):
    assert "hf:OWNER/REPO" in error_of("inspect", name, status=2)


def test_a_missing_client_or_interpreter_gets_advice(hub, monkeypatch, tmp_path):
    put("huggingface_hub.py", "raise ModuleNotFoundError('huggingface_hub')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert 'pip install ".[hub]"' in error_of("inspect", "hf:owner/repo")
    monkeypatch.setenv("FERRULE_PYTHON", "absent-python")
    assert '"absent-python" could not be started' in error_of("inspect", "hf:owner/repo")


def test_the_interpreter_is_found_on_the_path(hub, monkeypatch):
    hub.files = {"only.onnx": MODEL}
    monkeypatch.delenv("FERRULE_PYTHON")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    assert as_json("inspect", "hf:owner/repo")["nodes"] == 1


def test_the_module_runs_as_a_script(hub):
    hub.files = {"model.onnx": MODEL}
    script = [sys.executable, ROOT / "python/ferrule/_hub.py", "hf:owner/repo"]
    assert Path(subprocess.check_output(script, text=True).strip()).read_bytes() == MODEL


def test_a_tokenizer_is_fetched_with_its_settings(hub, monkeypatch):
    words = {"type": "WordLevel", "vocab": {"?": 0, "hello": 1, "hello!": 2}, "unk_token": "?"}
    hub.files = {
        "onnx/model.onnx": echo(tensor("input_ids", np.int64)).SerializeToString(),
        "tokenizer.json": json.dumps({"model": words}).encode(),
        "chat_template.jinja": b"{{ messages[0].content }}!",
    }
    assert as_json("tokenize", "hf:owner/repo", "hello", "--chat")["ids"] == [2]
    assert hub.fetched == ["tokenizer.json", "chat_template.jinja"]
    outputs = saved("hf:owner/repo/onnx/model.onnx", "--text", "hello")
    assert outputs["input_ids_out"].tolist() == [[1]]
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert as_json("tokenize", "hf:owner/repo", "hello", "--chat")["ids"] == [2]
