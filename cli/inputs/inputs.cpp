#include "cli/inputs/inputs.h"

#include <algorithm>

#include "cli/core/arguments.h"
#include "cli/core/console.h"
#include "cli/core/failure.h"
#include "cli/core/files.h"
#include "cli/core/model.h"
#include "cli/core/text.h"
#include "cli/formats/elements.h"
#include "cli/inputs/input_file.h"

namespace ferrule::cli {
namespace {

struct FileArgument {
  Input* target;  ///< Null without NAME=.
  std::string path;
};

/// Names and paths may both contain '=', so the model's own names decide.
FileArgument split_argument(Inputs& inputs, const std::string& argument) {
  const size_t first = argument.find('=');
  for (size_t at = first; at != std::string::npos; at = argument.find('=', at + 1)) {
    const std::string path = argument.substr(at + 1);
    Input* input = inputs.find(argument.substr(0, at));
    if (input != nullptr && path.empty()) {
      fail_usage("\"{}\" names no file", argument);
    }
    if (input != nullptr && (file_exists(path) || !file_exists(argument))) {
      return {input, path};
    }
  }
  if (first != std::string::npos && !file_exists(argument)) {
    fail("the model has no input \"{}\", and there is no file \"{}\". {}",
         argument.substr(0, first), argument, inputs.list());
  }
  return {nullptr, argument};
}

void give(Input& input, const InputEntry& entry) {
  if (input.value) {
    fail("input \"{}\" is given twice, by {} and by {}", input.port.name, input.origin,
         entry.origin);
  }
  input.value = within(entry.origin, [&] { return entry.read(input.port); });
  input.origin = entry.origin;
  report_detail(fmt::format("input \"{}\": {} from {}", input.port.name,
                            describe_value(input.value), input.origin));
}

/// With NAME=FILE, the file's only entry or its entry of that name.
const InputEntry& choose_entry(const std::vector<InputEntry>& entries, const FileArgument& file) {
  std::vector<std::string> keys;
  for (const InputEntry& entry : entries) {
    if (entries.size() == 1 || entry.key == file.target->port.name) {
      return entry;
    }
    keys.push_back(entry.key);
  }
  fail("{} has no entry \"{}\"; it has {}", display_name(file.path), file.target->port.name,
       keys.empty() ? "none" : join(keys, ", "));
}

void give_in_order(Inputs& inputs, const std::vector<InputEntry>& entries) {
  const std::span<Input> all = inputs.all();
  for (const InputEntry& entry : entries) {
    const auto next = std::find_if(
        all.begin(), all.end(), [](const Input& input) { return input.required && !input.value; });
    if (next == all.end()) {
      fail("no input is left for {}. {}", entry.origin, inputs.list());
    }
    if (!is_unnamed(entry)) {
      report_warning(fmt::format("{} names no input of the model, so it goes to \"{}\"",
                                 entry.origin, next->port.name));
    }
    give(*next, entry);
  }
}

}  // namespace

void add_input_options(Command& command, InputArguments& arguments) {
  command.options.push_back({"FILE", "",
                             "An input, as FILE or NAME=FILE: .npy, .npz, .pb, JSON, PNG or JPEG",
                             append_text(arguments.files), Option::kRepeated});
  for (Option& option : image_options(arguments.image)) {
    command.options.push_back(std::move(option));
  }
  for (Option& option : text_options(arguments.text)) {
    command.options.push_back(std::move(option));
  }
}

Inputs::Inputs(const Session& session, const InputArguments& arguments, const std::string& model) {
  for (const ferrule_port_role role : {FERRULE_INPUTS, FERRULE_DEFAULTED_INPUTS}) {
    for (const ferrule_port& port : session.ports(role)) {
      inputs_.push_back({.port = port, .required = role == FERRULE_INPUTS});
    }
  }
  for (const InputEntry& entry : encode_texts(arguments.text, session, model)) {
    give(*find(entry.key), entry);
  }
  std::vector<InputEntry> unnamed;
  for (const std::string& argument : arguments.files) {
    const FileArgument file = split_argument(*this, argument);
    std::vector<InputEntry> entries = open_input_file(
        file.path, file.target == nullptr ? nullptr : &file.target->port, arguments.image);
    if (file.target != nullptr) {
      give(*file.target, choose_entry(entries, file));
      continue;
    }
    for (InputEntry& entry : entries) {
      if (Input* input = find(entry.key)) {
        give(*input, entry);
      } else if (is_unnamed(entry) || entry.key_is_a_hint) {
        unnamed.push_back(std::move(entry));
      } else {
        fail("{}: the model has no input \"{}\". {}", display_name(file.path), entry.key, list());
      }
    }
  }
  give_in_order(*this, unnamed);
}

Input* Inputs::find(std::string_view name) {
  const auto input = std::find_if(inputs_.begin(), inputs_.end(),
                                  [&](const Input& other) { return other.port.name == name; });
  return input == inputs_.end() ? nullptr : &*input;
}

NamedValues Inputs::values() const {
  NamedValues values;
  std::vector<std::string> missing;
  for (const Input& input : inputs_) {
    if (input.value) {
      values.add(input.port.name, input.value);
    } else if (input.required && !std::string_view(input.port.type).starts_with("optional")) {
      missing.push_back(fmt::format("\"{}\"", input.port.name));
    }
  }
  if (!missing.empty()) {
    fail("no file is given for {}. {}", join(missing, ", "), list());
  }
  return values;
}

std::string Inputs::list() const {
  std::string lines;
  for (const Input& input : inputs_) {
    if (input.required) {
      lines += fmt::format("\n{}: {}", input.port.name, describe_port(input.port));
    }
  }
  return lines.empty() ? "The model needs no inputs." : "The model takes:" + lines;
}

}  // namespace ferrule::cli
