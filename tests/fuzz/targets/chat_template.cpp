// An input is a template, and after a zero its variables as JSON.
#include "base/unicode.h"
#include "support/deadline.h"
#include "support/target.h"
#include "support/two_parts.h"
#include "text/chat.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace ferrule;
  constexpr jinja::Limits kSmall{.steps = 20'000, .memory_bytes = 1 << 20, .text_bytes = 1 << 16};
  const auto [source, variables] = fuzz::split_at_zero(data, size);
  const Chat chat{.messages = R"([{"role": "system", "content": "Be brief."},
                                  {"role": "user", "content": "Caf\u00e9?"}])",
                  .variables = variables.empty() ? "{}" : variables,
                  .chat_template = source};
  const fuzz::Deadline deadline;
  try {
    const std::string prompt = render_chat({}, chat, kSmall);
    fuzz::expect(valid_prefix(prompt) == prompt.size(), "a prompt is UTF-8");
    fuzz::expect(prompt.size() <= kSmall.text_bytes, "a prompt is within the limit");
  } catch (const Error& error) {
    fuzz::expect(*error.what() != '\0', "an error has a message");
  }
  return 0;
}
