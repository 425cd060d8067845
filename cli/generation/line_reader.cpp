#include "cli/generation/line_reader.h"

#include <histedit.h>
#include <langinfo.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <clocale>
#include <csignal>
#include <cstdio>
#include <iostream>
#include <memory>

#include "cli/core/console.h"
#include "cli/core/unicode.h"

namespace ferrule::cli {
namespace {

class Editor {
 public:
  Editor() {
    // Models take UTF-8, and so does any terminal that is set up as plain "C".
    if (std::setlocale(LC_CTYPE, "") == nullptr ||
        std::string_view(nl_langinfo(CODESET)) != "UTF-8") {
      std::setlocale(LC_CTYPE, "C.UTF-8");
    }
    editor_.reset(el_init("ferrule", stdin, stdout, stderr));
    constexpr int kLinesOfHistory = 500;
    history(history_.get(), &event_, H_SETSIZE, kLinesOfHistory);
    el_set(editor_.get(), EL_HIST, history, history_.get());
    el_set(editor_.get(), EL_EDITOR, "emacs");
    el_set(editor_.get(), EL_BIND, "^I", "ed-insert", nullptr);
    el_set(editor_.get(), EL_SIGNAL, 1);
    el_set(
        editor_.get(), EL_PROMPT, +[](EditLine*) { return prompt_; });
  }

  /// With its line end. An empty string after Ctrl-C.
  std::optional<std::string> read_line(bool goes_on) {
    prompt_ = goes_on ? ". " : "> ";
    // Without SA_RESTART, so that the signal ends the read.
    struct sigaction ignoring {};
    struct sigaction previous {};
    ignoring.sa_handler = [](int) {};
    sigaction(SIGINT, &ignoring, &previous);
    // Left to itself, libedit shows the prompt first, and a Ctrl-D typed before it switches the
    // terminal's mode is lost.
    el_set(editor_.get(), EL_PREP_TERM, 1);
    int count = 0;
    const char* line = el_gets(editor_.get(), &count);
    const bool was_interrupted = line == nullptr && count < 0 && errno == EINTR;
    sigaction(SIGINT, &previous, nullptr);
    if (line == nullptr) {
      print_line();
      return was_interrupted ? std::optional<std::string>("") : std::nullopt;
    }
    if (count > 1) {
      history(history_.get(), &event_, H_ENTER, line);
    }
    return line;
  }

 private:
  static inline const char* prompt_ = nullptr;
  std::unique_ptr<History, void (*)(History*)> history_{history_init(), history_end};
  std::unique_ptr<EditLine, void (*)(EditLine*)> editor_{nullptr, el_end};
  HistEvent event_{};
};

std::optional<std::string> next_line(bool goes_on) {
  if (is_interactive()) {
    static Editor editor;
    return editor.read_line(goes_on);
  }
  std::string line;
  return std::getline(std::cin, line) ? std::optional(line + "\n") : std::nullopt;
}

/// Whether more follows a line at a terminal sooner than anyone types.
bool is_pasting() {
  constexpr int kMilliseconds = 10;
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return is_interactive() && poll(&input, 1, kMilliseconds) > 0;
}

}  // namespace

bool is_interactive() {
  return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0;
}

std::optional<std::string> read_message() {
  std::string message;
  while (const std::optional<std::string> line = next_line(!message.empty())) {
    if (line->empty()) {
      return "";
    }
    message += line->substr(0, line->find_last_not_of("\r\n") + 1);
    if (is_pasting()) {
      message += '\n';
      continue;
    }
    if (!message.ends_with('\\')) {
      return message.substr(message.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
    }
    message.back() = '\n';
  }
  return message.empty() || is_interactive() ? std::nullopt : std::optional(message);
}

}  // namespace ferrule::cli
