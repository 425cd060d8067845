"""A tiny seeded Whisper: what it hears in NumPy, and its graphs as the exporters lay them out."""

import dataclasses
import json

import numpy as np
import tokenizers
from onnx import TensorProto
from speaking import LETTERS, log_softmax
from tiny_models import softmax
from tiny_translator import PARTS, Half, TinyTranslator

NAMES = ["endoftext", "startoftranscript", "en", "de", "ja", "translate", "transcribe"]
NAMES += ["startoflm", "startofprev", "nospeech", "notimestamps"]
TOKEN = {name: len(LETTERS) + index for index, name in enumerate(NAMES)}
END, FIRST_TIME = TOKEN["endoftext"], TOKEN["notimestamps"] + 1
SUPPRESSED = [7, *range(END + 1, FIRST_TIME)]
ALIGNMENT_HEADS = [[0, 3], [1, 0], [1, 2]]
BANDS, TICKS = 16, 150


def mel_features(samples, bands=BANDS, frames=2 * TICKS):
    padded = np.pad(np.pad(samples, (0, 160 * frames - len(samples))), 200, "reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, 400)[::160][:frames]
    power = np.abs(np.fft.rfft(windows * np.hanning(401)[:400])) ** 2
    mels = np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), bands + 2)
    corners = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
    filters = [
        np.interp(np.arange(201) * 40, three, [0, 2 / (three[2] - three[0]), 0])
        for three in np.lib.stride_tricks.sliding_window_view(corners, 3)
    ]
    decades = np.log10(np.maximum(filters @ power.T, 1e-10))
    return (np.maximum(decades, decades.max() - 8) + 4) / 4


def babble(seconds, seed=0, rate=16000):
    """Tones that change and fade as syllables do, and are never silent for long."""
    time = np.arange(int(seconds * rate)) / rate
    pitch = np.random.default_rng(seed).uniform(200, 3000, int(seconds * 5) + 1)
    tones = np.sin(2 * np.pi * pitch[(time * 5).astype(int)] * time)
    return (0.5 * tones * np.sin(np.pi * time * 5) ** 2).astype(np.float32)


def allowed(scores, new):
    """Whisper's rules for the token that follows the `new` ones."""
    scores = scores.copy()
    scores[SUPPRESSED] = -np.inf
    times = [token for token in new if token >= FIRST_TIME]
    is_closed = len(times) % 2 == 0
    if not new:
        scores[:FIRST_TIME] = scores[FIRST_TIME + 51 :] = -np.inf
    elif new[-1] >= FIRST_TIME and not is_closed:
        scores[FIRST_TIME:] = -np.inf
    else:
        scores[FIRST_TIME : times[-1] + (not is_closed)] = -np.inf
        if is_closed:
            scores[:END] = -np.inf
    if np.logaddexp.reduce(scores[FIRST_TIME:]) > scores[:FIRST_TIME].max():
        scores[:FIRST_TIME] = -np.inf
    return scores


def warp(costs):
    """The first column of the cheapest path in each row."""
    totals = np.full(np.add(costs.shape, 1), np.inf)
    totals[0, 0] = 0
    for row, column in np.ndindex(costs.shape):
        before = min(totals[row, column], totals[row, column + 1], totals[row + 1, column])
        totals[row + 1, column + 1] = before + costs[row, column]
    place, firsts = costs.shape, {}
    while min(place) > 0:
        row, column = place
        firsts[row - 1] = column - 1
        place = min([(row, column - 1), (row - 1, column), (row - 1, column - 1)], key=totals.item)
    return [firsts[row] for row in range(len(costs))]


