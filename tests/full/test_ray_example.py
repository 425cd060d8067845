"""examples/embed_with_ray.py, on a Ray instance that stays on this machine."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench.models import SENTENCES, model_path, tokenize

EXAMPLE = Path(__file__).parents[2] / "examples/embed_with_ray.py"

# Every Python process of Ray's runs this first. An attempt to go elsewhere is stopped, and noted.
GUARD = """
import sys

def stay_here(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event == "socket.getaddrinfo":
        host = arguments[0]
    else:
        return
    if host not in (None, "localhost", "127.0.0.1", "::1"):
        with open({notes!r}, "a") as notes:
            print(event, host, file=notes)
        raise OSError("this test stays on loopback")

sys.addaudithook(stay_here)
"""


def embeddings_by_onnxruntime(texts):
    """One text at a time, with no padding."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, padded = onnxruntime.InferenceSession(model_path("minilm"), options), tokenize(texts)
    for row, length in enumerate(padded["attention_mask"].sum(axis=1)):
        feeds = {name: array[row : row + 1, :length] for name, array in padded.items()}
        mean = session.run(["last_hidden_state"], feeds)[0][0].mean(axis=0)
        yield mean / np.linalg.norm(mean)


def look_at(example, addresses, workers):
    """Notes where its processes listen, and how many of Ferrule's workers each has."""
    for process in [example, *example.children(recursive=True)]:
        try:
            sockets = process.net_connections("tcp")
            addresses |= {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN}
            names = [file.read_text() for file in Path(f"/proc/{process.pid}/task").glob("*/comm")]
        except (psutil.Error, OSError):
            continue
        workers[process.pid] = max(workers.get(process.pid, 0), names.count("ferrule\n"))


@pytest.mark.parametrize("cpus_per_actor", [1, 2])
def test_it_embeds_every_text_on_the_cpus_that_ray_gives(tmp_path, cpus_per_actor):
    texts = [f"{SENTENCES[row % len(SENTENCES)]} {row}" for row in range(70)] + ["", None]
    expected = list(embeddings_by_onnxruntime([text or "" for text in texts]))
    pq.write_table(
        pa.table({"row": range(len(texts)), "text": texts}), tmp_path / "my texts.parquet"
    )
    notes = tmp_path / "attempts.txt"
    (tmp_path / "sitecustomize.py").write_text(GUARD.format(notes=str(notes)))
    variables = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]]),
        "HF_HUB_OFFLINE": "1",  # The files were fetched above.
        "FERRULE_THREADS": "7",  # What an actor would take, if it did not ask Ray.
    }
    command = [sys.executable, EXAMPLE, "my texts.parquet", "results", "--cpus", "2"]
    command += ["--cpus-per-actor", str(cpus_per_actor)]

    addresses, workers, log = set(), {}, tmp_path / "log.txt"
    with log.open("w") as file:
        example = psutil.Popen(
            command, cwd=tmp_path, env=variables, stdout=file, stderr=subprocess.STDOUT
        )
    try:
        deadline = time.monotonic() + 600
        while example.poll() is None and time.monotonic() < deadline:
            look_at(example, addresses, workers)
            time.sleep(0.5)
        assert example.poll() == 0, log.read_text()
    finally:
        if example.poll() is None:
            example.kill()

    results = pq.read_table(tmp_path / "results").sort_by("row")
    assert results["text"].to_pylist() == texts
    np.testing.assert_allclose(results["embedding"].to_pylist(), expected, atol=1e-5)

    given = set(re.findall(r"CPUs from Ray: (\d+), threads in Ferrule: (\d+)", log.read_text()))
    assert given == {(str(cpus_per_actor),) * 2}
    assert max(workers.values()) == cpus_per_actor - 1
    assert addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert not notes.exists(), notes.read_text()
