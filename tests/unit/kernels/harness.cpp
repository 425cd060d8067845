#include "harness.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <new>
#include <numbers>

#include "base/memory.h"
#include "base/thread_pool.h"
#include "support/integers.h"

namespace ferrule::kernels {

Fenced Fenced::for_bytes(size_t bytes) {
  return Fenced(std::vector<float>(round_up(bytes, kAlignment) / sizeof(float), NAN));
}

Fenced::Fenced(std::span<const float> values) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const size_t usable = round_up(values.size_bytes(), page);
  void* start =
      mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED || mprotect(static_cast<char*>(start) + usable, page, PROT_NONE) != 0) {
    throw std::bad_alloc();
  }
  mapping_ = {static_cast<std::byte*>(start), usable + page};
  values_ = {reinterpret_cast<float*>(&mapping_[usable]) - values.size(), values.size()};
  std::copy(values.begin(), values.end(), values_.begin());
}

Fenced::~Fenced() {
  munmap(mapping_.data(), mapping_.size());
}

int64_t Dice::between(int64_t low, int64_t high) {
  state_ = state_ * 6364136223846793005U + 1442695040888963407U;
  return low + static_cast<int64_t>(state_ >> 33) % (high - low + 1);
}

int64_t Dice::size(int64_t usual, int64_t most) {
  return one_in(40) ? 0 : between(1, one_in(5) ? most : usual);
}

std::vector<float> Dice::floats(int64_t count, float spread) {
  constexpr int64_t kSteps = 1 << 23;
  std::vector<float> values(count);
  for (float& value : values) {
    value = static_cast<float>(between(-kSteps, kSteps)) / kSteps * spread;
  }
  return values;
}

Activation Dice::activation() {
  const int64_t last = one_in(2) ? Activation::kClip : Activation::kGeluTanh;
  return {static_cast<Activation::Kind>(between(0, last)), 0.25F, 0.75F};
}

WindowAxis Dice::window(int64_t most_input, int64_t most_kernel) {
  WindowAxis axis{.input = size(most_input, most_input),
                  .kernel = between(1, most_kernel),
                  .stride = one_in(2) ? 1 : between(1, 3),
                  .dilation = one_in(4) ? between(2, 3) : 1};
  const int64_t span = (axis.kernel - 1) * axis.dilation + 1;
  axis.pad_begin = between(0, span);
  axis.pad_end = between(0, span);
  const int64_t slack = axis.pad_begin + axis.input + axis.pad_end - span;
  axis.output = slack < 0 ? 0 : (slack + between(0, axis.stride - 1)) / axis.stride + 1;
  return axis;
}

double activated(const Activation& activation, double x) {
  const double alpha = activation.alpha;
  const double beta = activation.beta;
  if (std::isnan(x)) {
    return x;
  }
  switch (activation.kind) {
    case Activation::kNone: return x;
    case Activation::kRelu: return std::max(x, 0.0);
    case Activation::kClip: return std::min(std::max(x, alpha), beta);
    case Activation::kLeakyRelu: return x < 0 ? alpha * x : x;
    case Activation::kSigmoid: return 1 / (1 + std::exp(-x));
    case Activation::kTanh: return std::tanh(x);
    case Activation::kHardSigmoid: return std::clamp(alpha * x + beta, 0.0, 1.0);
    case Activation::kHardSwish: return x * std::clamp(x / 6 + 0.5, 0.0, 1.0);
    case Activation::kSwish: return x / (1 + std::exp(-alpha * x));
    case Activation::kGelu: return x / 2 * (1 + std::erf(x / std::numbers::sqrt2));
    case Activation::kGeluTanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Activation::kExp: return std::exp(x);
    case Activation::kErf: return std::erf(x);
    case Activation::kLog: return std::log(x);
    case Activation::kSin: return std::sin(x);
    case Activation::kCos: return std::cos(x);
  }
  return NAN;
}

EpilogueCase::EpilogueCase(Dice& dice, int64_t rows, int64_t columns)
    : rows_(rows),
      columns_(columns),
      stride_(columns + (dice.one_in(3) ? dice.between(1, 9) : 0)),
      before_(dice.floats(rows > 0 ? (rows - 1) * stride_ + columns : 0)),
      residual_(before_),
      bias_(dice.floats(columns)),
      has_bias_(!dice.one_in(3)),
      has_residual_(dice.one_in(2)),
      is_in_place_(dice.one_in(2)),
      activation_(dice.activation()) {}

Epilogue EpilogueCase::for_output(const float* output) const {
  const float* residual = is_in_place_ ? output : residual_.data();
  return {.bias = has_bias_ ? bias_.data() : nullptr,
          .residual = has_residual_ ? residual : nullptr,
          .residual_stride = stride_ == columns_ ? 0 : stride_,
          .activation = activation_};
}

std::vector<double> EpilogueCase::expected(const std::vector<double>& result) const {
  std::vector<double> output(before_.begin(), before_.end());
  for (int64_t row = 0; row < rows_; ++row) {
    for (int64_t column = 0; column < columns_; ++column) {
      double& value = output[row * stride_ + column];
      value = activated(activation_, result[row * columns_ + column] + (has_residual_ ? value : 0) +
                                         (has_bias_ ? bias_.data()[column] : 0));
    }
  }
  return output;
}

testing::AssertionResult is_close(const std::vector<float>& actual,
                                  const std::vector<double>& expected, double tolerance) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " values, not " << expected.size();
  }
  for (size_t i = 0; i < actual.size(); ++i) {
    const double error = std::abs(actual[i] - expected[i]) / std::max(1.0, std::abs(expected[i]));
    const bool both_nan = std::isnan(actual[i]) && std::isnan(expected[i]);
    if (!(both_nan || actual[i] == expected[i] || error <= tolerance)) {
      return testing::AssertionFailure()
             << "element " << i << " is " << actual[i] << ", not " << expected[i];
    }
  }
  return testing::AssertionSuccess();
}

void expect_everywhere(const std::vector<float>& before, const std::vector<double>& expected,
                       double tolerance, FunctionRef<void(const Kernels&, Team&, float*)> kernel) {
  static ThreadPool& pool = *new ThreadPool(kMostThreads);
  for (const Kernels& kernels : available_kernels()) {
    const auto run = [&](int threads) {
      const Fenced output(before);
      Team team(pool, threads);
      kernel(kernels, team, output.data());
      return output.values();
    };
    const std::vector<float> alone = run(1);
    ASSERT_TRUE(is_close(alone, expected, tolerance)) << "on " << kernels.name;
    for (const int threads : {2, kMostThreads}) {
      const std::vector<float> together = run(threads);
      ASSERT_TRUE(alone.empty() ||
                  std::memcmp(alone.data(), together.data(), alone.size() * sizeof(float)) == 0)
          << threads << " threads change the result on " << kernels.name;
    }
  }
}

}  // namespace ferrule::kernels