@dataclasses.dataclass(frozen=True)
class TinyWhisper(TinyTranslator):
    vocabulary: int = FIRST_TIME + TICKS + 1
    context: int = 32
    end_token: int = END
    start_token: int = TOKEN["startoftranscript"]
    seed: int = 3
    ticks: int = TICKS  # Only the graphs heed it.

    type = "whisper"
    styles = ("pair", "merged", "genai")

    def outer_shapes(self):
        return super().outer_shapes() | {"frames": (2 * BANDS, self.width)}

    @property
    def logit_bias(self):
        """Many timestamps are together likelier than any letter, unless each is made unlikely."""
        return np.where(np.arange(self.vocabulary) >= FIRST_TIME, -4.5, 0.0)

    def decode(self, samples, tokens):
        """The logits after each token, and the attention to the samples by layer and head."""
        w = self.weights
        source = np.tanh(mel_features(samples).T.reshape(TICKS, -1) @ w["frames"])
        x = w["embedding"][tokens] + w["position_embedding"][: len(tokens)].astype(float)
        attention = []
        for layer, kind in ((n, kind) for n in range(self.layers) for kind in ("own", "cross")):
            seen = source if kind == "cross" else x
            query, key, value, out = (w[f"decoder.{kind}.{part}.{layer}"] for part in PARTS)
            q, k, v = (
                y.reshape(len(y), self.heads, -1).swapaxes(0, 1)
                for y in (x @ query, seen @ key, seen @ value)
            )
            scores = q @ k.swapaxes(1, 2) / self.head_size**0.5
            weights = softmax(
                scores if kind == "cross" else np.where(np.tri(len(x)), scores, -np.inf)
            )
            attention += [weights] if kind == "cross" else []
            x = np.tanh(x + (weights @ v).swapaxes(0, 1).reshape(x.shape) @ out)
        return x @ w["embedding"].T + self.logit_bias, np.array(attention)

    def language_of(self, samples):
        logits = self.decode(samples, [self.start_token])[0][-1]
        return max(["en", "de", "ja"], key=lambda code: logits[TOKEN[code]])

    def hear(self, samples, prompt):
        """The tokens of a greedy search in one window, and their mean log-probability."""
        new, total = [], 0
        while len(prompt + new) < self.context:
            scores = log_softmax(allowed(self.decode(samples, prompt + new)[0][-1], new))
            total += scores.max()
            if scores.argmax() == END:
                break
            new.append(int(scores.argmax()))
        return new, total / (len(new) + 1)

    def token_ends(self, samples, prompt, new):
        attention = self.decode(samples, prompt + new)[1][tuple(np.transpose(ALIGNMENT_HEADS))]
        weights = attention[:, len(prompt) :, : len(samples) // 320]
        weights = (weights - weights.mean(1, keepdims=True)) / weights.std(1, keepdims=True)
        padded = np.pad(weights, [(0, 0), (0, 0), (3, 3)], "reflect")
        smooth = np.median(np.lib.stride_tricks.sliding_window_view(padded, 7, 2), -1)
        return warp(-smooth.mean(0))

    def config(self):
        return {
            "model_type": "whisper",
            "is_encoder_decoder": True,
            "d_model": self.width,
            "decoder_attention_heads": self.heads,
            "decoder_layers": self.layers,
            "max_source_positions": self.ticks,
            "max_target_positions": self.context,
        }

    def genai_config(self, tokens, search):
        config = super().genai_config(tokens, search)
        names = {f"{kind}_names": f"{kind}_cross_%d" for kind in ("key", "value")}
        decoder = config["model"]["decoder"] | {"filename": "decoder.onnx"}
        decoder["inputs"] |= {f"cross_past_{role}": f"past_{name}" for role, name in names.items()}
        outputs = {f"cross_present_{role}": f"present_{name}" for role, name in names.items()}
        encoder = {"filename": "encoder.onnx", "outputs": outputs}
        config["model"] |= {"decoder": decoder, "encoder": encoder}
        return config

    def export(self, style):
        if style == "genai":
            halves = {"encoder": BuiltHalf(self).encoder(), "decoder": BuiltHalf(self).decoder()}
            return {name: half.as_model() for name, half in halves.items()}
        return super().export(style, SpeechHalf)

    def save(self, folder, style="merged", **generation):
        generation = {
            "is_multilingual": True,
            "alignment_heads": ALIGNMENT_HEADS,
            "suppress_tokens": SUPPRESSED,
        } | generation
        folder = super().save(folder, style, generation={} if style == "genai" else generation)
        if style == "genai":
            extra = generation | {"max_source_positions": TICKS}
            (folder / "generation_config.json").write_text(json.dumps(extra))
        letters = {letter: index for index, letter in enumerate(LETTERS)}
        tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(letters, []))
        tokenizer.decoder = tokenizers.decoders.Fuse()
        tokenizer.add_special_tokens([f"<|{name}|>" for name in NAMES])
        tokenizer.save(str(folder / "tokenizer.json"))
        return folder


class SpeechHalf(Half):
    def padding(self, name):
        return None

    def write_logits(self, x):
        logits = self.Add(self.MatMul(x, self.Transpose("embedding")), self.model.logit_bias)
        self.output("logits", logits, ["batch_size", "sequence_length", self.model.vocabulary])

    def states(self, name):
        features = self.input(name, TensorProto.FLOAT, ["batch_size", BANDS, 2 * self.model.ticks])
        frames = self.Reshape(self.Transpose(features, perm=[0, 2, 1]), [0, self.model.ticks, -1])
        return self.Tanh(self.MatMul(frames, "frames"))

    def encoder(self):
        shape = ["batch_size", self.model.ticks, self.model.width]
        self.output("last_hidden_state", self.states("input_features"), shape)
        return self


class BuiltHalf(SpeechHalf):
    """As onnxruntime-genai's builder has it."""

    def encoder(self):
        states = self.states("audio_features")
        self.output("hidden_states", states, ["batch_size", TICKS, self.model.width])
        for layer in range(self.model.layers):
            for part in ("key", "value"):
                cache = self.project(states, f"decoder.cross.{part}.{layer}")
                self.output(f"present_{part}_cross_{layer}", cache, self.cache_shape(TICKS))
        return self

    def decoder(self):
        self.input("input_ids", TensorProto.INT32, ["batch_size", "sequence_length"])
        start = self.size(self.past(0, "key"), 2)
        places = self.cut(
            "position_embedding", 0, start, self.Add(start, self.size("input_ids", 1))
        )
        x = self.Add(self.Gather("embedding", "input_ids"), places)
        fused = {"domain": "com.microsoft", "num_heads": self.model.heads}
        for layer in range(self.model.layers):
            own = [self.MatMul(x, f"decoder.own.{part}.{layer}") for part in PARTS[:3]]
            pasts = [self.past(layer, part) for part in PARTS[1:3]]
            mixed, *presents = self.MultiHeadAttention(
                *own, "", "", "", *pasts, outputs=3, unidirectional=1, **fused
            )
            for part, present in zip(PARTS[1:3], presents, strict=True):
                self.present(layer, part, present)
            x = self.Tanh(self.Add(x, self.MatMul(mixed, f"decoder.own.out.{layer}")))
            source = [
                self.input(f"past_{part}_cross_{layer}", self.real_type, self.cache_shape(TICKS))
                for part in PARTS[1:3]
            ]
            query = self.MatMul(x, f"decoder.cross.query.{layer}")
            mixed = self.MultiHeadAttention(query, *source, **fused)
            x = self.Tanh(self.Add(x, self.MatMul(mixed, f"decoder.cross.out.{layer}")))
        self.write_logits(x)
        return self
