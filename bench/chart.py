"""The benchmark's results as a bar chart, in SVG."""

from __future__ import annotations

from html import escape

from bench.engines import FERRULE, ONNX_RUNTIME, OPENVINO, PEERS
from bench.report import Report, Result

COLOURS = {FERRULE: "#c8501e", ONNX_RUNTIME: "#7d8b99", OPENVINO: "#b9c2cb"}
WIDTH, LABELS, MARGIN = 680, 170, 60
TOP, BAR, GROUP = 62, 11, 44


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(text)}</text>'


def _bar(x: float, y: float, length: float, engine: str) -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" width="{length:.1f}" height="{BAR - 1}"'
    return f'<rect {place} fill="{COLOURS[engine]}"/>'


def _speeds(result: Result) -> dict[str, float]:
    """Each engine's, where the faster peer's is 1."""
    ratios = result.ratios()
    return {FERRULE: ratios["faster"]} | {peer: ratios["faster"] / ratios[peer] for peer in PEERS}


def to_svg(report: Report) -> str:
    speeds = [_speeds(result) for result in report.results]
    unit = (WIDTH - LABELS - MARGIN) / max(max(group.values()) for group in speeds)
    height = TOP + GROUP * len(speeds)
    title = (
        f"Speed beside the faster peer: float32, batch {report.batch}, "
        f"{report.threads} threads, {report.peak.instruction_set}"
    )
    parts = [f'<rect width="{WIDTH}" height="{height}" fill="white"/>', _text(LABELS, 22, title)]
    for index, engine in enumerate(COLOURS):
        left = LABELS + 130 * index
        parts += [_bar(left, 35, BAR, engine), _text(left + 16, 45, engine)]
    for index, (result, group) in enumerate(zip(report.results, speeds, strict=True)):
        top = TOP + GROUP * index
        parts.append(_text(LABELS - 10, top + 20, result.title, "end"))
        for row, (engine, speed) in enumerate(group.items()):
            parts.append(_bar(LABELS, top + BAR * row, speed * unit, engine))
        end = LABELS + max(group[FERRULE], 1) * unit
        parts.append(_text(end + 6, top + BAR - 1, f"{group[FERRULE]:.2f}"))
    size = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
    font = 'font-family="sans-serif" font-size="12" fill="#222"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>', *parts, "</svg>"])
