"""Times SmolLM2-135M on Ferrule, onnxruntime-genai and llama.cpp, at equal threads and bits."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
from importlib import import_module, metadata
from pathlib import Path
from statistics import median

from bench import machine
from bench.arguments import parse, positive, require_built
from bench.compare import speed_ratio
from bench.generation.engines import Engine, Genai, LlamaCpp
from bench.generation.gguf_files import FORMATS, gguf_path
from bench.generation.measures import Seconds, perplexity, prose, time_in_turns
from bench.language_models import export_path

OWN = "ferrule"
PROMPT_TOKENS = 256
LONG_CONTEXT = 2000
LONG_ROUNDS = 3
# Engines that agree with one another on this much text run the same model.
CHECKED_TOKENS = 48
MOST_PERPLEXITY_RATIO = 1.3


def load_engines(precision: str, threads: int) -> dict[str, Engine]:
    folder = export_path(f"smollm2-genai-{precision}")
    return {
        OWN: Genai(import_module("ferrule.genai"), folder, threads),
        "onnxruntime-genai": Genai(import_module("onnxruntime_genai"), folder, threads),
        "llama.cpp": LlamaCpp(gguf_path(precision), threads),
    }


def report_speed(title: str, seconds: Seconds) -> None:
    rates = ", ".join(f"{name} {1 / median(times):.1f}" for name, times in seconds.items())
    ratio = min(speed_ratio(seconds[OWN], seconds[name]) for name in seconds if name != OWN)
    print(f"  {title}, tokens/s: {rates}. Against the faster peer: {ratio:.2f}", flush=True)


def bytes_per_token() -> int:
    """Of the float32 export, whose values are bfloat16's and so are held in half the room.

    The embeddings are the output layer, so every weight is read once.
    """
    return gguf_path("fp32").stat().st_size // 2


def report_bandwidth(decoding: Seconds, build: Path, threads: int) -> None:
    peak = json.loads(subprocess.check_output([build / "bin/memory_peak", str(threads)]))["gb_s"]
    used = bytes_per_token() / median(decoding[OWN]) / 1e9
    print(
        f"  Decoding reads {used:.1f} GB/s: {used / peak:.0%} of the {peak:.1f} that memory gives"
    )


def measure(precision: str, arguments: argparse.Namespace) -> None:
    print(precision, flush=True)
    engines = load_engines(precision, arguments.threads)
    checks = {name: perplexity(engine, prose(CHECKED_TOKENS)) for name, engine in engines.items()}
    if not max(checks.values()) < MOST_PERPLEXITY_RATIO * min(checks.values()):
        raise SystemExit(f"the engines do not compute the same thing: perplexities are {checks}")

    reading, decoding = time_in_turns(engines, prose(PROMPT_TOKENS), arguments.rounds)
    report_speed(f"Prompt of {PROMPT_TOKENS}", reading)
    report_speed("Decoding", decoding)
    if precision == "fp32":
        report_bandwidth(decoding, arguments.build, arguments.threads)
    else:
        _, late = time_in_turns(engines, prose(LONG_CONTEXT), min(arguments.rounds, LONG_ROUNDS))
        report_speed(f"Decoding after {LONG_CONTEXT}", late)

    if precision == "fp32":
        engines = {OWN: engines[OWN]}
    else:
        engines[f"{OWN} with weights={precision}"] = Genai(
            import_module("ferrule.genai"),
            export_path("smollm2-optimum"),
            arguments.threads,
            weights=precision,
        )
    tokens = prose(arguments.perplexity_tokens)
    scores = ", ".join(f"{name} {perplexity(one, tokens):.3f}" for name, one in engines.items())
    print(f"  Perplexity over {len(tokens)} tokens: {scores}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m bench.generation",
        description=__doc__,
        epilog='Example: make bench SUITE=generation ARGS="int4 --rounds 3"',
    )
    parser.add_argument("--perplexity-tokens", type=positive, default=1024, help="default: 1024")
    arguments = parse(parser, FORMATS)
    require_built(parser, arguments.build, "bin/memory_peak")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    peers = ("onnxruntime-genai", "llama-cpp-python")
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in peers)
    print(f"{machine.describe_hardware()}. {versions}.")
    print(f"Threads: {arguments.threads}, paired rounds: {arguments.rounds} (medians).\n")
    for precision in arguments.workloads:
        measure(precision, arguments)


if __name__ == "__main__":
    main()
