#include "runtime/providers.h"

#include <algorithm>
#include <array>

#include "base/ascii.h"
#include "base/error.h"
#include "cpu/cpu_provider.h"

namespace ferrule {
namespace {

struct BuiltIn {
  const char* name;
  std::string_view onnxruntime_name;
  std::unique_ptr<Provider> (*make)();
};

constexpr std::array kBuiltIn = {
    BuiltIn{"cpu", "CPUExecutionProvider", make_cpu_provider},
    BuiltIn{"reference", "ReferenceExecutionProvider", make_reference_provider},
};

const BuiltIn& find_provider(std::string_view name) {
  std::vector<std::string> names;
  for (const BuiltIn& provider : kBuiltIn) {
    if (equal_ignoring_case(name, provider.name) ||
        equal_ignoring_case(name, provider.onnxruntime_name)) {
      return provider;
    }
    names.emplace_back(provider.name);
  }
  fail(ErrorCode::kNotFound, "there is no provider \"{}\": the providers are {}", name,
       quoted_list(names));
}

}  // namespace

const char* provider_name(size_t index) {
  return index < kBuiltIn.size() ? kBuiltIn[index].name : nullptr;
}

std::string resolve_provider(std::string_view name) {
  return find_provider(name).name;
}

std::vector<std::unique_ptr<Provider>> make_providers(std::span<const std::string> names) {
  std::vector<std::unique_ptr<Provider>> providers;
  for (const std::string& name : names) {
    providers.push_back(find_provider(name).make());
  }
  if (std::ranges::find(names, "cpu") == names.end()) {
    providers.push_back(make_cpu_provider());
  }
  return providers;
}

}  // namespace ferrule
