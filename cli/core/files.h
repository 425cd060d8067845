#pragma once

#include <span>
#include <string>
#include <string_view>

// The path "-" is standard input or standard output.
namespace ferrule::cli {

/// Closes a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int get() const { return number_; }

  /// Reads to the end. Errors speak of `name`.
  std::string read_all(std::string_view name) const;

 private:
  int number_;
};

/// How messages name a file that is read.
std::string display_name(const std::string& path);

/// In lower case, with the dot: ".npy".
std::string extension_of(const std::string& path);

bool file_exists(const std::string& path);
bool is_folder(const std::string& path);

/// Whether the path is standard input, a pipe or a device, which can be read only once.
bool is_stream(const std::string& path);

std::string read_file(const std::string& path);

/// As UTF-8, by the rules of `decode_text_file`.
std::string read_text_file(const std::string& path);

/// Throws unless `write_file` is likely to succeed, so that no work is done in vain.
void check_writable(const std::string& path);

/// Replaces the file in one step, or on failure leaves it as it was. A symbolic link is followed.
void write_file(const std::string& path, std::string_view bytes);

inline std::span<const std::byte> as_bytes(std::string_view text) {
  return std::as_bytes(std::span(text));
}

}  // namespace ferrule::cli
