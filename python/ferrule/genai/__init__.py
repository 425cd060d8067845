"""Text for language models, under onnxruntime-genai's names.

tokenizer = ferrule.genai.Tokenizer("SmolLM2-135M-Instruct")
ids = tokenizer.encode(tokenizer.apply_chat_template([{"role": "user", "content": "Hello"}]))
"""

from ferrule.genai._tensor import Tensor
from ferrule.genai._tokenizer import Tokenizer, TokenizerStream

__all__ = ["Tensor", "Tokenizer", "TokenizerStream"]
