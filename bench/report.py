"""The benchmark's results, as Markdown and as JSON."""

from __future__ import annotations

import json
import math
from dataclasses import asdict, dataclass
from statistics import geometric_mean, median

from bench.compare import TOLERANCE, speed_ratio
from bench.engines import FERRULE, ONNX_RUNTIME, PEERS
from bench.machine import Peak


@dataclass(frozen=True)
class Result:
    """One workload. The dictionaries are by engine."""

    title: str
    weights: str
    flops: int
    seconds: dict[str, list[float]]  # For each round.
    errors: dict[str, float]  # Against ONNX Runtime.

    def latency(self, engine: str) -> float:
        return median(self.seconds[engine])

    def ratios(self) -> dict[str, float]:
        """Ferrule's speed over each peer's, and over that of the faster."""
        ratios = {peer: speed_ratio(self.seconds[FERRULE], self.seconds[peer]) for peer in PEERS}
        return ratios | {"faster": min(ratios.values())}

    def share(self, engine: str, peak: Peak) -> float:
        return self.flops / self.latency(engine) / (peak.gflops * 1e9)


@dataclass(frozen=True)
class Report:
    hardware: str
    versions: dict[str, str]
    threads: int
    batch: int
    rounds: int
    peak: Peak
    results: list[Result]

    def mean_ratio(self) -> float:
        return geometric_mean(result.ratios()["faster"] for result in self.results)

    def mismatches(self) -> list[str]:
        return [
            f"{result.title}: {engine} differs from {ONNX_RUNTIME} by {error:.1e} of the largest "
            f"output, and {TOLERANCE:.0e} is allowed"
            for result in self.results
            for engine, error in result.errors.items()
            if error > TOLERANCE
        ]

    def to_json(self) -> str:
        document = asdict(self)
        document.update(mean_ratio=self.mean_ratio(), mismatches=self.mismatches())
        for entry, result in zip(document["results"], self.results, strict=True):
            engines = list(result.seconds)
            entry["errors"] = {k: v if math.isfinite(v) else None for k, v in result.errors.items()}
            entry["median_seconds"] = {engine: result.latency(engine) for engine in engines}
            entry["share_of_peak"] = {engine: result.share(engine, self.peak) for engine in engines}
            entry["ratios"] = result.ratios()
        return json.dumps(document, indent=2)

    def to_markdown(self) -> str:
        header = ["Workload", "GFLOP", FERRULE, *PEERS]
        header += [*(f"vs {peer}" for peer in PEERS), "vs faster", "Error"]
        versions = ", ".join(f"{engine} {version}" for engine, version in self.versions.items())
        notes = [
            f"Geometric mean against the faster peer: **{self.mean_ratio():.2f}**. "
            "Ratios are of speed: above 1, Ferrule is faster.",
            f"Float32, threads: {self.threads}, batch: {self.batch}, "
            f"paired rounds: {self.rounds} (medians).",
            f"Percentages are of the measured FMA peak, {self.peak.gflops:.0f} GFLOP/s with "
            f"{self.peak.instruction_set}. Convolutions count as if done directly.",
            f"Error is Ferrule's worst difference from {ONNX_RUNTIME}, over the largest output.",
            f"{self.hardware}. {versions}.",
            *(f"{r.title}: weights {r.weights}." for r in self.results if "seeded" in r.weights),
            *(f"**Mismatch.** {mismatch}." for mismatch in self.mismatches()),
        ]
        table = markdown_table([header, *map(self._row, self.results)])
        return "\n".join([*table, "", *(f"- {note}" for note in notes)])

    def _row(self, result: Result) -> list[str]:
        times = [
            f"{result.latency(engine) * 1e3:.2f} ms ({result.share(engine, self.peak):.0%})"
            for engine in (FERRULE, *PEERS)
        ]
        ratios = [f"{ratio:.2f}" for ratio in result.ratios().values()]
        error = f"{result.errors[FERRULE]:.0e}"
        return [result.title, f"{result.flops / 1e9:.2f}", *times, *ratios, error]


def markdown_table(rows: list[list[str]]) -> list[str]:
    """Markdown that also lines up in a terminal: the first column left, the others right."""
    first_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    cells = [[title.ljust(first_width), *map(str.rjust, rest, widths)] for title, *rest in rows]
    cells.insert(1, ["-" * first_width, *(":".rjust(width, "-") for width in widths)])
    return [f"| {' | '.join(row)} |" for row in cells]
