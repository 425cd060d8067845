#include <utility>

#include "diagnose/reports.h"
#include "diagnose/wording.h"
#include "provider/library.h"
#include "provider/library_device.h"

namespace ferrule {
namespace {

Json text_or_null(const char* text) {
  return text != nullptr ? Json(text) : Json();
}

Json texts_until_null(const char* const* texts) {
  Json list = Json::array();
  for (; texts != nullptr && *texts != nullptr; ++texts) {
    list.push_back(*texts);
  }
  return list;
}

/// Fills in what it can before it throws.
void describe_library(Environment& environment, const ProviderRequest& request, Json& entry) {
  const DeviceOptions options = parse_placement_options(request.options).device;
  entry["path"] = find_provider_library(request.name);
  const std::shared_ptr<const LibraryDevice> device =
      environment.devices.open(request.name, options);
  const Connection& connection = device->connection();
  entry["name"] = connection.table().name;
  entry["description"] = text_or_null(connection.table().description);
  entry["device"] = text_or_null(connection.info().name);
  if (connection.table().list_devices != nullptr) {
    entry["devices"] = texts_until_null(connection.table().list_devices(connection.handle()));
  }
  entry["host_memory"] = connection.has(FERRULE_DEVICE_USES_HOST_MEMORY);
  entry["static_shapes"] = connection.has(FERRULE_DEVICE_NEEDS_STATIC_SHAPES);
  entry["fusions"] = texts_until_null(connection.info().fusions);
}

void describe_built_in(Environment& environment, const ProviderRequest& request, Json& entry) {
  const std::shared_ptr<const Provider> provider = open_providers(environment, {&request, 1}).host;
  entry["description"] = provider->name() == "reference"
                             ? "Built in: the portable kernels, with no rewrites"
                             : "Built in: the tuned kernels, which take what others leave";
  entry["device"] = provider->traits().device_name;
  entry["host_memory"] = true;
  entry["static_shapes"] = false;
  for (const std::string_view fusion : provider->fusions()) {
    entry["fusions"].push_back(fusion);
  }
}

Json describe_provider(Environment& environment, const ProviderRequest& request) {
  Json entry = Json::parse(R"({"name": null, "path": null, "description": null, "usable": true,
      "problem": null, "device": null, "devices": [], "host_memory": null, "static_shapes": null,
      "fusions": []})");
  entry["name"] = short_provider_name(request.name);
  try {
    (is_built_in_provider(request.name) ? describe_built_in : describe_library)(environment,
                                                                                request, entry);
  } catch (const Error& error) {
    pass_on_cancellation(error);
    if (error.code() == ErrorCode::kInvalidArgument && !request.options.empty()) {
      throw;
    }
    entry["usable"] = false;
    entry["problem"] = error.what();
  }
  return entry;
}

std::string provider_entry_text(const Json& entry) {
  std::string lines = without_controls(entry["name"]);
  lines +=
      entry["description"].is_null() ? "\n" : ": " + without_controls(entry["description"]) + "\n";
  const auto add = [&](const char* label, const Json& value) {
    std::string list;
    for (const Json& item : value) {  // A text is a list of itself, and null an empty one.
      list += (list.empty() ? "" : ", ") + without_controls(item);
    }
    lines += list.empty() ? "" : text("  {:<9} {}\n", label, list);
  };
  add("library", entry["path"]);
  add("device", entry["device"]);
  add("devices", entry["devices"]);
  add("unusable", entry["problem"]);
  return lines;
}

}  // namespace

Diagnosis describe_providers(Environment& environment, std::vector<ProviderRequest> requests) {
  if (requests.empty()) {
    for (std::string& name : provider_names()) {
      requests.push_back({std::move(name)});
    }
  }
  Diagnosis diagnosis{.passed = true};
  Json entries = Json::array();
  for (const ProviderRequest& request : requests) {
    const Json& entry = entries.emplace_back(describe_provider(environment, request));
    diagnosis.passed &= entry["usable"].get<bool>();
    diagnosis.text += provider_entry_text(entry);
  }
  diagnosis.json = json_text({{"providers", std::move(entries)}});
  return diagnosis;
}

}  // namespace ferrule
