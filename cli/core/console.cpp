#include "cli/core/console.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "cli/core/failure.h"
#include "cli/core/text.h"
#include "cli/core/unicode.h"

namespace ferrule::cli {
namespace {

/// A longer cell pushes its own row out of line rather than widening every other.
constexpr size_t kWidestColumn = 60;

Verbosity current_verbosity = Verbosity::kNormal;

/// Later lines are indented, so that none can pass for a message of its own.
void report(Verbosity least, std::string_view prefix, std::string_view message) {
  if (current_verbosity < least) {
    return;
  }
  std::vector<std::string> lines;
  for (const std::string_view line : split(message, "\n")) {
    lines.push_back(printable(line));
  }
  std::fflush(stdout);
  std::fputs(fmt::format("{}{}\n", prefix, join(lines, "\n  ")).c_str(), stderr);
}

size_t count_characters(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

void set_verbosity(Verbosity level) {
  current_verbosity = level;
}

Verbosity verbosity() {
  return current_verbosity;
}

void print(std::string_view bytes) {
  std::fwrite(bytes.data(), 1, bytes.size(), stdout);
}

void print_line(std::string_view line) {
  print(printable(line) + '\n');
}

void print_heading(std::string_view title) {
  print_line();
  print_line(title);
}

void flush_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    fail("cannot write to standard output: {}", std::strerror(errno));
  }
}

void report_error(std::string_view message) {
  report(Verbosity::kQuiet, "ferrule: error: ", message);
}

void report_warning(std::string_view message) {
  report(Verbosity::kNormal, "ferrule: warning: ", message);
}

void report_progress(std::string_view message) {
  report(Verbosity::kNormal, "", message);
}

void report_detail(std::string_view message) {
  report(Verbosity::kVerbose, "", message);
}

void Table::add(std::vector<std::string> row) {
  for (std::string& cell : row) {
    cell = printable(cell);
  }
  rows_.push_back(std::move(row));
}

void Table::print() const {
  std::vector<size_t> widths(alignment_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::clamp(count_characters(row[i]), widths[i], kWidestColumn);
    }
  }
  for (const auto& row : rows_) {
    std::string line(indent_, ' ');
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - std::min(count_characters(row[i]), widths[i]), ' ');
      line.append(alignment_[i] == '>' ? padding + row[i] : row[i] + padding).append("  ");
    }
    line.erase(line.find_last_not_of(' ') + 1);
    cli::print(line + '\n');
  }
}

}  // namespace ferrule::cli
