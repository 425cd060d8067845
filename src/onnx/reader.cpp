#include "onnx/reader.h"

#include "base/file.h"
#include "onnx/amendments.h"
#include "onnx/foreign.h"
#include "onnx/linker.h"
#include "onnx/parser.h"
#include "onnx/tensors.h"

namespace ferrule {
namespace {

/// Says what the bytes are, or else what is wrong with them.
Error explain_invalid(const Error& error, Contents& contents, const std::string& subject) {
  if (const auto foreign = onnx::describe_foreign(contents)) {
    return {error.code(), text("{} is not an ONNX model: {}", subject, *foreign)};
  }
  // Every known writer starts with the IR version: field 1, a varint.
  if (contents.view(0, 1) != "\x08") {
    return {error.code(), text("{} is not an ONNX model, nor in any other format that Ferrule "
                               "recognises. Look for an .onnx file",
                               subject)};
  }
  return {error.code(), text("{} is not a whole ONNX model: {}. Download or export it again",
                             subject, error.what())};
}

}  // namespace

Model read_model(const Source& source, Team& team, Problems& problems, IsBuiltIn is_built_in,
                 std::vector<Port>* annotations) {
  Contents contents = source.path ? Contents(*source.path) : Contents(source.bytes);
  const std::string subject = source.path ? text("\"{}\"", *source.path) : "the data";
  try {
    const onnx::Place place(problems);
    onnx::TensorLoader loader(source, team);
    onnx::ModelProto proto =
        onnx::parse_model({&contents, 0, contents.size()}, source.initializers, loader, place);
    loader.finish();
    onnx::add_initializers(proto.graph, source, place);
    if (annotations != nullptr) {
      *annotations = onnx::read_annotations({&contents, 0, contents.size()}, source.inputs);
    }
    return onnx::link_model(proto, is_built_in, place);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kInvalidFile) {
      throw explain_invalid(error, contents, subject);
    }
    throw error.within(source.path ? subject : "the model");
  }
}

NamedTensor read_tensor(std::span<const std::byte> bytes) {
  try {
    Contents contents(bytes);
    const onnx::TensorProto proto = onnx::parse_tensor({&contents, 0, contents.size()});
    require(proto.element != 0, "it has no element type");
    require(!proto.is_external, "its data is in another file");
    const Source nothing;
    Team alone;
    onnx::TensorLoader loader(nothing, alone);
    NamedTensor result{std::string(proto.name), loader.load(proto)};
    loader.finish();
    return result;
  } catch (const Error& error) {
    const bool is_invalid = error.code() == ErrorCode::kInvalidArgument;
    throw Error(is_invalid ? ErrorCode::kInvalidFile : error.code(),
                text("cannot read the data as an ONNX tensor: {}", error.what()));
  }
}

}  // namespace ferrule
