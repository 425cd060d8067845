#include "generate/search/generator.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

#include "base/error.h"

namespace ferrule {
namespace {

bool is_identity(std::span<const size_t> sources, size_t rows) {
  size_t next = 0;
  return sources.size() == rows &&
         std::ranges::all_of(sources, [&](size_t source) { return source == next++; });
}

void check_prompt(std::span<const int32_t> prompt, const DecoderSettings& settings) {
  require(!prompt.empty(), "a prompt needs at least one token");
  settings.require_known(prompt);
}

}  // namespace

Generator::Generator(std::shared_ptr<const Decoder> decoder,
                     std::shared_ptr<const Tokenizer> tokenizer)
    : decoder_(std::move(decoder)),
      tokenizer_(std::move(tokenizer)),
      options_(decoder_->settings()),
      state_(decoder_, 1),
      rows_(1) {}

void Generator::listen(const EncodedSource& source) {
  rewind(0);
  state_.listen(source);
  is_listening_ = true;
}

Tensor Generator::alignment(int64_t begin, const Cancellation* cancellation) {
  catch_up(cancellation);
  return state_.alignment(0, begin);
}

void Generator::start(Prompts prompts, SearchOptions options) {
  options.check(decoder_->settings());
  std::vector<std::vector<int32_t>> copies;
  for (const std::span<const int32_t> prompt : prompts) {
    copies.emplace_back(prompt.begin(), prompt.end());
  }
  begin(std::move(copies), options);
  options_ = std::move(options);
  state_.set_chunk_size(options_.chunk_size);
  samplers_.clear();
}

std::vector<std::vector<int32_t>> Generator::sequences_so_far() const {
  require(rows_.size() == prompt_count_ || prompt_count_ == 0,
          "each prompt has become {} sequences, so there is no one to go on from: start anew",
          options_.rows_per_prompt());
  std::vector<std::vector<int32_t>> sequences;
  for (const Sequence& row : std::span(rows_).first(prompt_count_)) {
    sequences.push_back(row.tokens);
  }
  return sequences;
}

void Generator::append(Prompts more) {
  std::vector<std::vector<int32_t>> prompts = sequences_so_far();
  require(prompts.empty() || prompts.size() == more.size(),
          "there are {} sequences, but tokens were given for {}", prompts.size(), more.size());
  prompts.resize(more.size());
  for (size_t row = 0; row < more.size(); ++row) {
    prompts[row].insert(prompts[row].end(), more[row].begin(), more[row].end());
  }
  prompt_count_ == 0 ? begin(std::move(prompts), options_) : restart(std::move(prompts), options_);
}

void Generator::rewind(int64_t length) {
  std::vector<std::vector<int32_t>> prompts;
  if (length != 0) {
    prompts = sequences_so_far();
    const int64_t longest =
        prompts.empty() ? 0 : std::ranges::max(rows_, {}, &Sequence::length).length();
    require(length > 0 && length <= longest, "cannot rewind to {} tokens: there are {}", length,
            longest);
  }
  for (std::vector<int32_t>& prompt : prompts) {
    prompt.resize(std::min<size_t>(prompt.size(), length));
  }
  restart(std::move(prompts), options_);
}

void Generator::begin(std::vector<std::vector<int32_t>> prompts, const SearchOptions& options) {
  const DecoderSettings& settings = decoder_->settings();
  require(!settings.speech || is_listening_ || prompts.empty(),
          "the model takes speech, and no prompt of text: transcribe with it");
  if (!settings.has_encoder || settings.speech) {
    return restart(std::move(prompts), options);
  }
  for (const std::vector<int32_t>& prompt : prompts) {
    check_prompt(prompt, settings);
    require(std::ssize(prompt) <= settings.longest_source,
            "the prompt has {} tokens, but the model's encoder takes {}", prompt.size(),
            settings.longest_source);
  }
  restart(std::vector(prompts.size(), std::vector{*settings.start_token}), options);
  unread_sources_ = std::move(prompts);
}

/// With no prompts, the rows stay for the sake of their caches.
void Generator::restart(std::vector<std::vector<int32_t>> prompts, const SearchOptions& options) {
  const DecoderSettings& settings = decoder_->settings();
  std::vector<Sequence> rows;
  for (std::vector<int32_t>& prompt : prompts) {
    check_prompt(prompt, settings);
    rows.push_back({std::move(prompt)});
    rows.back().begin(options, settings.context_length, tokenizer_);
  }
  is_caught_up_ = false;
  host_logits_ = {};
  if (!rows.empty()) {
    reuse_cache(rows);
    rows_ = std::move(rows);
  }
  prompt_count_ = prompts.size();
  searches_.assign(prompt_count_, {});
}

void Generator::reuse_cache(std::span<const Sequence> prompts) {
  std::vector<size_t> sources(prompts.size());
  std::vector<int64_t> kept(prompts.size(), -1);
  // The cache of a row with another source is of no use.
  const size_t choices = decoder_->settings().has_encoder && !is_listening_ ? 1 : rows_.size();
  for (size_t prompt = 0; prompt < prompts.size(); ++prompt) {
    // Its own row is tried first, since that needs no copy.
    for (size_t offset = 0; offset < choices; ++offset) {
      const size_t row = (prompt + offset) % rows_.size();
      const std::span<const int32_t> cached =
          std::span(rows_[row].tokens).first(state_.length(row));
      const int64_t common =
          std::ranges::mismatch(cached, prompts[prompt].tokens).in1 - cached.begin();
      if (common > kept[prompt]) {
        kept[prompt] = common;
        sources[prompt] = row;
      }
    }
  }
  if (!is_identity(sources, rows_.size())) {
    state_.reorder(sources);
  }
  for (size_t row = 0; row < prompts.size(); ++row) {
    state_.rewind(row, kept[row]);
  }
}

void Generator::catch_up(const Cancellation* cancellation) {
  require(prompt_count_ > 0, "there is no prompt yet");
  if (is_caught_up_) {
    return;
  }
  for (; !unread_sources_.empty(); unread_sources_.pop_back()) {
    state_.encode(unread_sources_.size() - 1, unread_sources_.back(), cancellation);
    tokens_run_ += std::ssize(unread_sources_.back());
  }
  // Once all have ended, the logits that follow them may still be asked for.
  const bool skips_ended = !is_done();
  unseen_.assign(rows_.size(), {});
  int64_t count = 0;
  for (size_t row = 0; row < rows_.size(); ++row) {
    if (skips_ended && rows_[row].has_ended()) {
      continue;
    }
    if (state_.length(row) == rows_[row].length()) {
      state_.rewind(row, rows_[row].length() - 1);  // Logits come only from running a token.
    }
    unseen_[row] = std::span(rows_[row].tokens).subspan(state_.length(row));
    count += std::ssize(unseen_[row]);
  }
  state_.append(unseen_, cancellation);
  tokens_run_ += count;
  is_caught_up_ = true;
}

void Generator::make_ready(const Cancellation* cancellation) {
  catch_up(cancellation);
  const size_t copies = options_.rows_per_prompt();
  if (rows_.size() == prompt_count_ * copies) {
    return;
  }
  std::vector<size_t> sources;
  std::vector<Sequence> rows;
  for (size_t row = 0; row < prompt_count_ * copies; ++row) {
    sources.push_back(row / copies);
    rows.push_back(rows_[row / copies]);
  }
  state_.reorder(sources);
  rows_ = std::move(rows);
}

std::span<float> Generator::logits(const Cancellation* cancellation) {
  make_ready(cancellation);
  if (host_logits_.empty()) {
    host_logits_ = state_.logits();
  }
  return host_logits_;
}

bool Generator::is_done() const {
  return prompt_count_ > 0 && std::ranges::all_of(rows_, &Sequence::has_ended);
}

void Generator::step(const Cancellation* cancellation) {
  if (is_done()) {
    const Sequence& row = rows_[0];
    require(row.length() < row.longest, "another token would make {}, but the {} is {}",
            row.length() + 1,
            row.longest == decoder_->settings().context_length ? "model's context" : "limit",
            row.longest);
    fail(ErrorCode::kInvalidArgument, "every sequence has ended: append tokens, or rewind");
  }
  make_ready(cancellation);
  if (options_.num_beams > 1) {
    step_beams();
  } else {
    step_each();
  }
  is_caught_up_ = false;
  host_logits_ = {};
}

void Generator::step_each() {
  const size_t top = options_.top_k > 0 ? options_.top_k : Ranking::kAll;
  ranking_.rank(state_, rows_, options_, {options_.samples() ? top : 1, false, host_logits_});
  while (options_.samples() && samplers_.size() < rows_.size()) {
    const int64_t seed = options_.random_seed;
    samplers_.emplace_back(seed >= 0 ? seed : std::random_device()(), samplers_.size());
  }
  for (size_t row = 0; row < rows_.size(); ++row) {
    if (!rows_[row].has_ended()) {
      const std::span<Candidate> best = ranking_.of(row);
      const Candidate next = options_.samples() ? samplers_[row].draw(best, options_) : best[0];
      rows_[row].extend(next.token, options_);
      rows_[row].score += options_.rules ? next.score : 0;
    }
  }
}

void Generator::step_beams() {
  const size_t beams = options_.num_beams;
  ranking_.rank(state_, rows_, options_,
                {BeamSearch::candidates_needed(options_), true, host_logits_});
  std::vector<size_t> sources(rows_.size());
  std::iota(sources.begin(), sources.end(), 0);
  // These are copies, so that a failure to reorder leaves the rows true to their caches.
  std::vector<Sequence> rows = rows_;
  std::vector<BeamSearch> searches = searches_;
  for (size_t first = 0; first < rows.size(); first += beams) {
    if (!rows[first].has_ended()) {
      searches[first / beams].step(std::span(rows).subspan(first, beams), first, ranking_, options_,
                                   std::span(sources).subspan(first, beams));
    }
  }
  if (!is_identity(sources, rows.size())) {
    state_.reorder(sources);
  }
  rows_ = std::move(rows);
  searches_ = std::move(searches);
}

const Sequence& Generator::result(size_t index) const {
  require(index < result_count(), "there is no sequence {}: there are {}", index, result_count());
  const size_t prompt = index / options_.num_return_sequences;
  const size_t rank = index % options_.num_return_sequences;
  const size_t copies = rows_.size() / prompt_count_;
  const std::vector<Sequence>& hypotheses = searches_[prompt].hypotheses();
  if (rows_[prompt * copies].has_ended() && !hypotheses.empty()) {
    return hypotheses[std::min(rank, hypotheses.size() - 1)];
  }
  return rows_[prompt * copies + std::min(rank, copies - 1)];
}

}  // namespace ferrule
