"""Embeds a Parquet file of texts with Ray Data, on a Ray instance that only this machine reaches.

    python examples/embed_with_ray.py texts.parquet embeddings/

The folder receives Parquet files with the input's columns and `embedding`, in no particular order.
"""

from __future__ import annotations

import argparse
import os
import site
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

# Ray reads these as it is imported. Despite its name, the second is what makes Ray on Linux bind
# to loopback, and not look for an address that other machines could reach.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

import ferrule
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import ray
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
MOST_TOKENS = 256
ROWS_PER_TASK = 256


class Embedder:
    """One of Ray's actors. It loads the model once, and is called with a batch at a time."""

    def __init__(self, model: bytes, tokenizer: str, column: str) -> None:
        # Ray only counts CPUs: it leaves each actor to keep to the number that it was given.
        cpus = max(int(ray.get_runtime_context().get_assigned_resources()["CPU"]), 1)
        os.environ["TOKENIZERS_PARALLELISM"] = "false"
        options = ferrule.SessionOptions()
        options.environment = ferrule.Environment(threads=cpus)
        print(f"CPUs from Ray: {cpus}, threads in Ferrule: {options.environment.threads}")

        self._session = ferrule.InferenceSession(model, options)
        self._tokenizer = Tokenizer.from_str(tokenizer)
        self._tokenizer.enable_padding()
        self._tokenizer.enable_truncation(MOST_TOKENS)
        self._column = column

    def __call__(self, batch: Any) -> Any:
        texts = [text or "" for text in batch[self._column].to_pylist()]
        rows = self._tokenizer.encode_batch(texts)
        mask = np.array([row.attention_mask for row in rows], np.int64)
        feed = {
            "input_ids": np.array([row.ids for row in rows], np.int64),
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(mask),
        }
        (states,) = self._session.run(["last_hidden_state"], feed)
        sums = (states * mask[:, :, None].astype(np.float32)).sum(axis=1)
        vectors = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        return batch.append_column("embedding", column)


def start_local_ray(home: Path, cpus: int | None) -> None:
    # Even with usage reporting off, Ray asks the clouds' metadata addresses where it is running,
    # unless it finds a cluster's configuration in its home folder. It does the same for TPUs.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    with mock.patch.dict(os.environ, HOME=str(home), PYTHONUSERBASE=site.getuserbase()):
        ray.init("local", num_cpus=cpus, resources={"TPU": 0}, include_dashboard=False)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("texts", type=Path, help="a Parquet file")
    parser.add_argument("folder", type=Path, help="where the results go; it must not exist")
    parser.add_argument("--column", default="text", help="default: text")
    parser.add_argument("--cpus", type=int, help="for Ray as a whole (default: all)")
    parser.add_argument("--cpus-per-actor", type=int, default=1, help="default: 1")
    arguments = parser.parse_args()
    try:
        schema = pq.read_schema(arguments.texts)
    except (OSError, pa.ArrowInvalid) as error:
        parser.error(f"cannot read {arguments.texts}: {error}")
    if arguments.column not in schema.names:
        parser.error(f"there is no column {arguments.column!r}, only {', '.join(schema.names)}")
    if arguments.folder.exists():
        parser.error(f"{arguments.folder} exists already")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    # The model travels as bytes, so the machines of a real cluster need no shared folder.
    model = Path(hf_hub_download(MODEL, "onnx/model.onnx")).read_bytes()
    tokenizer = Path(hf_hub_download(MODEL, "tokenizer.json")).read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as home:
        start_local_ray(Path(home), arguments.cpus)
        try:
            cpus = int(ray.cluster_resources()["CPU"])
            if not 1 <= arguments.cpus_per_actor <= cpus:
                raise SystemExit(f"--cpus-per-actor must be from 1 to {cpus}")
            actors = cpus // arguments.cpus_per_actor
            # The actors hold every CPU. So the file is read before they start, and writing claims
            # none. Ray spills to disk what does not fit in memory.
            texts = ray.data.read_parquet(str(arguments.texts.resolve()))
            texts = texts.repartition(target_num_rows_per_block=ROWS_PER_TASK).materialize()
            texts.map_batches(
                Embedder,
                fn_constructor_args=(model, tokenizer, arguments.column),
                compute=ray.data.ActorPoolStrategy(size=actors),
                num_cpus=arguments.cpus_per_actor,
                batch_size=32,
                batch_format="pyarrow",
            ).write_parquet(str(arguments.folder.resolve()), ray_remote_args={"num_cpus": 0})
        finally:
            ray.shutdown()


if __name__ == "__main__":
    main()
