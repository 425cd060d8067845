#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/core/command.h"
#include "cli/inputs/image_options.h"
#include "cli/inputs/text_inputs.h"
#include "ferrule/ferrule.hpp"

namespace ferrule::cli {

struct InputArguments {
  std::vector<std::string> files;  ///< Each is FILE or NAME=FILE.
  ImageArguments image;
  TextArguments text;
};

/// Adds the positional files and the options for images and text.
void add_input_options(Command& command, InputArguments& arguments);

struct Input {
  ferrule_port port;
  bool required;
  Value value;  ///< No handle until it is given.
  std::string origin;
};

/// A session's inputs, in order, and what has been given to them. The session must outlive them.
class Inputs {
 public:
  /// Reads the files. What has a name goes to that input, and the rest to those left, in order.
  /// `model` is the argument that names the model, beside which a tokenizer is looked for.
  Inputs(const Session& session, const InputArguments& arguments, const std::string& model);

  std::span<Input> all() { return inputs_; }

  /// Null if the model has no such input.
  Input* find(std::string_view name);

  /// The inputs as a run takes them. Throws if a required one has not been given.
  NamedValues values() const;

  /// A line for each input, for messages.
  std::string list() const;

 private:
  std::vector<Input> inputs_;
};

}  // namespace ferrule::cli
