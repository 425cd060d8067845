"""Tiny seeded language models: their logits in NumPy, and folders of them as exporters write them.

model = TinyLlama()
folder = model.save(tmp_path, "genai")
expected = model.logits([5, 6, 7])[-1]
"""

import dataclasses
import functools
import json
from pathlib import Path

import numpy as np
import onnx
from tiny_exports import EPSILON, export


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


@dataclasses.dataclass(frozen=True)
class TinyModel:
    vocabulary: int = 96
    width: int = 64
    layers: int = 2
    heads: int = 4
    cache_heads: int = 4
    context: int = 300
    end_token: int = 2
    seed: int = 0
    window: int = 0  # If set, a token sees only this many, itself included.
    slope: float = 0  # As in ALiBi: a score falls by this much with each position of distance.

    @property
    def head_size(self):
        return self.width // self.heads

    @functools.cached_property
    def weights(self):
        """Float32 arrays by name. A layer's names end in its number."""
        random = np.random.default_rng(self.seed)

        def draw(name, shape):
            if name.endswith("gain"):
                return 1 + 0.1 * random.standard_normal(shape)
            spread = 0.1 if len(shape) == 1 else 0.3 if "embedding" in name else shape[0] ** -0.5
            return 2 * spread * random.standard_normal(shape)

        weights = {name: draw(name, shape) for name, shape in self.outer_shapes().items()}
        for layer in range(self.layers):
            for name, shape in self.layer_shapes().items():
                weights[f"{name}.{layer}"] = draw(name, shape)
        return {name: array.astype(np.float32) for name, array in weights.items()}

    def logits(self, tokens):
        """Those after each of the tokens, in float64, with no cache."""
        weights = {name: array.astype(np.float64) for name, array in self.weights.items()}
        return self.forward(weights, np.asarray(tokens)) @ weights["embedding"].T

    def greedy(self, prompt, count):
        """The next `count` tokens, end tokens or not."""
        tokens = list(prompt)
        for _ in range(count):
            tokens.append(int(self.logits(tokens)[-1].argmax()))
        return tokens[len(prompt) :]

    def attend(self, query, key, value):
        """From and to [tokens, heads * size]."""
        count = len(query)
        query, key, value = (x.reshape(count, -1, self.head_size) for x in (query, key, value))
        distance = np.arange(count)[:, None] - np.arange(count)
        visible = (distance >= 0) & (distance < (self.window or count))
        results = []
        for head in range(self.heads):
            shared = head * self.cache_heads // self.heads
            scores = query[:, head] @ key[:, shared].T / np.sqrt(self.head_size)
            scores = np.where(visible, scores - self.slope * distance, -np.inf)
            results.append(softmax(scores) @ value[:, shared])
        return np.concatenate(results, -1)

    def export(self, style, **quirks):
        return export(self, style, **quirks)

    def save(self, folder, style="optimum", *, subfolder="", suffix="", generation=None, **quirks):
        """Writes a folder and returns it. The styles and quirks are those of tiny_exports.py.

        `generation` goes into generation_config.json, or into genai_config.json's "search".
        """
        folder = Path(folder)
        (folder / subfolder).mkdir(parents=True, exist_ok=True)
        for stem, model in self.export(style, **quirks).items():
            onnx.save(model, folder / subfolder / f"{stem}{suffix}.onnx")
        tokens = {"bos_token_id": 1, "eos_token_id": self.end_token}
        if style == "genai":
            files = {"genai_config.json": self.genai_config(tokens, generation or {})}
        else:
            files = {
                "config.json": {**self.config(), "vocab_size": self.vocabulary, **tokens},
                "generation_config.json": {**tokens, **(generation or {})},
            }
        for name, contents in files.items():
            (folder / name).write_text(json.dumps(contents, indent=2))
        return folder

    def genai_config(self, tokens, search):
        decoder = {
            "filename": "model.onnx",
            "session_options": {"log_id": "onnxruntime-genai", "provider_options": []},
            "head_size": self.head_size,
            "hidden_size": self.width,
            "num_attention_heads": self.heads,
            "num_key_value_heads": self.cache_heads,
            "num_hidden_layers": self.layers,
            "inputs": {
                "input_ids": "input_ids",
                "attention_mask": "attention_mask",
                "past_key_names": "past_key_values.%d.key",
                "past_value_names": "past_key_values.%d.value",
            },
            "outputs": {
                "logits": "logits",
                "present_key_names": "present.%d.key",
                "present_value_names": "present.%d.value",
            },
        }
        sizes = {"context_length": self.context, "vocab_size": self.vocabulary}
        model = {"type": self.type, "pad_token_id": self.end_token, **tokens, **sizes}
        return {
            "model": {**model, "decoder": decoder},
            "search": {"do_sample": False, "max_length": self.context, **search},
        }


