// An input is a tokenizer.json, a zero, and any bytes, which serve as text and as token ids.
#include "text/tokenizer.h"
#include "base/unicode.h"
#include "support/deadline.h"
#include "support/target.h"
#include "support/two_parts.h"
#include "text/token_stream.h"

namespace ferrule::fuzz {
namespace {

void check_decoding(const std::shared_ptr<const Tokenizer>& tokenizer,
                    const std::vector<TokenId>& ids, const std::string& stop) {
  const std::string whole = tokenizer->decode(ids, true);
  TokenStream stream(tokenizer, {.stop_strings = {stop}});
  std::string joined;
  for (size_t i = 0; i <= ids.size(); ++i) {
    const std::string piece = i < ids.size() ? stream.push(ids[i]) : stream.finish();
    expect(valid_prefix(piece) == piece.size(), "each piece is whole UTF-8");
    joined += piece;
  }
  expect(joined == whole.substr(0, whole.find(stop)), "a stream is the whole, up to the stop");
}

void exercise(std::string_view file, std::string_view bytes) {
  const auto tokenizer = std::make_shared<const Tokenizer>(Spec::parse(file), TokenizerSettings());
  const std::string stop = repair_utf8(bytes.substr(bytes.size() / 2, 3)) + "a";

  std::vector<TokenId> ids;
  for (const char byte : bytes) {
    ids.push_back(static_cast<TokenId>(static_cast<uint8_t>(byte) % (tokenizer->size() + 1)));
  }
  check_decoding(tokenizer, ids, stop);

  const Encoding encoding = tokenizer->encode(bytes);
  expect(encoding.ids.size() == encoding.type_ids.size(), "each token has a type");
  check_decoding(tokenizer, encoding.ids, stop);
  tokenizer->encode(bytes.substr(bytes.size() / 2), {.pair = stop, .max_length = 8});
}

}  // namespace
}  // namespace ferrule::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace ferrule::fuzz;
  const auto [file, bytes] = split_at_zero(data, size);
  const Deadline deadline;
  try {
    exercise(file, bytes);
  } catch (const ferrule::Error& error) {
    expect(*error.what() != '\0', "an error has a message");
  }
  return 0;
}
