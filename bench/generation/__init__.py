"""Text generation against onnxruntime-genai and llama.cpp."""
