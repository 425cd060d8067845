"""A tiny seeded encoder-decoder: its logits in NumPy, and its graphs as Optimum lays them out."""

import dataclasses

import numpy as np
from onnx import TensorProto
from tiny_exports import Graph, merged
from tiny_models import TinyModel, softmax

ATTENTIONS = {"encoder": ("own",), "decoder": ("own", "cross")}
PARTS = ("query", "key", "value", "out")


@dataclasses.dataclass(frozen=True)
class TinyTranslator(TinyModel):
    """`logits` takes the decoder's tokens, and `given` the encoder's."""

    context: int = 40
    source: tuple = ()
    start_token: int = 2

    styles = ("pair", "merged")

    def given(self, source):
        return dataclasses.replace(self, source=tuple(source))

    def config(self):
        return {
            "model_type": "bart",
            "is_encoder_decoder": True,
            "d_model": self.width,
            "decoder_attention_heads": self.heads,
            "max_position_embeddings": self.context,
            "decoder_start_token_id": self.start_token,
        }

    def outer_shapes(self):
        return {
            "embedding": (self.vocabulary, self.width),
            "position_embedding": (self.context, self.width),
        }

    def layer_shapes(self):
        names = [f"{half}.{kind}" for half, kinds in ATTENTIONS.items() for kind in kinds]
        return {f"{name}.{part}": (self.width, self.width) for name in names for part in PARTS}

    def forward(self, w, tokens):
        def half(name, tokens, source=None):
            x = w["embedding"][tokens] + w["position_embedding"][: len(tokens)]
            for layer in range(self.layers):
                for kind in ATTENTIONS[name]:
                    seen = source if kind == "cross" else x
                    query, key, value, out = (w[f"{name}.{kind}.{p}.{layer}"] for p in PARTS)
                    q, k, v = (
                        y.reshape(len(y), self.heads, -1).swapaxes(0, 1)
                        for y in (x @ query, seen @ key, seen @ value)
                    )
                    scores = q @ k.swapaxes(1, 2) / self.head_size**0.5
                    if (name, kind) == ("decoder", "own"):
                        scores = np.where(np.tri(len(x)), scores, -np.inf)
                    x = np.tanh(x + (softmax(scores) @ v).swapaxes(0, 1).reshape(x.shape) @ out)
            return x

        return half("decoder", tokens, half("encoder", np.array(self.source)))

    def export(self, style, half=None):
        half = half or Half
        first = half(self, "first.").decoder(has_past=False)
        later = half(self, "later.").decoder(has_past=True)
        models = {"encoder_model": half(self).encoder().as_model()}
        if style == "pair":
            later.input("input_ids", TensorProto.INT64, ["batch_size", 1])
            models["decoder_with_past_model"] = later.as_model()
            return models | {"decoder_model": first.as_model()}
        # The branch with a past has empty tensors in place of the source's keys and values.
        nothing = later.constant(np.zeros((0, self.heads, 1, self.head_size)))
        later.outputs = {
            name: (later.outputs.get(name, [nothing])[0], shape)
            for name, (_, shape) in first.outputs.items()
        }
        return models | {"decoder_model_merged": merged(first, later)}


class Half(Graph):
    def embed(self, start):
        self.input("input_ids", TensorProto.INT64, ["batch_size", "sequence_length"])
        self.total = self.Add(start, self.size("input_ids", 1))
        self.places = self.Range(start, self.total, 1)
        places = self.Gather("position_embedding", self.places)
        return self.Add(self.Gather("embedding", "input_ids"), places)

    def padding(self, name):
        mask = self.input(name, TensorProto.INT64, ["batch_size", "encoder_sequence_length"])
        return self.Mul(self.Sub(1.0, self.Cast(self.Unsqueeze(mask, [1, 2]), to=1)), -1e9)

    def project(self, x, weights):
        heads = self.Reshape(self.MatMul(x, weights), [0, 0, self.model.heads, -1])
        return self.Transpose(heads, perm=[0, 2, 1, 3])

    def attend(self, x, name, layer, key, value, mask):
        query = self.project(x, f"{name}.query.{layer}")
        scores = self.MatMul(query, self.Transpose(key, perm=[0, 1, 3, 2]))
        scores = self.Div(scores, self.model.head_size**0.5)
        weights = self.Softmax(self.Add(scores, mask) if mask else scores)
        mixed = self.Transpose(self.MatMul(weights, value), perm=[0, 2, 1, 3])
        added = self.MatMul(self.Reshape(mixed, [0, 0, -1]), f"{name}.out.{layer}")
        return self.Tanh(self.Add(x, added))

    def encoder(self):
        x, mask = self.embed(self.constant(0)), self.padding("attention_mask")
        for layer in range(self.model.layers):
            seen = [self.project(x, f"encoder.own.{part}.{layer}") for part in ("key", "value")]
            x = self.attend(x, "encoder.own", layer, *seen, mask)
        self.output("last_hidden_state", x, ["batch_size", "sequence_length", self.model.width])
        return self

    def own_cache(self, x, layer, part, has_past):
        cache = self.project(x, f"decoder.own.{part}.{layer}")
        if has_past:
            cache = self.Concat(self.past(layer, f"decoder.{part}"), cache, axis=2)
        self.present(layer, f"decoder.{part}", cache)
        return cache

    def source_cache(self, layer, part, has_past):
        shape = self.cache_shape("encoder_sequence_length_out")
        if has_past:
            return self.input(f"past_key_values.{layer}.encoder.{part}", self.real_type, shape)
        sizes = ["batch_size", "encoder_sequence_length", self.model.width]
        source = self.input("encoder_hidden_states", self.real_type, sizes)
        cache = self.project(source, f"decoder.cross.{part}.{layer}")
        self.output(f"present.{layer}.encoder.{part}", cache, shape)
        return cache

    def decoder(self, has_past):
        x = self.embed(self.size(self.past(0, "decoder.key"), 2) if has_past else self.constant(0))
        visible = self.GreaterOrEqual(
            self.Unsqueeze(self.places, [1]), self.Range(0, self.total, 1)
        )
        causal, padding = self.Where(visible, 0.0, -1e9), self.padding("encoder_attention_mask")
        for layer in range(self.model.layers):
            own = [self.own_cache(x, layer, part, has_past) for part in ("key", "value")]
            x = self.attend(x, "decoder.own", layer, *own, causal)
            cross = [self.source_cache(layer, part, has_past) for part in ("key", "value")]
            x = self.attend(x, "decoder.cross", layer, *cross, padding)
        self.write_logits(x)
        return self
