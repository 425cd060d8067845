#include "generate/model/variants.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <tuple>

#include "base/ascii.h"
#include "base/error.h"
#include "base/file.h"

namespace ferrule {
namespace {

using Files = std::span<const std::string>;
using Words = std::vector<std::string_view>;

std::string_view parent_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "" : path.substr(0, slash);
}

std::string lower_name_of(std::string_view path) {
  return lower_case(file_name_of(path));
}

const std::string* find_in(Files files, std::string_view folder, std::string_view name) {
  const auto found = std::ranges::find_if(files, [&](const std::string& file) {
    return parent_of(file) == folder && lower_name_of(file) == name;
  });
  return found == files.end() ? nullptr : &*found;
}

bool has_extension(Files files, std::string_view extension) {
  return std::ranges::any_of(
      files, [&](const std::string& file) { return lower_name_of(file).ends_with(extension); });
}

/// The nearest folder at or above a graph's that has settings.
std::string settings_folder(Files files, std::string_view folder) {
  for (std::string_view above = folder;; above = parent_of(above)) {
    if (find_in(files, above, "config.json") != nullptr ||
        find_in(files, above, "genai_config.json") != nullptr) {
      return std::string(above);
    }
    if (above.empty()) {
      return std::string(folder);
    }
  }
}

/// The names that exporters give a decoder, best first.
constexpr std::array<std::string_view, 3> kStems = {"decoder_model_merged", "model",
                                                    "decoder_model"};

struct Candidate {
  ModelVariant variant;
  size_t stem = kStems.size();   ///< Past the end for a name of the user's own.
  bool is_from_builder = false;  ///< It has a genai_config.json beside it.
};

Candidate describe_graph(Files files, const std::string& graph) {
  const std::string_view folder = parent_of(graph);
  std::string name = lower_name_of(graph);
  name.resize(name.size() - std::string_view(".onnx").size());
  Candidate candidate{{.name = name, .folder = settings_folder(files, folder), .graphs = {graph}}};
  for (size_t index = 0; index < kStems.size(); ++index) {
    const std::string_view stem = kStems[index];
    if (name != stem && !name.starts_with(text("{}_", stem))) {
      continue;
    }
    const std::string suffix = name.substr(stem.size());
    candidate.stem = index;
    candidate.variant.name = suffix.empty() ? "fp32" : suffix.substr(1);
    const auto* second = find_in(files, folder, "decoder_with_past_model" + suffix + ".onnx");
    if (stem == "decoder_model" && second != nullptr) {
      candidate.variant.graphs.push_back(*second);
    }
    for (const std::string& encoder : {std::string("encoder_model"), "encoder_model" + suffix}) {
      if (const std::string* found = find_in(files, folder, encoder + ".onnx")) {
        candidate.variant.encoder = *found;
      }
    }
    break;
  }
  ModelVariant& variant = candidate.variant;
  if (constexpr std::string_view kHalf = "decoder"; name.ends_with(kHalf)) {
    const std::string other = name.substr(0, name.size() - kHalf.size()) + "encoder.onnx";
    if (const std::string* found = find_in(files, folder, other)) {
      variant.encoder = *found;
      variant.name = "fp32";
    }
  }
  candidate.is_from_builder = find_in(files, folder, "genai_config.json") != nullptr;
  if (candidate.is_from_builder && variant.name == "fp32") {
    variant.name = folder.empty() ? "default" : folder;  // The name says nothing of its precision.
  } else if (!variant.folder.empty()) {
    variant.name = text("{}/{}", variant.folder, variant.name);
  }
  return candidate;
}

std::vector<Candidate> list_candidates(Files files) {
  std::vector<Candidate> candidates;
  for (const std::string& file : files) {
    const std::string name = lower_name_of(file);
    if (name.ends_with(".onnx") && !name.starts_with("decoder_with_past_model") &&
        !name.starts_with("encoder_model") && !name.ends_with("encoder.onnx") &&
        !name.starts_with('.')) {
      candidates.push_back(describe_graph(files, file));
    }
  }
  std::ranges::sort(candidates, [](const Candidate& a, const Candidate& b) {
    return std::tie(a.stem, a.variant.graphs) < std::tie(b.stem, b.variant.graphs);
  });
  return candidates;
}

/// The position in `order` of the first word that a variant's name has, or `otherwise`.
size_t rank_by_words(const ModelVariant& variant, const Words& order, size_t otherwise) {
  const std::string name = lower_case(variant.name);
  const Words words = split(name, "/-_.");
  const auto found = std::ranges::find_first_of(order, words);
  return found == order.end() ? otherwise : found - order.begin();
}

/// Stands for the builder's int8, whose weights are in blocks. Other exporters' int8 quantises
/// whole tensors of activations, which costs a decoder much of its accuracy.
constexpr std::string_view kBlockInt8 = "int8 in blocks";

struct Preference {
  Words devices;
  Words precisions;
  const char* reason;

