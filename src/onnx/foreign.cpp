#include "onnx/foreign.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "base/ascii.h"
#include "base/error.h"
#include "onnx/wire.h"

namespace ferrule::onnx {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view magic;
  std::string_view description;
};

constexpr std::string_view kPickle =
    "a Python pickle, such as a PyTorch checkpoint or a scikit-learn model. Export it with "
    "torch.onnx.export or skl2onnx";

constexpr std::array<Signature, 15> kSignatures = {{
    {0, "version https://git-lfs",
     "a Git LFS pointer, which only stands for the real file. Fetch that with `git lfs pull`"},
    {0, "GGUF", "a GGUF file, for llama.cpp. Use an ONNX export of the same model"},
    {8, "{\"",
     "a safetensors file, which holds weights but no graph. Use an ONNX export of the model, or "
     "make one with `optimum-cli export onnx`"},
    {0, "PK\x03\x04",
     "a zip archive, such as a PyTorch or Keras checkpoint. Unpack it if it holds an ONNX file, or "
     "else export the model with torch.onnx.export or tf2onnx"},
    {0, "\x80\x02", kPickle},
    {0, "\x80\x03", kPickle},
    {0, "\x80\x04", kPickle},
    {0, "\x80\x05", kPickle},
    {4, "TFL3", "a TensorFlow Lite model. Convert it with `python -m tf2onnx.convert --tflite`"},
    {4, "ORTM", "in ONNX Runtime's own ORT format. Use the .onnx file that it was made from"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model. Convert it with tf2onnx"},
    {0, "\x1f\x8b", "compressed with gzip. Unpack it first"},
    {0, "\x93NUMPY", "a NumPy array. Is it meant to be an input?"},
    {0, "\x89PNG", "a PNG image. Is it meant to be an input?"},
    {0, "\xff\xd8\xff", "a JPEG image. Is it meant to be an input?"},
}};

bool is_text(std::string_view head) {
  return std::ranges::none_of(
      head, [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; });
}

std::string_view describe_text(std::string_view head) {
  head = trimmed(head);
  if (head.find("ir_version") != std::string_view::npos ||
      head.find("irVersion") != std::string_view::npos) {
    return "a model written as text. Read it with onnx.load and save it as an .onnx file";
  }
  if (head.starts_with('<')) {
    return "an HTML or XML page, perhaps the one that a download link led to. Download the file "
           "itself";
  }
  if (head.starts_with('{')) {
    return "JSON, such as a configuration or a server's error message. Look for an .onnx file";
  }
  return "plain text, and an ONNX model is binary. Look for an .onnx file";
}

/// Whether a message starts with two strings, in fields 1 and 2.
bool starts_with_two_strings(Extent message) {
  Fields fields(message);
  for (const uint64_t tag : {1, 2}) {
    const auto field = fields.next();
    if (!field || field->tag() != tag || field->type() != WireType::kBytes) {
      return false;
    }
  }
  return true;
}

/// A GraphDef starts with a node that has a name and an operator. A SavedModel is a version, and
/// graphs where an ONNX model has the name of its producer.
bool is_tensorflow(Contents& contents) {
  try {
    Fields fields({&contents, 0, contents.size()});
    const auto first = fields.next();
    if (!first || first->tag() != 1) {
      return false;
    }
    if (first->type() == WireType::kBytes) {
      return starts_with_two_strings(first->bytes());
    }
    const auto second = fields.next();
    return first->integer() == 1 && second && second->tag() == 2 &&
           starts_with_two_strings(second->bytes());
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::optional<std::string> describe_foreign(Contents& contents) {
  if (contents.size() == 0) {
    return "it is empty. Download or export it again";
  }
  std::string_view head = contents.view(0, std::min<size_t>(contents.size(), 256));
  if (constexpr auto kByteOrderMark = "\xef\xbb\xbf"sv; head.starts_with(kByteOrderMark)) {
    head.remove_prefix(kByteOrderMark.size());
  }
  for (const Signature& signature : kSignatures) {
    if (head.size() >= signature.offset &&
        head.substr(signature.offset).starts_with(signature.magic)) {
      return text("it is {}", signature.description);
    }
  }
  if (is_tensorflow(contents)) {
    return "it is a TensorFlow graph. Convert it with `python -m tf2onnx.convert`";
  }
  if (is_text(head)) {
    return text("it is {}", describe_text(head));
  }
  return std::nullopt;
}

}  // namespace ferrule::onnx
