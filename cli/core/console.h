#pragma once

#include <string>
#include <string_view>
#include <vector>

// Results go to standard output and everything else to standard error. All but `print` escape
// control characters, so text from a model or a file may be passed as it is.
namespace ferrule::cli {

enum class Verbosity { kQuiet, kNormal, kVerbose };

void set_verbosity(Verbosity level);
Verbosity verbosity();

/// Writes the bytes to standard output as they are.
void print(std::string_view bytes);

void print_line(std::string_view line = {});

/// Prints an empty line and the title.
void print_heading(std::string_view title);

/// Throws if anything that was printed did not arrive.
void flush_output();

void report_error(std::string_view message);
void report_warning(std::string_view message);
void report_progress(std::string_view message);

/// Shown only with --verbose.
void report_detail(std::string_view message);

/// Rows printed in aligned columns.
class Table {
 public:
  /// `alignment` has a '<' or a '>' for each column.
  explicit Table(std::string alignment, size_t indent = 2)
      : alignment_(std::move(alignment)), indent_(indent) {}

  void add(std::vector<std::string> row);
  void print() const;

 private:
  std::string alignment_;
  size_t indent_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace ferrule::cli
