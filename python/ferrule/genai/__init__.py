"""Language models, under onnxruntime-genai's names and in one line.

model = ferrule.genai.Model("SmolLM2-135M-Instruct", weights="int8")
for piece in model.chat("Why is the sky blue?", max_new_tokens=100, stream=True):
    print(piece, end="")
"""

from ferrule.genai._completion import Completion
from ferrule.genai._config import Config
from ferrule.genai._generator import Generator, GeneratorParams
from ferrule.genai._model import Model
from ferrule.genai._tensor import Tensor
from ferrule.genai._tokenizer import Tokenizer, TokenizerStream
from ferrule.genai._transcript import DamagedRecording, Segment, Transcript, Word

__all__ = [
    "Completion",
    "Config",
    "DamagedRecording",
    "Generator",
    "GeneratorParams",
    "Model",
    "Segment",
    "Tensor",
    "Tokenizer",
    "TokenizerStream",
    "Transcript",
    "Word",
]
