// The small parsers. An input's first byte chooses one, and its second the type that is wanted.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/core/arguments.h"
#include "cli/core/failure.h"
#include "cli/core/files.h"
#include "cli/core/unicode.h"
#include "cli/formats/json_values.h"
#include "cli/formats/labels.h"
#include "cli/formats/npy.h"
#include "cli/formats/npz.h"
#include "media/exif.h"
#include "mutator/message.h"
#include "support/deadline.h"
#include "support/memory_file.h"
#include "support/target.h"
#include "targets/parsers/model_folder.h"

namespace ferrule::fuzz {
namespace {

ferrule_element_type type_numbered(uint8_t choice) {
  return static_cast<ferrule_element_type>(1 + choice % 32 % FERRULE_FLOAT6_E3M2);
}

void tensor_proto(std::string_view bytes, uint8_t /*choice*/) {
  std::string name;
  cli::encode_npy(Value::from_proto(cli::as_bytes(bytes), &name));
}

void npy(std::string_view bytes, uint8_t choice) {
  const Value tensor = cli::read_npy(bytes, type_numbered(choice));
  const Value again = cli::read_npy(cli::encode_npy(tensor), tensor.element_type());
  expect(std::ranges::equal(tensor.shape(), again.shape()), "a saved array keeps its shape");
}

void npz(std::string_view bytes, uint8_t choice) {
  for (const cli::ZipMember& member : cli::read_npz(bytes)) {
    npy(member.bytes, choice);
  }
}

void json_value(std::string_view bytes, uint8_t choice) {
  constexpr const char* kTypes[] = {"tensor(float)", "seq(tensor(float))", "map(int64,float)",
                                    "map(string,float)"};
  const int form = choice / 32 % 4;
  const ferrule_port port{.name = "x",
                          .type = kTypes[form],
                          .kind = static_cast<ferrule_kind>(std::min(1 + form, 3)),
                          .element_type = type_numbered(choice),
                          .rank = -1};
  const cli::Json json = cli::parse_json(cli::decode_text_file(bytes));
  cli::format_json(cli::value_to_json(cli::value_from_json(json, port)));
}

void labels(std::string_view bytes, uint8_t /*choice*/) {
  for (const std::string& label : cli::read_labels(MemoryFile(bytes).path())) {
    expect(cli::is_utf8(cli::printable(label)), "a label can be shown");
  }
}

void exif(std::string_view bytes, uint8_t /*choice*/) {
  const int orientation = media::exif_orientation(bytes);
  expect(orientation >= 1 && orientation <= 8, "an orientation is from 1 to 8");
}

void option_value(std::string_view text, uint8_t choice) {
  if (choice % 3 == 0) {
    const int64_t number = cli::parse_integer(text, -5, 1000);
    expect(number >= -5 && number <= 1000, "an integer is in its range");
  } else if (choice % 3 == 1) {
    for (const double number : cli::parse_reals(text)) {
      expect(std::isfinite(number), "a number is finite");
    }
  } else {
    for (const int64_t size : cli::parse_sizes(text)) {
      expect(size >= 0, "a size is not negative");
    }
  }
}

/// A model of one node, whose inputs are `count` times one constant, a 2 x 2 matrix.
std::string model_of_one_node(const char* op, int count, std::vector<Field> fields) {
  fields.insert(fields.end(), count, bytes_field(kInput, "w"));
  fields.insert(fields.end(), {bytes_field(kOutput, "y"), bytes_field(kOpType, op)});
  const Field matrix =
      message_field(kInitializer, Form::kTensor,
                    {bytes_field(kTensorName, "w"), integer_field(kDataType, FERRULE_FLOAT32),
                     integer_field(kDims, 2), integer_field(kDims, 2),
                     bytes_field(kRawData, std::string(16, 1))});
  const Field graph =
      message_field(kModelGraph, Form::kGraph,
                    {message_field(kGraphNode, Form::kNode, std::move(fields)), matrix,
                     message_field(kGraphOutput, Form::kValueInfo, {bytes_field(kName, "y")})});
  const Field opset = message_field(kModelOpset, Form::kOpset, {integer_field(2, 21)});
  return encode(message_field(0, Form::kModel, {integer_field(1, 10), graph, opset}));
}

void run(const std::string& model, const SessionOptions& options) {
  static const Environment environment({.threads = 1});
  environment.set_log_level(FERRULE_LOG_OFF);
  Session(environment, Source::from_memory(cli::as_bytes(model)), options).run({});
}

void einsum(std::string_view equation, uint8_t /*choice*/) {
  constexpr int kString = 3;
  const Field attribute =
      message_field(kAttribute, Form::kAttribute,
                    {bytes_field(kName, "equation"), bytes_field(4, std::string(equation)),
                     integer_field(20, kString)});
  // More operands could rightly take long, in a product that is exponential in their number.
  const int operands = std::min<int>(1 + std::ranges::count(equation, ','), 5);
  run(model_of_one_node("Einsum", operands, {attribute}), SessionOptions());
}

void placement(std::string_view value, uint8_t choice) {
  constexpr const char* kKeys[] = {"buckets",   "max_shapes",  "pad_values",    "min_ops",
                                   "block_ops", "block_nodes", "block_tensors", "strict"};
  // A provider that comes after the CPU has its options checked, but is never looked for.
  SessionOptions options;
  options.add_provider("cpu");
  options.add_provider("unused", {{kKeys[choice % std::size(kKeys)], std::string(value)}});
  run(model_of_one_node("Neg", 1, {}), options);
}

/// tests/fuzz/seeds.py has the same order.
constexpr void (*kParsers[])(std::string_view, uint8_t) = {
    tensor_proto, npy,    npz,       json_value,      labels,        exif,
    option_value, einsum, placement, folder_settings, folder_listing};

}  // namespace
}  // namespace ferrule::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace ferrule::fuzz;
  if (size < 2) {
    return 0;
  }
  const Deadline deadline;
  try {
    kParsers[data[0] % std::size(kParsers)]({reinterpret_cast<const char*>(data) + 2, size - 2},
                                            data[1]);
  } catch (const ferrule::Error& error) {
    expect(*error.what() != '\0', "an error has a message");
  } catch (const ferrule::cli::UsageError& error) {
    expect(*error.what() != '\0', "an error has a message");
  } catch (const std::bad_alloc&) {
    return 0;  // The command reports this too.
  }
  return 0;
}
