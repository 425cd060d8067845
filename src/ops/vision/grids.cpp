// Sampling an image at a grid of points, and making such a grid. Points have coordinates from -1 to
// 1, listed from the innermost axis to the outermost.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "ops/builder.h"
#include "ops/nn/image.h"
#include "ops/operator.h"
#include "ops/retype.h"
#include "ops/vision/stencils.h"
#include "support/integers.h"
#include "support/interpolation.h"

namespace ferrule {
namespace {

class GridSample final : public Operator {
 public:
  explicit GridSample(const Attributes& attributes)
      : mode_(attributes.choice<Mode>("mode", {"linear", "nearest", "cubic"})),
        padding_(attributes.choice<Padding>("padding_mode", {"zeros", "border", "reflection"})),
        align_corners_(attributes.flag("align_corners")) {}

  void infer(InferContext& node) const override {
    node.require_element(1, kFloats);
    const Dims& image = image_shape(node, 0);
    const Dims& grid = node.shape(1, image.size());
    require(compatible(grid[0], image[0]) && compatible(grid.back(), std::ssize(image) - 2),
            "a grid of shape {} does not fit an input of shape {}", grid, image);
    node.output(0).shape = image_dims(image[0], image[1], {grid.begin() + 1, grid.end() - 1});
  }

  void run(RunContext& node) const override {
    constexpr int64_t kPointsAtOnce = 256;
    const int64_t points = plane_size(node.output(0));
    const int64_t chunks = ceil_div(points, kPointsAtOnce);
    const Shape& shape = node.input(0).shape();
    const int64_t cost = kPointsAtOnce * std::min<int64_t>(shape[1] + 16, 1024) * 8;
    node.team().for_range(shape[0] * chunks, cost, [&](int64_t begin, int64_t end) {
      Stencils stencils;
      for (int64_t chunk = begin; chunk < end; ++chunk) {
        const int64_t image = chunk / chunks;
        const int64_t first = chunk % chunks * kPointsAtOnce;
        stencils.clear();
        for (int64_t point = first; point < std::min(first + kPointsAtOnce, points); ++point) {
          locate(node, image * points + point, stencils);
        }
        for (int64_t plane = image * shape[1]; plane < (image + 1) * shape[1]; ++plane) {
          sample(node, stencils, plane * plane_size(node.input(0)), plane * points + first);
        }
      }
    });
  }

 private:
  enum class Mode { kLinear, kNearest, kCubic };
  enum class Padding { kZeros, kBorder, kReflection };

  void locate(const RunContext& node, int64_t point, Stencils& stencils) const {
    const std::span<const int64_t> sizes = spatial_sizes(node.input(0));
    dispatch<kFloats>(node.input(1).element(), [&]<typename T>() {
      const T* coordinate = node.input(1).data<T>() + (point + 1) * std::ssize(sizes);
      const auto place_of = [&](T given, int64_t size) -> T {
        return align_corners_ ? (given + 1) / 2 * (size - 1) : ((given + 1) * size - 1) / 2;
      };
      if (mode_ == Mode::kLinear && sizes.size() == 2) {  // The usual point needs no padding.
        const T y = place_of(coordinate[-1], sizes[0]);
        const T x = place_of(coordinate[-2], sizes[1]);
        if (y >= 0 && y < sizes[0] - 1 && x >= 0 && x < sizes[1] - 1) {
          return stencils.add_inner_point(y, x, sizes[1]);
        }
      }
      stencils.add_point();
      for (const int64_t size : sizes) {
        stencils.add_axis(size, taps_around(place_of(*--coordinate, size), size));
      }
    });
  }

  /// No element is named twice, so a point never has more taps than the plane has elements.
  SmallVector<Tap, 4> taps_around(double coordinate, int64_t size) const {
    SmallVector<Tap, 4> taps;
    const auto add = [&](int64_t index, double weight) {
      const int64_t place = size > 0 ? padded(index, size) : -1;
      auto* same = std::ranges::find(taps, place, &Tap::place);
      if (same != taps.end()) {
        same->weight += weight;
      } else if (place >= 0 && place < size) {
        taps.push_back({place, weight});
      }
    };
    if (mode_ == Mode::kNearest) {
      add(index_below(std::nearbyint(coordinate)), 1);
      return taps;
    }
    const int64_t below = index_below(coordinate);
    const double fraction = std::isinf(coordinate) ? 0 : coordinate - std::floor(coordinate);
    if (mode_ == Mode::kLinear) {
      add(below, 1 - fraction);
      add(below + 1, fraction);
      return taps;
    }
    for (int64_t step = -1; step <= 2; ++step) {
      add(below + step, cubic_weight(fraction - step, -0.75));
    }
    return taps;
  }