@dataclasses.dataclass(frozen=True)
class TinyGpt2(TinyModel):
    type = "gpt2"
    styles = ("optimum", "older", "pair", "merged")

    def config(self):
        sizes = {"n_embd": self.width, "n_head": self.heads, "n_layer": self.layers}
        return {"model_type": self.type, "n_positions": self.context, **sizes}

    def outer_shapes(self):
        return {
            "embedding": (self.vocabulary, self.width),
            "position_embedding": (self.context, self.width),
            "final_gain": (self.width,),
            "final_shift": (self.width,),
        }

    def layer_shapes(self):
        width = self.width
        shapes = {}
        for norm in ("first", "second"):
            shapes |= {f"{norm}_gain": (width,), f"{norm}_shift": (width,)}
        products = {"qkv": (1, 3), "out": (1, 1), "up": (1, 2), "down": (2, 1)}
        for name, (rows, columns) in products.items():
            shapes |= {name: (rows * width, columns * width), f"{name}_bias": (columns * width,)}
        return shapes

    def forward(self, w, tokens):
        def norm(x, name, n=""):
            x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + EPSILON)
            return x * w[f"{name}_gain{n}"] + w[f"{name}_shift{n}"]

        def linear(x, name, n):
            return x @ w[name + n] + w[f"{name}_bias{n}"]

        x = w["embedding"][tokens] + w["position_embedding"][: len(tokens)]
        for n in (f".{layer}" for layer in range(self.layers)):
            parts = np.split(linear(norm(x, "first", n), "qkv", n), 3, -1)
            x = x + linear(self.attend(*parts), "out", n)
            up = linear(norm(x, "second", n), "up", n)
            gelu = up * (1 + np.tanh(np.sqrt(2 / np.pi) * (up + 0.044715 * up**3))) / 2
            x = x + linear(gelu, "down", n)
        return norm(x, "final")


@dataclasses.dataclass(frozen=True)
class TinyLlama(TinyModel):
    cache_heads: int = 2

    type = "llama"
    styles = (*TinyGpt2.styles, "genai")

    def config(self):
        return {
            "model_type": self.type,
            "hidden_size": self.width,
            "num_attention_heads": self.heads,
            "num_key_value_heads": self.cache_heads,
            "num_hidden_layers": self.layers,
            "max_position_embeddings": self.context,
        }

    @property
    def frequencies(self):
        return 10000.0 ** -(np.arange(0, self.head_size, 2) / self.head_size)

    def outer_shapes(self):
        return {"embedding": (self.vocabulary, self.width), "final_gain": (self.width,)}

    def layer_shapes(self):
        width, shared = self.width, self.cache_heads * self.head_size
        return {
            "first_gain": (width,),
            "query": (width, width),
            "key": (width, shared),
            "value": (width, shared),
            "out": (width, width),
            "second_gain": (width,),
            "gate": (width, 2 * width),
            "up": (width, 2 * width),
            "down": (2 * width, width),
        }

    def forward(self, w, tokens):
        def norm(x, gain):
            return x / np.sqrt((x * x).mean(-1, keepdims=True) + EPSILON) * w[gain]

        def turned(x):
            halves = x.reshape(len(x), -1, 2, self.head_size // 2)
            angles = np.arange(len(x))[:, None, None] * self.frequencies
            z = (halves[:, :, 0] + 1j * halves[:, :, 1]) * np.exp(1j * angles)
            return np.stack([z.real, z.imag], 2).reshape(x.shape)

        x = w["embedding"][tokens]
        for n in (f".{layer}" for layer in range(self.layers)):
            y = norm(x, "first_gain" + n)
            query, key, value = (y @ w[name + n] for name in ("query", "key", "value"))
            x = x + self.attend(turned(query), turned(key), value) @ w["out" + n]
            y = norm(x, "second_gain" + n)
            gate = y @ w["gate" + n]
            x = x + (gate / (1 + np.exp(-gate)) * (y @ w["up" + n])) @ w["down" + n]
        return norm(x, "final_gain")


# Each model with each way of exporting it.
EXPORTS = [(model, style) for model in (TinyGpt2(), TinyLlama()) for style in model.styles]
EXPORT_NAMES = [f"{model.type}-{style}" for model, style in EXPORTS]
