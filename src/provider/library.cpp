#include "provider/library.h"

#include <algorithm>
#include <cstring>

#include "base/ascii.h"
#include "base/error.h"
#include "base/exit_guard.h"
#include "base/file.h"
#include "base/shared_library.h"
#include "base/system.h"

namespace ferrule {
namespace {

constexpr std::string_view kFilePrefix = "libferrule_";
constexpr std::string_view kFileSuffix = ".so";

std::vector<std::string> provider_folders() {
  std::vector<std::string> folders;
  const std::string listed = environment_variable("FERRULE_PROVIDER_PATH").value_or("");
  for (const std::string_view folder : split(listed, ":")) {
    if (!folder.empty()) {
      folders.emplace_back(folder);
    }
  }
  folders.push_back(own_library_folder());
  return folders;
}

const ferrule_provider* enter_library(const std::string& path) {
  using Entry = decltype(&ferrule_provider_entry);
  renew_exit_guard();
  if (const ExitPass pass; pass) {
    return reinterpret_cast<Entry>(load_symbol(path, "ferrule_provider_entry"))();
  }
  give_way_to_exit();
}

/// The names of the fields that a table leaves null, parted by commas.
std::string absent_of(std::initializer_list<std::pair<std::string_view, bool>> fields) {
  std::string names;
  for (const auto& [name, is_given] : fields) {
    if (!is_given) {
      names.append(names.empty() ? "" : ", ").append(name);
    }
  }
  return names;
}

}  // namespace

bool is_provider_path(std::string_view name) {
  return name.find('/') != std::string_view::npos || name.ends_with(kFileSuffix);
}

std::string short_provider_name(std::string_view name_or_path) {
  std::string name = lower_case(file_name_of(name_or_path));
  for (const std::string_view suffix : {kFileSuffix, std::string_view("executionprovider")}) {
    name.resize(name.size() - (name.ends_with(suffix) ? suffix.size() : 0));
  }
  return name.substr(name.starts_with(kFilePrefix) ? kFilePrefix.size() : 0);
}

std::vector<ProviderFile> installed_providers() {
  std::vector<ProviderFile> files;
  for (const std::string& folder : provider_folders()) {
    for (const std::string& entry : folder_entries(folder)) {
      ProviderFile file{short_provider_name(entry), text("{}/{}", folder, entry)};
      if (entry.starts_with(kFilePrefix) && entry.ends_with(kFileSuffix) &&
          std::ranges::count(files, file.name, &ProviderFile::name) == 0) {
        files.push_back(std::move(file));
      }
    }
  }
  return files;
}

std::string find_provider_library(std::string_view name_or_path) {
  std::string path(name_or_path);
  if (!is_provider_path(name_or_path)) {
    const std::string name = short_provider_name(name_or_path);
    const std::vector<ProviderFile> files = installed_providers();
    const auto found = std::ranges::find(files, name, &ProviderFile::name);
    if (found == files.end()) {
      fail(ErrorCode::kNotFound,
           "{}{}{} is not in {}. A build leaves out a provider whose dependencies it lacks. If it "
           "is elsewhere, give its path, or add its folder to FERRULE_PROVIDER_PATH",
           kFilePrefix, name, kFileSuffix, quoted_list(provider_folders()));
    }
    path = found->path;
  }
  const std::optional<std::string> real = real_path(path);
  if (!real || !is_regular_file(*real)) {
    fail(ErrorCode::kNotFound, "there is no file {}", path);
  }
  return *real;
}

ferrule_provider load_provider_library(const std::string& path) {
  const ferrule_provider* given = enter_library(path);
  if (given == nullptr || !FERRULE_HAS(ferrule_provider, given, version)) {
    fail(ErrorCode::kNotFound, "{} gives no table of functions, or one without its size", path);
  }
  if (given->version != FERRULE_PROVIDER_VERSION) {
    fail(ErrorCode::kNotFound,
         "{} was built for version {} of the provider interface, but this Ferrule has version {}",
         path, given->version, FERRULE_PROVIDER_VERSION);
  }
  ferrule_provider table{};
  std::memcpy(&table, given, std::min(given->struct_size, sizeof(table)));
  const std::string missing = absent_of({{"name", table.name},
                                         {"open", table.open},
                                         {"close", table.close},
                                         {"claim", table.claim},
                                         {"compile", table.compile},
                                         {"release_executable", table.release_executable},
                                         {"bind", table.bind},
                                         {"release_instance", table.release_instance},
                                         {"run", table.run}});
  if (!missing.empty()) {
    fail(ErrorCode::kNotFound, "{} lacks what every provider needs: {}", path, missing);
  }
  return table;
}

std::string missing_memory_functions(const ferrule_provider& table) {
  return absent_of({{"allocate", table.allocate},
                    {"release_buffer", table.release_buffer},
                    {"upload", table.upload},
                    {"download", table.download},
                    {"copy", table.copy},
                    {"zero", table.zero},
                    {"wait", table.wait}});
}

}  // namespace ferrule
