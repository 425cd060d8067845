"""Times whisper-tiny on Ferrule, whisper.cpp and faster-whisper, with equal settings."""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import sysconfig
from collections.abc import Callable
from functools import partial
from importlib import import_module, metadata
from pathlib import Path
from statistics import median

from bench import machine
from bench.arguments import parse
from bench.compare import speed_ratio, time_in_turns
from bench.language_models import export_path
from bench.report import markdown_table
from bench.speech.peer_files import ctranslate2_path, ggml_path
from bench.speech.recordings import Samples, passage, word_error_rate

Engine = Callable[[Samples], str]

OWN = "Ferrule"
SENTENCES = 20
# An engine that does worse has skipped some of the work.
MOST_ERROR_RATE = 0.1

# Whether the weights have 8 bits, and the beams.
WORKLOADS = {
    "float": (False, 1),
    "float-beams": (False, 5),
    "int8": (True, 1),
    "int8-beams": (True, 5),
}


def ferrule(is_int8: bool, beams: int, _threads: int) -> Engine:
    genai = import_module("ferrule.genai")  # It goes by FERRULE_THREADS.
    model = genai.Model(export_path("whisper-optimum"), weights="int8" if is_int8 else None)
    options = {"language": "en", "num_beams": beams, "temperature_step": 0}
    return lambda samples: str(model.transcribe(samples, **options))


def whisper_cpp(is_int8: bool, beams: int, threads: int) -> Engine:
    # Built from source, its module does not find the libraries that lie beside it.
    for name in ("ggml-base", "ggml-cpu", "ggml", "whisper"):
        with contextlib.suppress(OSError):
            ctypes.CDLL(str(Path(sysconfig.get_path("platlib")) / f"lib{name}.so"))
    model = import_module("pywhispercpp.model").Model(
        str(ggml_path("Q8_0" if is_int8 else "F16")),
        params_sampling_strategy=int(beams > 1),
        redirect_whispercpp_logs_to=None,
        n_threads=threads,
        language="en",
        beam_search={"beam_size": beams, "patience": -1.0},
        greedy={"best_of": 1},
        temperature_inc=0.0,
        n_max_text_ctx=0,
        print_progress=False,
    )
    return lambda samples: " ".join(segment.text for segment in model.transcribe(samples))


def faster_whisper(is_int8: bool, beams: int, threads: int) -> Engine:
    model = import_module("faster_whisper").WhisperModel(
        str(ctranslate2_path()),
        device="cpu",
        compute_type="int8" if is_int8 else "float32",
        cpu_threads=threads,
    )
    run = partial(model.transcribe, language="en", temperature=0, condition_on_previous_text=False)
    return lambda samples: "".join(segment.text for segment in run(samples, beam_size=beams)[0])


ENGINES = {OWN: ferrule, "whisper.cpp": whisper_cpp, "faster-whisper": faster_whisper}


def measure(workload: str, samples: Samples, spoken: str, threads: int, rounds: int) -> list[str]:
    engines = {name: load(*WORKLOADS[workload], threads) for name, load in ENGINES.items()}
    errors = {name: word_error_rate(engine(samples), spoken) for name, engine in engines.items()}
    if max(errors.values()) > MOST_ERROR_RATE:
        raise SystemExit(
            f"{workload}: not every engine hears the words: the error rates are {errors}"
        )
    runners = {name: partial(engine, samples) for name, engine in engines.items()}
    seconds = time_in_turns(runners, rounds)
    ratio = min(speed_ratio(seconds[OWN], seconds[name]) for name in engines if name != OWN)
    cells = [f"{median(seconds[name]):.2f} s ({errors[name]:.1%})" for name in engines]
    return [workload, *cells, f"{ratio:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.speech", description=__doc__)
    arguments = parse(parser, WORKLOADS)
    samples, spoken = passage(0, SENTENCES)
    rows = [["Workload", *ENGINES, "vs faster"]]
    for workload in arguments.workloads:
        rows.append(measure(workload, samples, spoken, arguments.threads, arguments.rounds))
    peers = ("pywhispercpp", "faster-whisper", "ctranslate2")
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in peers)
    print(*markdown_table(rows), "", sep="\n")
    print(f"- {len(samples) / 16000:.0f} s of speech. Percentages are word error rates.")
    print(f"- Threads: {arguments.threads}, paired rounds: {arguments.rounds} (medians).")
    print(f"- {machine.describe_hardware()}. {versions}.")


if __name__ == "__main__":
    main()
