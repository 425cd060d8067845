#include "text/pipeline/framing.h"

#include <algorithm>
#include <utility>

#include "text/pipeline/vocabulary.h"

namespace ferrule {
namespace {

constexpr size_t kMostSlots = 256;

void cut_to(size_t room, std::vector<std::span<const TokenId>>& texts) {
  if (texts.size() == 2) {
    std::span<const TokenId>& shorter = texts[texts[0].size() > texts[1].size() ? 1 : 0];
    std::span<const TokenId>& longer = texts[texts[0].size() > texts[1].size() ? 0 : 1];
    shorter = shorter.first(std::min(shorter.size(), room / 2));
    longer = longer.first(std::min(longer.size(), room - shorter.size()));
  } else {
    texts[0] = texts[0].first(std::min(texts[0].size(), room));
  }
}

}  // namespace

Framing::Framing(const Spec& spec) {
  bool is_set = false;
  for (const Spec& step : spec.steps("processors")) {
    const std::string type = step["type"].string();
    if (type == "ByteLevel") {
      continue;  // It changes only offsets.
    }
    if (type == "TemplateProcessing") {
      single_ = read_template(step, "single", 1);
      pair_ = read_template(step, "pair", 2);
    } else if (type == "BertProcessing" || type == "RobertaProcessing") {
      const Slot start{step["cls"].at(1).index(kLargestTokenId)};
      const Slot end{step["sep"].at(1).index(kLargestTokenId)};
      single_ = {start, {.text = 0}, end};
      if (type == "BertProcessing") {
        pair_ = {start, {.text = 0}, end, {.text = 1, .type = 1}, {.id = end.id, .type = 1}};
      } else {
        pair_ = {start, {.text = 0}, end, end, {.text = 1}, end};
      }
    } else {
      step.refuse_type();
    }
    if (std::exchange(is_set, true)) {
      refuse("\"post_processor\" adds special tokens twice, which Ferrule does not implement");
    }
  }
}

std::vector<Framing::Slot> Framing::read_template(const Spec& spec, const char* key,
                                                  size_t text_count) {
  std::vector<Slot> slots;
  spec[key].for_each_item([&](const Spec& item) {
    if (const Spec sequence = item["Sequence"]; !sequence.is_null()) {
      const std::string name = sequence["id"].string();
      if (name != "A" && (name != "B" || text_count == 1)) {
        sequence["id"].reject(text_count == 1 ? "must be A" : "must be A or B");
      }
      slots.push_back({.text = name == "A" ? 0U : 1U, .type = sequence["type_id"].index()});
    } else {
      const Spec special = item["SpecialToken"];
      spec["special_tokens"][special["id"].string()]["ids"].for_each_item([&](const Spec& id) {
        slots.push_back({.id = id.index(kLargestTokenId), .type = special["type_id"].index()});
      });
    }
    if (slots.size() > kMostSlots) {
      spec[key].reject(text("is past the limit of {} tokens", kMostSlots));
    }
  });
  return slots;
}

Encoding Framing::apply(std::vector<std::span<const TokenId>> texts, bool adds_special_tokens,
                        size_t max_length) const {
  const std::vector<Slot>& slots = texts.size() == 1 ? single_ : pair_;
  if (max_length != 0) {
    const size_t specials = std::count_if(slots.begin(), slots.end(), [&](const Slot& slot) {
      return adds_special_tokens && slot.id != kNoToken;
    });
    require(specials <= max_length, "a length of {} has no room for the {} special tokens",
            max_length, specials);
    cut_to(max_length - specials, texts);
  }
  Encoding encoding;
  for (const Slot& slot : slots) {
    if (slot.id == kNoToken) {
      encoding.ids.insert(encoding.ids.end(), texts[slot.text].begin(), texts[slot.text].end());
    } else if (adds_special_tokens) {
      encoding.ids.push_back(slot.id);
    }
    encoding.type_ids.resize(encoding.ids.size(), slot.type);
  }
  return encoding;
}

}  // namespace ferrule
