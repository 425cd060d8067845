#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ferrule::jinja {

/// A template comes with a downloaded model, so what it may use is bounded.
struct Limits {
  /// A step is one operation on a value, or on 32 bytes of one.
  size_t steps = 20'000'000;
  /// Of all the values that are alive at once.
  size_t memory_bytes = size_t{256} << 20;
  /// Of the output, and of any other string.
  size_t text_bytes = size_t{32} << 20;
};

/// What is left of the limits. All values are made and destroyed during the life of a budget, on
/// its thread, and draw on it. The functions below throw when it runs out.
class Budget {
 public:
  explicit Budget(const Limits& limits);
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget();
};

void spend(size_t steps);
void spend_on_bytes(size_t bytes);

/// Throws unless a string of this size is allowed.
void check_text_size(size_t size);

void append(std::string& text, std::string_view more);

/// Counts memory against the budget for as long as it lives.
class Holding {
 public:
  explicit Holding(size_t bytes = 0) { add(bytes); }
  Holding(Holding&& other) noexcept;
  Holding& operator=(Holding&& other) noexcept;
  ~Holding();

  void add(size_t bytes);

 private:
  size_t bytes_ = 0;
};

/// One level of recursion, in the parser or in the interpreter.
class Nesting {
 public:
  Nesting();
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting();
};

/// Throws if a tree of syntax or of values is too deep to be walked.
void check_depth(int depth);

}  // namespace ferrule::jinja
