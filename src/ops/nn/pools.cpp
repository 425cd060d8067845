// Pools: the largest value, the mean or a norm of each window, or of each whole plane.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/cancellation.h"
#include "ops/elementwise/scalar.h"
#include "ops/nn/image.h"
#include "ops/nn/patches.h"
#include "ops/nn/statistics.h"
#include "ops/nn/window.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

constexpr ElementSet kMaxPooled = kFloats | kBytes;

/// The windows of one line of the output, which runs along the last axis. Only taps inside the
/// input are ever visited, so a huge window costs no more than the input's size.
class WindowLine {
 public:
  explicit WindowLine(const WindowAxes& axes) : axes_(axes), inner_(axes.back()) {}

  /// Lines are numbered through all planes.
  void move_to(int64_t line) {
    const size_t last = axes_.size() - 1;
    rows_.clear();
    rows_.push_back(0);
    padded_rows_ = 1;
    int64_t stride = inner_.input;
    start_ = line * inner_.output;
    for (size_t index = last; index-- > 0;) {
      const WindowAxis& axis = axes_[index];
      repeat_rows(axis, line % axis.output, stride);
      padded_rows_ *= padded_taps(axis, line % axis.output);
      line /= axis.output;
      stride *= axis.input;
    }
    plane_start_ = line * stride;
  }

  int64_t length() const { return inner_.output; }

  /// Where the line starts in the output.
  int64_t start() const { return start_; }

  /// Calls `visit` with the place in the input of each tap of a window, in rising order, and
  /// returns how many there were.
  template <typename Visit>
  int64_t for_each_tap(int64_t window, const Visit& visit) const {
    const int64_t first = inner_.position(window, 0);
    const bool whole = first >= 0 && inner_.position(window, inner_.kernel - 1) < inner_.input;
    const IndexRange taps = whole ? IndexRange{0, inner_.kernel} : taps_inside(inner_, window);
    for (const int64_t row : rows_) {
      for (int64_t tap = taps.begin; tap < taps.end; ++tap) {
        visit(plane_start_ + row + first + tap * inner_.dilation);
      }
    }
    checkpoints_.pass(std::ssize(rows_) * taps.size());
    return std::ssize(rows_) * taps.size();
  }

  /// The taps of a window that lie in the input or its padding, as opposed to overhanging them.
  double padded_size(int64_t window) const { return padded_rows_ * padded_taps(inner_, window); }

 private:
  static double padded_taps(WindowAxis axis, int64_t window) {
    axis.input += axis.pad_begin + axis.pad_end;
    axis.pad_begin = 0;
    return static_cast<double>(taps_inside(axis, window).size());
  }

  /// Repeats the rows found so far for each tap along one more axis.
  void repeat_rows(const WindowAxis& axis, int64_t window, int64_t stride) {
    const IndexRange taps = taps_inside(axis, window);
    const auto count = std::ssize(rows_);
    rows_.resize(count * taps.size());
    for (int64_t tap = taps.size(); tap-- > 0;) {
      for (int64_t row = 0; row < count; ++row) {
        rows_[tap * count + row] = rows_[row] + axis.position(window, taps.begin + tap) * stride;
      }
    }
  }

  const WindowAxes& axes_;
  WindowAxis inner_;
  SmallVector<int64_t, 32> rows_;  // Where each row under the windows starts in its plane.
  double padded_rows_ = 1;
  int64_t plane_start_ = 0;
  int64_t start_ = 0;
  mutable Checkpoints checkpoints_;
};

class Pool : public Operator {
 public:
  void infer(InferContext& node) const final {
    node.output(1).element = ElementType::kInt64;
    const Dims& image = image_shape(node, 0);
    const Dims sizes = window_.output_sizes(spatial_sizes(image), to_dims(window_.kernel_shape()));
    node.output(0).shape = image_dims(image[0], image[1], sizes);
    node.output(1).shape = image_dims(image[0], image[1], sizes);
  }

 protected:
  explicit Pool(const Attributes& attributes) : window_(Window::for_pool(attributes)) {}

  void for_each_line(RunContext& node, FunctionRef<void(const WindowLine&)> body) const {
    const WindowAxes axes = window_.resolve(spatial_sizes(node.input(0)));
    const int64_t length = axes.back().output;
    int64_t taps = 1;
    for (const WindowAxis& axis : axes) {
      taps = std::min<int64_t>(taps * axis.kernel, 64);
    }
    const int64_t lines = node.output(0).size() / length;
    node.team().for_range(lines, length * taps, [&](int64_t begin, int64_t end) {
      WindowLine line(axes);
      for (int64_t index = begin; index < end; ++index) {
        line.move_to(index);
        body(line);
      }
    });
  }

 private:
  Window window_;
};

/// Keeps the largest value, or NaN once it has seen one.
template <typename T>
class Largest {
 public:
  void add(T value) {
    largest_ = std::max(largest_, value);
    has_nan_ |= is_nan(value);
  }
  T result() const { return has_nan_ ? std::numeric_limits<T>::quiet_NaN() : largest_; }

 private:
  T largest_ = kLowest<T>;
  bool has_nan_ = false;
};

class MaxPool final : public Pool {
 public:
  explicit MaxPool(const Attributes& attributes)
      : Pool(attributes), column_major_(attributes.flag("storage_order")) {}

  void run(RunContext& node) const override {
    dispatch<kMaxPooled>(node.input(0).element(), [&]<typename T>() {
      const T* x = node.input(0).data<T>();
      for_each_line(node, [&](const WindowLine& line) {
        T* y = node.output(0).data<T>() + line.start();
        for (int64_t window = 0; window < line.length(); ++window) {
          Largest<T> largest;
          line.for_each_tap(window, [&](int64_t place) { largest.add(x[place]); });
          y[window] = largest.result();
        }
        if (node.has_output(1)) {
          find_indices(node.input(0), line, y, node.output(1).data<int64_t>() + line.start());
        }
      });
    });
  }