  /// The element that an index stands for, or an index outside for a zero.
  int64_t padded(int64_t index, int64_t size) const {
    if (padding_ == Padding::kZeros || (index >= 0 && index < size)) {
      return index;
    }
    if (padding_ == Padding::kBorder || size == 1) {
      return std::clamp<int64_t>(index, 0, size - 1);
    }
    // The mirrors stand on the end elements if corners are aligned, and otherwise beyond them.
    const int64_t period = 2 * (align_corners_ ? size - 1 : size);
    const int64_t phase = index - floor_div(index, period) * period;
    return phase < size ? phase : period - phase - (align_corners_ ? 0 : 1);
  }

  void sample(const RunContext& node, const Stencils& stencils, int64_t from, int64_t to) const {
    const Tensor& x = node.input(0);
    const Tensor& y = node.output(0);
    if (mode_ != Mode::kNearest) {
      return dispatch<kFloats>(x.element(), [&]<typename T>() {
        stencils.sample(x.data<T>() + from, y.data<T>() + to);
      });
    }
    dispatch_width(x.element(), [&]<typename T>() {
      T* out = y.raw<T>() + to;
      for (size_t point = 0; point < stencils.size(); ++point) {
        out[point] = stencils[point].empty() ? T() : x.raw<T>()[from + stencils[point][0].place];
      }
    });
  }

  Mode mode_;
  Padding padding_;
  bool align_corners_;
};

/// Leaves the kernel the modes' names of opset 20, and only float32 and float64 to compute with.
Values lower_grid_sample(Builder& builder, const Node& node) {
  const std::string mode = node.attributes.string("mode", "linear");
  if (mode == "bilinear" || mode == "bicubic") {
    Attributes attributes = node.attributes.passed_on();
    attributes.set("mode", mode.substr(2));
    return {builder.add(node.op, node.inputs(), attributes)};
  }
  if (kNarrowFloats.has(node.input(1)->type.element)) {
    Value* grid = builder.cast(node.input(1), ElementType::kFloat32);
    return {builder.add(node.op, {node.input(0), grid}, node.attributes.passed_on())};
  }
  const ElementType element = node.input(0)->type.element;
  if (mode == "nearest" || kFloats.has(element)) {
    return {};
  }
  return {builder.cast(computed_as(builder, node, interpolated_as(element), 1), element)};
}

class AffineGrid final : public Operator {
 public:
  explicit AffineGrid(const Attributes& attributes)
      : align_corners_(attributes.flag("align_corners")) {}

  void infer(InferContext& node) const override {
    Dims shape = node.integers(1);
    const int64_t rank = std::ssize(shape) - 2;
    require((rank == 2 || rank == 3) && compatible(node.shape(0), Dims{shape[0], rank, rank + 1}),
            "matrices of shape {} do not fit images of shape {}", node.shape(0), shape);
    shape.erase(shape.begin() + 1);
    shape.emplace_back(rank);
    node.output(0).shape = shape;
  }

  void run(RunContext& node) const override {
    const Tensor& grid = node.output(0);
    const int64_t rank = grid.shape().back();
    const int64_t width = grid.shape()[rank];
    const int64_t lines = grid.size() / rank / width;
    dispatch<kFloats>(grid.element(), [&]<typename T>() {
      node.team().for_range(lines, 16 * width, [&](int64_t begin, int64_t end) {
        for (int64_t line = begin; line < end; ++line) {
          fill_line(node.input(0).data<T>(), grid.shape(), line,
                    grid.data<T>() + line * width * rank);
        }
      });
    });
  }

 private:
  double coordinate(int64_t index, int64_t size) const {
    if (align_corners_) {
      return size > 1 ? 2.0 * index / (size - 1) - 1 : -1;
    }
    return (2.0 * index + 1) / size - 1;
  }

  template <typename T>
  void fill_line(const T* matrices, const Shape& shape, int64_t line, T* out) const {
    const int64_t rank = shape.back();
    std::array<double, 4> point = {1, 1, 1, 1};
    for (int64_t axis = 1; axis < rank; line /= shape[rank - axis++]) {
      point[axis] = coordinate(line % shape[rank - axis], shape[rank - axis]);
    }
    const T* matrix = matrices + line * rank * (rank + 1);
    for (int64_t index = 0; index < shape[rank]; ++index) {
      point[0] = coordinate(index, shape[rank]);
      for (const T* row = matrix; row < matrix + rank * (rank + 1); row += rank + 1) {
        *out++ = static_cast<T>(std::inner_product(row, row + rank + 1, point.begin(), 0.0));
      }
    }
  }

  bool align_corners_;
};

}  // namespace

OperatorTable grid_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "GridSample",
       .create = make<GridSample>,
       .lower = lower_grid_sample,
       .inputs = {2, 2},
       .elements = kAnyElement},
      {.name = "AffineGrid", .create = make<AffineGrid>, .inputs = {2, 2}, .sizes_from = {1}},
  });
  return kTable;
}

}  // namespace ferrule