  /// A name that mentions no device comes between those for this one and those for another.
  auto rank(const Candidate& candidate) const {
    const Words all = {"cpu", "cuda", "gpu", "webgpu", "directml", "dml", "npu", "qnn"};
    const ModelVariant& variant = candidate.variant;
    const size_t unsuited = devices.size() + (rank_by_words(variant, all, SIZE_MAX) != SIZE_MAX);
    size_t precision = rank_by_words(variant, precisions, precisions.size());
    if (candidate.is_from_builder && rank_by_words(variant, {"int8"}, 1) == 0) {
      precision = std::ranges::find(precisions, kBlockInt8) - precisions.begin();
    }
    return std::tuple(candidate.stem == kStems.size(), rank_by_words(variant, devices, unsuited),
                      precision);
  }
};

Preference preference_for(std::string_view provider, bool for_quantizing) {
  const bool is_cpu = provider.empty() || provider == "cpu" || provider == "reference";
  const Words devices = is_cpu ? Words{"cpu"} : Words{provider, "gpu"};
  if (for_quantizing) {
    return {devices, {"fp32", "default", "fp16"}, "float weights are the best to quantise"};
  }
  if (is_cpu) {
    return {
        devices,
        {"q4", "int4", kBlockInt8, "default", "fp32", "q4f16", "fp16", "int8", "quantized",
         "uint8"},
        "the CPU is fastest with 4-bit weights, then with the builder's int8, then with float32"};
  }
  return {devices,
          {"q4", "int4", "q4f16", "default", "fp16", kBlockInt8, "fp32"},
          "a device is best with 4-bit weights, and next with float16"};
}

void add_needed_files(ModelVariant& variant, Files files) {
  const Words beside = {"config.json",           "generation_config.json",
                        "genai_config.json",     "tokenizer.json",
                        "tokenizer_config.json", "chat_template.jinja",
                        "chat_template.json",    "special_tokens_map.json",
                        "added_tokens.json",     "preprocessor_config.json"};
  std::ranges::copy_if(files, std::back_inserter(variant.files), [&](const std::string& file) {
    // External data is named after its graph: model.onnx.data, model.onnx_data, model.onnx_data_1.
    const auto belongs = [&](const std::string& graph) { return file.starts_with(graph); };
    return std::ranges::any_of(variant.graphs, belongs) ||
           (!variant.encoder.empty() && belongs(variant.encoder)) ||
           (parent_of(file) == variant.folder &&
            std::ranges::count(beside, lower_name_of(file)) > 0);
  });
}

[[noreturn]] void fail_without_graph(Files files, std::string_view subject) {
  constexpr std::string_view kExport =
      "pip install \"optimum-onnx[onnxruntime]\" && optimum-cli export onnx --task "
      "text-generation-with-past --model";
  if (has_extension(files, ".safetensors") || find_in(files, "", "pytorch_model.bin") != nullptr) {
    constexpr std::string_view kHub = "hf:";
    fail(ErrorCode::kUnsupported,
         "{} has PyTorch's weights but no ONNX model. Export one with: {} \"{}\" OUTPUT_FOLDER",
         subject, kExport, subject.substr(subject.starts_with(kHub) ? kHub.size() : 0));
  }
  if (has_extension(files, ".gguf")) {
    fail(ErrorCode::kUnsupported,
         "{} has a GGUF file but no ONNX model. Export one from the model that the GGUF file was "
         "made of, with: {} OWNER/NAME OUTPUT_FOLDER",
         subject, kExport);
  }
  fail(ErrorCode::kNotFound, "{} has no .onnx file of a decoder", subject);
}

}  // namespace

ModelVariant choose_variant(Files files, std::string_view wanted, std::string_view provider,
                            bool for_quantizing, std::string_view subject) {
  const std::vector<Candidate> candidates = list_candidates(files);
  if (candidates.empty()) {
    fail_without_graph(files, subject);
  }
  std::vector<std::string> names;
  for (const Candidate& candidate : candidates) {
    if (std::ranges::count(names, candidate.variant.name) == 0) {
      names.push_back(candidate.variant.name);
    }
  }
  ModelVariant chosen;
  if (wanted.empty()) {
    const Preference preference = preference_for(provider, for_quantizing);
    const auto rank = [&](const Candidate& candidate) { return preference.rank(candidate); };
    chosen = std::ranges::min_element(candidates, {}, rank)->variant;
    chosen.reason = names.size() == 1 ? "it is the only one"
                                      : text("of {}, {}", quoted_list(names), preference.reason);
  } else {
    const auto is_wanted = [&](std::string_view name) { return equal_ignoring_case(name, wanted); };
    const auto found = std::ranges::find_if(candidates, [&](const Candidate& candidate) {
      return is_wanted(candidate.variant.name) ||
             std::ranges::any_of(candidate.variant.graphs, is_wanted);
    });
    if (found == candidates.end()) {
      fail(ErrorCode::kNotFound, "{} has no variant \"{}\": it has {}", subject, wanted,
           quoted_list(names));
    }
    chosen = found->variant;
    chosen.reason = "it was asked for";
  }
  add_needed_files(chosen, files);
  return chosen;
}

}  // namespace ferrule