 private:
  /// The first place of each result, or -1 for a window that holds only padding.
  template <typename T>
  void find_indices(const Tensor& image, const WindowLine& line, const T* results,
                    int64_t* indices) const {
    const T* x = image.data<T>();
    for (int64_t window = 0; window < line.length(); ++window) {
      int64_t found = -1;
      line.for_each_tap(window, [&](int64_t place) {
        if (found < 0 && (x[place] == results[window] || is_nan(x[place]))) {
          found = place;
        }
      });
      indices[window] = column_major_ && found >= 0 ? to_column_major(image, found) : found;
    }
  }

  /// Reverses the order of the spatial axes in an index.
  static int64_t to_column_major(const Tensor& image, int64_t place) {
    int64_t within = 0;
    for (size_t axis = image.rank(); axis-- > 2;) {
      within = within * image.shape()[axis] + place % image.shape()[axis];
      place /= image.shape()[axis];
    }
    return place * plane_size(image) + within;
  }

  bool column_major_;
};

class AveragePool final : public Pool {
 public:
  explicit AveragePool(const Attributes& attributes)
      : Pool(attributes), counts_padding_(attributes.flag("count_include_pad")) {}

  void run(RunContext& node) const override {
    dispatch<kFloats>(node.input(0).element(), [&]<typename T>() {
      const T* x = node.input(0).data<T>();
      for_each_line(node, [&](const WindowLine& line) {
        T* y = node.output(0).data<T>() + line.start();
        for (int64_t window = 0; window < line.length(); ++window) {
          double sum = 0;
          const int64_t taps = line.for_each_tap(window, [&](int64_t place) { sum += x[place]; });
          const double count = counts_padding_ ? line.padded_size(window) : taps;
          y[window] = static_cast<T>(sum / count);
        }
      });
    });
  }

 private:
  bool counts_padding_;
};

/// The two halves of the norm of order `p`.
class Norm {
 public:
  explicit Norm(const Attributes& attributes) : order_(positive_integer(attributes, "p", 2)) {}

  double power(double value) const {
    return order_ == 2 ? value * value : std::pow(std::abs(value), order_);
  }
  double root(double sum) const {
    return order_ == 2 ? std::sqrt(sum) : std::pow(sum, 1.0 / order_);
  }

 private:
  int64_t order_;
};

class LpPool final : public Pool {
 public:
  explicit LpPool(const Attributes& attributes) : Pool(attributes), norm_(attributes) {}

  void run(RunContext& node) const override {
    dispatch<kFloats>(node.input(0).element(), [&]<typename T>() {
      const T* x = node.input(0).data<T>();
      for_each_line(node, [&](const WindowLine& line) {
        T* y = node.output(0).data<T>() + line.start();
        for (int64_t window = 0; window < line.length(); ++window) {
          double sum = 0;
          line.for_each_tap(window, [&](int64_t place) { sum += norm_.power(x[place]); });
          y[window] = static_cast<T>(norm_.root(sum));
        }
      });
    });
  }

 private:
  Norm norm_;
};

class GlobalPool : public Operator {
 public:
  void infer(InferContext& node) const final {
    const Dims& image = channel_shape(node, 0);
    node.output(0).shape = image_dims(image[0], image[1], Dims(image.size() - 2, 1));
  }

 protected:
  /// Sets each output to `reduce(plane, size)`.
  template <typename Reduce>
  static void reduce_planes(RunContext& node, const Reduce& reduce) {
    const Tensor& x = node.input(0);
    const int64_t size = plane_size(x);
    dispatch<kFloats>(x.element(), [&]<typename T>() {
      node.team().for_range(plane_count(x), size, [&](int64_t begin, int64_t end) {
        for (int64_t plane = begin; plane < end; ++plane) {
          node.output(0).data<T>()[plane] =
              static_cast<T>(reduce(x.data<T>() + plane * size, size));
        }
      });
    });
  }
};

class GlobalAveragePool final : public GlobalPool {
  void run(RunContext& node) const override {
    reduce_planes(node, [](const auto* plane, int64_t size) { return sum_of(plane, size) / size; });
  }
};

class GlobalMaxPool final : public GlobalPool {
  void run(RunContext& node) const override {
    reduce_planes(node, []<typename T>(const T* plane, int64_t size) {
      Largest<T> largest;
      std::for_each_n(plane, size, [&](T value) { largest.add(value); });
      return largest.result();
    });
  }
};

class GlobalLpPool final : public GlobalPool {
 public:
  explicit GlobalLpPool(const Attributes& attributes) : norm_(attributes) {}

  void run(RunContext& node) const override {
    reduce_planes(node, [&](const auto* plane, int64_t size) {
      return norm_.root(sum_of(plane, size, [&](double value) { return norm_.power(value); }));
    });
  }

 private:
  Norm norm_;
};

}  // namespace

OperatorTable pool_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "MaxPool", .create = make<MaxPool>, .most_outputs = 2, .elements = kMaxPooled},
      {.name = "AveragePool", .create = make<AveragePool>},
      {.name = "LpPool", .create = make<LpPool>},
      {.name = "GlobalAveragePool", .create = make<GlobalAveragePool>},
      {.name = "GlobalMaxPool", .create = make<GlobalMaxPool>},
      {.name = "GlobalLpPool", .create = make<GlobalLpPool>},
  });
  return kTable;
}

}  // namespace ferrule
