#include "targets/parsers/model_folder.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/error.h"
#include "generate/model/config.h"
#include "generate/model/variants.h"
#include "support/target.h"
#include "text/files/folder.h"

namespace ferrule::fuzz {
namespace {

class TemporaryFolder {
 public:
  TemporaryFolder() { expect(mkdtemp(path_.data()) != nullptr, "a folder can be made"); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

  void write(const std::string& name, std::string_view bytes) const {
    std::ofstream file(path_ + "/" + name, std::ios::binary);
    expect((file << bytes).flush().good(), "a file can be written");
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "ferrule-fuzz-XXXXXX";
};

}  // namespace

void folder_settings(std::string_view bytes, uint8_t choice) {
  constexpr const char* kNames[] = {
      "config.json",           "generation_config.json",  "genai_config.json",
      "tokenizer_config.json", "special_tokens_map.json", "chat_template.json"};
  const std::string files[] = {"config.json", kNames[choice % std::size(kNames)]};
  const TemporaryFolder folder;
  folder.write(files[0], "{}");
  folder.write(files[1], bytes);
  try {
    read_tokenizer_settings(folder.path());
    const DecoderConfig config = read_decoder_config(folder.path(), files, {});
    expect(config.settings.context_length > 0, "there is room for a token");
    expect(std::min({config.heads, config.cache_heads, config.head_size}) >= 0,
           "a size is not negative");
  } catch (const Error& error) {
    expect(std::string_view(error.what()).find(files[1]) != std::string_view::npos,
           "an error names the file");
  }
}

void folder_listing(std::string_view lines, uint8_t choice) {
  std::istringstream stream{std::string(lines)};
  std::string wanted;
  std::getline(stream, wanted);
  std::vector<std::string> files;
  for (std::string file; std::getline(stream, file);) {
    files.push_back(file);
  }
  try {
    const ModelVariant variant =
        choose_variant(files, wanted, choice % 2 == 0 ? "cpu" : "cuda", choice % 3 == 0, "folder");
    expect(!variant.graphs.empty(), "a variant has a graph");
    for (const std::string& file : variant.files) {
      expect(std::ranges::count(files, file) > 0, "a variant's files are among those listed");
    }
  } catch (const Error& error) {
    expect(*error.what() != '\0', "an error has a message");
  }
}

}  // namespace ferrule::fuzz
