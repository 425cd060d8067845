"""Writes the fuzz targets' first inputs into a folder for each: python -m fuzz.seeds FOLDER.

The models are those that the tests of operators and rewrites run, each with its inputs inside it.
"""

import collections
import contextlib
import hashlib
import io
import json
import struct
import sys
import zlib
from pathlib import Path

import ferrule
import numpy as np
import onnx
import pytest
import soundfile
from fuzz import text_seeds
from onnx import helper, numpy_helper

TESTS = Path(__file__).resolve().parents[1]
SOURCES = ["ops", "optimize", "cpu/test_quantized_steps.py", "cpu/test_channels_last.py"]
LARGEST_MODEL = 12_000
MOST_ALIKE = 2
# Between them, these choose each form of JSON value and each file of a folder.
CHOICES = (0, 7, 34, 65, 98, 99)


def save(folder, content):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / hashlib.sha1(content).hexdigest()).write_bytes(content)


class Recorder:
    """A pytest plug-in that keeps a few small models of each kind that is run."""

    def __init__(self, folder):
        self.folder = folder
        self.seen = collections.Counter()
        self.models = {}

    def keep(self, content, feeds):
        arrays = {name: x for name, x in feeds.items() if isinstance(x, np.ndarray | np.generic)}
        if len(content) + sum(x.nbytes for x in arrays.values()) > LARGEST_MODEL:
            return
        model = onnx.load_from_string(content)
        kind = frozenset(
            (node.op_type, len(node.input), *((a.name, a.s) for a in node.attribute))
            for node in model.graph.node
        )
        self.seen[kind] += 1
        if self.seen[kind] in range(1, 4 * MOST_ALIKE, 4):
            model.ir_version = max(model.ir_version, 4)
            for name, array in arrays.items():
                model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
            save(self.folder, model.SerializeToString())

    @pytest.fixture(autouse=True)
    def record_runs(self, monkeypatch):
        create, run = ferrule.InferenceSession.__init__, ferrule.InferenceSession.run

        def recording_create(session, model, *rest, **named):
            self.models[id(session)] = model
            create(session, model, *rest, **named)

        def recording_run(session, names, feeds, *rest):
            if isinstance(model := self.models.pop(id(session), None), bytes):
                with contextlib.suppress(ValueError, TypeError, NotImplementedError):
                    self.keep(model, feeds)
            return run(session, names, feeds, *rest)

        monkeypatch.setattr(ferrule.InferenceSession, "__init__", recording_create)
        monkeypatch.setattr(ferrule.InferenceSession, "run", recording_run)


def saved_by(function, *arrays, **named):
    stream = io.BytesIO()
    function(stream, *arrays, **named)
    return stream.getvalue()


def pictures():
    for order, mark in (("<", b"II"), (">", b"MM")):
        tiff = mark + struct.pack(f"{order}HIHHHIHH", 42, 8, 1, 0x112, 3, 1, 6, 0)
        yield b"\xff\xd8\xff\xe1" + struct.pack(">H", len(tiff) + 8) + b"Exif\0\0" + tiff
        chunk = struct.pack(">I", len(tiff)) + b"eXIf" + tiff
        yield b"\x89PNG\r\n\x1a\n" + chunk + struct.pack(">I", zlib.crc32(chunk[4:]))


def recordings():
    """Each is also joined to itself, as `cat` would."""
    tone = np.sin(np.arange(3000) / 5) / 2
    kinds = [("WAV", codec) for codec in ("PCM_16", "FLOAT", "ULAW", "IMA_ADPCM")]
    kinds += [("RF64", None), ("FLAC", None), ("OGG", "VORBIS"), ("OGG", "OPUS"), ("MP3", None)]
    for container, codec in kinds:
        for samples, rate in ((tone, 8000), (np.stack([tone, -tone], 1)[:1500], 48000)):
            content = saved_by(soundfile.write, samples, rate, codec, format=container)
            yield from (content, content * 2)


def parser_inputs():
    """A list of inputs for each parser of targets/parsers.cpp, in its order."""
    numbers = np.arange(6).reshape(2, 3)
    arrays = [numbers.astype(code) for code in ("?", "i1", "u2", "i8", "f2", "f4", "f8", "c8", "U")]
    typed = [helper.make_tensor("t", kind, [2], [1, 0]) for kind in (1, 6, 7, 9, 11, 13, 22)]
    unusual = [numbers.T, numbers.astype(">f4"), numbers.astype("S"), np.zeros((0, 9), "V2")]
    texts = ["[[1, 2.5], [NaN, -1e3,]] // c", '{"1": 2, "3": [4]}', '["a", "\\u00e9"]', "true"]
    names = ["cat\r\ndog\n", '{"id2label": {"0": "a", "1": ["n", "b"]}}', '["a", 1]']
    return [
        [t.SerializeToString() for t in [*map(numpy_helper.from_array, arrays), *typed]],
        [saved_by(np.save, array) for array in arrays + unusual],
        [saved_by(writer, x=numbers, y=arrays[0]) for writer in (np.savez, np.savez_compressed)],
        [text.encode(encoding) for text in texts for encoding in ("utf-8", "utf-16")],
        [text.encode(encoding) for text in names for encoding in ("utf-8-sig", "utf-32")],
        list(pictures()),
        [b"+12", b"[0.5, 1/255, 1e3]", b"1x128", b"[]"],
        [b"ij,jk->ik", b"ii", b"...i, ...j -> ...ij", b"ab,bc,cd"],
        [b"batch=1|4|32, x=1x8|2x16", b"mask=-1.5e3", b"Add, Mul", b"3", b"True"],
        [json.dumps(file).encode() for file in text_seeds.FOLDER_SETTINGS],
        ["\n".join(lines).encode() for lines in text_seeds.FOLDER_LISTINGS],
    ]


def main():
    folder = Path(sys.argv[1])
    for parser, inputs in enumerate(parser_inputs()):
        for content in inputs:
            for choice in CHOICES:
                save(folder / "parsers", bytes([parser, choice]) + content)
    for content in recordings():
        save(folder / "audio", content)
    for content in text_seeds.tokenizer_inputs():
        save(folder / "tokenizer", content)
    for content in text_seeds.template_inputs():
        save(folder / "chat_template", content)
    tests = [str(TESTS / source) for source in SOURCES]
    return pytest.main(["-q", *tests], plugins=[Recorder(folder / "model")])


if __name__ == "__main__":
    sys.exit(main())
