// Pooling of regions of interest to a fixed size.

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/cancellation.h"
#include "ops/builder.h"
#include "ops/elementwise/scalar.h"
#include "ops/linear/product.h"
#include "ops/nn/image.h"
#include "ops/operator.h"
#include "ops/vision/stencils.h"
#include "support/interpolation.h"

namespace ferrule {
namespace {

/// Input 0 holds images, and input 1 a row for each region that ends with x1, y1, x2, y2.
class RegionPool : public Operator {
 protected:
  RegionPool(const Attributes& attributes, int64_t height, int64_t width)
      : height_(height), width_(width), scale_(attributes.real("spatial_scale", 1)) {}

  int64_t height() const { return height_; }
  int64_t width() const { return width_; }

  void infer_result(InferContext& node, int64_t row_length) const {
    node.require_same_element(0, 2);
    const Dims& regions = node.shape(1, 2);
    require(compatible(regions[1], row_length),
            "each region should have {} values, but the regions have shape {}", row_length,
            regions);
    node.output(0).shape = {regions[0], node.shape(0, 4)[1], height_, width_};
  }

  /// A region's corners in elements of the image: x1, y1, x2, y2.
  template <typename T>
  std::array<T, 4> corners(const RunContext& node, int64_t region) const {
    std::array<T, 4> values;
    const T* row_end = node.input(1).data<T>() + (region + 1) * node.input(1).shape()[1];
    std::transform(row_end - 4, row_end, values.begin(), [&](T value) {
      // Beyond this, the difference of two could overflow.
      require(std::abs(value * scale_) < 1e18F, "region {} has a corner at {}", region, value);
      return value * scale_;
    });
    return values;
  }

  /// Sets each output of a region to `pool(plane, row, column)`.
  template <typename T, typename Pool>
  void fill_region(const RunContext& node, int64_t region, int64_t image, const Pool& pool) const {
    const Tensor& x = node.input(0);
    require(image >= 0 && image < x.shape()[0], "region {} is in image {}, but there are {} images",
            region, image, x.shape()[0]);
    const int64_t channels = x.shape()[1];
    T* out = node.output(0).data<T>() + region * channels * height_ * width_;
    for (int64_t channel = 0; channel < channels; ++channel) {
      const T* plane = x.data<T>() + (image * channels + channel) * plane_size(x);
      for (int64_t row = 0; row < height_; ++row) {
        check_cancelled();
        for (int64_t column = 0; column < width_; ++column) {
          *out++ = pool(plane, row, column);
        }
      }
    }
  }

  /// Calls `body<T>(region)` on each region, in parallel.
  template <typename Body>
  static void for_each_region(RunContext& node, const Body& body) {
    const Tensor& y = node.output(0);
    node.team().for_range(
        y.shape()[0], 16 * (y.size() / y.shape()[0]), [&](int64_t begin, int64_t end) {
          for (int64_t region = begin; region < end; ++region) {
            dispatch<kFloats>(y.element(),
                              [&]<typename T>() { body.template operator()<T>(region); });
          }
        });
  }

 private:
  int64_t height_;
  int64_t width_;
  float scale_;
};

class RoiAlign final : public RegionPool {
 public:
  explicit RoiAlign(const Attributes& attributes)
      : RegionPool(attributes, positive_integer(attributes, "output_height", 1),
                   positive_integer(attributes, "output_width", 1)),
        mode_(attributes.choice<Mode>("mode", {"avg", "max"})),
        origin_(attributes.choice<Origin>("coordinate_transformation_mode",
                                          {"half_pixel", "output_half_pixel"})),
        samples_(attributes.integer("sampling_ratio", 0)) {
    if (samples_ > kMostSamples) {
      refuse("attribute \"sampling_ratio\" is {}, but the limit is {}", samples_, kMostSamples);
    }
  }

  void infer(InferContext& node) const override {
    node.require_element(2, {ElementType::kInt64});
    infer_result(node, 4);
    require(compatible(node.shape(2, 1)[0], node.shape(1)[0]),
            "there are {} regions, but {} indices of images", node.shape(1)[0], node.shape(2)[0]);
  }

  void run(RunContext& node) const override {
    const Shape& shape = node.input(0).shape();
    for_each_region(node, [&]<typename T>(int64_t region) {
      const std::array<T, 4> box = corners<T>(node, region);
      const Bins rows = bins(box[1], box[3], height(), shape[2]);
      const Bins columns = bins(box[0], box[2], width(), shape[3]);
      const int64_t image = node.input(2).data<int64_t>()[region];
      fill_region<T>(node, region, image, [&](const T* plane, int64_t row, int64_t column) {
        return static_cast<T>(pool(plane, shape[3], rows.taps[row], columns.taps[column],
                                   rows.samples * columns.samples));
      });
    });
  }

 private:
  enum class Mode { kAverage, kMax };
  enum class Origin { kCentre, kCorner };

  static constexpr int64_t kMostSamples = 1024;

  /// The bins of a region along one axis.
  struct Bins {
    /// In each bin, inside the image or not.
    double samples;
    /// For each bin, two for each sample inside the image.
    std::vector<std::vector<Tap>> taps;
  };

  template <typename T>
  Bins bins(T low, T high, int64_t count, int64_t size) const {
    const T shift = origin_ == Origin::kCentre ? 0.5 : 0;
    const T extent = (high - shift) - (low - shift);
    const T bin_size = (origin_ == Origin::kCentre ? extent : std::max<T>(extent, 1)) / count;
    Bins result = {samples_ > 0 ? samples_ : std::max<double>(std::ceil(bin_size), 0)};
    const double step = bin_size / result.samples;
    for (int64_t bin = 0; bin < count; ++bin) {
      std::vector<Tap>& taps = result.taps.emplace_back();
      const double start = low - shift + bin * bin_size;
      // A huge bin has samples over half an element apart, and only those near the image count.
      const bool is_huge = samples_ <= 0 && result.samples > 2;
      const double first = is_huge ? std::max(std::floor((-2 - start) / step), 0.0) : 0;
      const double visited =
          is_huge ? std::min(result.samples - first, 2.0 * size + 8) : result.samples;
      for (int64_t sample = 0; sample < visited && size > 0; ++sample) {
        add_sample(start + (first + sample + 0.5) * step, size, taps);
      }
    }
    return result;
  }

  static void add_sample(double coordinate, int64_t size, std::vector<Tap>& taps) {
    if (coordinate >= -1 && coordinate <= size) {
      const double inside = std::clamp<double>(coordinate, 0, size - 1);
      const int64_t below = index_below(inside);
      taps.push_back({below, 1 - (inside - below)});
      taps.push_back({std::min(below + 1, size - 1), inside - below});
    }
  }

  /// The standard's maximum is over weighted taps, and not over the samples that they add up to.
  template <typename T>
  double pool(const T* plane, int64_t stride, std::span<const Tap> rows,
              std::span<const Tap> columns, double samples) const {
    const bool all_inside = samples > 0 && rows.size() * columns.size() == 4 * samples;
    double sum = 0;
    double largest = all_inside ? kLowest<double> : 0;
    for (const Tap& row : rows) {
      for (const Tap& column : columns) {
        const double term = row.weight * column.weight * plane[row.place * stride + column.place];
        sum += term;
        largest = mode_ == Mode::kMax ? maximum(largest, term) : largest;
      }
    }
    return mode_ == Mode::kMax ? largest : sum / std::max(samples, 1.0);
  }

  Mode mode_;
  Origin origin_;
  int64_t samples_;
};

Values lower_roi_align(Builder& builder, const Node& node) {
  if (node.opset >= 16 || node.attributes.has("coordinate_transformation_mode")) {
    return {};
  }
  Attributes attributes = node.attributes.passed_on();
  attributes.set("coordinate_transformation_mode", "output_half_pixel");
  return {builder.add(node.op, node.inputs(), attributes)};
}

/// Each region's row starts with the index of its image.
class MaxRoiPool final : public RegionPool {
 public:
  explicit MaxRoiPool(const Attributes& attributes)
      : RegionPool(attributes, pooled_size(attributes, 0), pooled_size(attributes, 1)) {}

  void infer(InferContext& node) const override { infer_result(node, 5); }

  void run(RunContext& node) const override {
    const Shape& shape = node.input(0).shape();
    for_each_region(node, [&]<typename T>(int64_t region) {
      const std::array<T, 4> box = corners<T>(node, region);
      const std::vector<IndexRange> rows = bins(box[1], box[3], height(), shape[2]);
      const std::vector<IndexRange> columns = bins(box[0], box[2], width(), shape[3]);
      const int64_t image = index_below(node.input(1).data<T>()[region * 5]);
      fill_region<T>(node, region, image, [&](const T* plane, int64_t row, int64_t column) {
        return pool(plane, shape[3], rows[row], columns[column]);
      });
    });
  }

 private:
  static int64_t pooled_size(const Attributes& attributes, size_t axis) {
    const std::span<const int64_t> sizes = attributes.integers("pooled_shape");
    require(sizes.size() == 2 && sizes[axis] > 0,
            "attribute \"pooled_shape\" is {}, but should be a height and a width", sizes);
    return sizes[axis];
  }

  /// Both ends are rounded, and belong to the region. Neighbouring bins may overlap.
  template <typename T>
  static std::vector<IndexRange> bins(T low, T high, int64_t count, int64_t size) {
    const int64_t start = std::llround(low);
    const T bin_size = static_cast<T>(std::max<int64_t>(std::llround(high) - start + 1, 1)) / count;
    const auto inside = [&](T offset) {
      return std::clamp(start + index_below(offset), {0}, size);
    };
    std::vector<IndexRange> result;
    for (int64_t bin = 0; bin < count; ++bin) {
      result.push_back({inside(bin * bin_size), inside(std::ceil((bin + 1) * bin_size))});
    }
    return result;
  }

  template <typename T>
  static T pool(const T* plane, int64_t stride, IndexRange rows, IndexRange columns) {
    T largest = rows.size() > 0 && columns.size() > 0 ? kLowest<T> : 0;
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int64_t column = columns.begin; column < columns.end; ++column) {
        largest = maximum(largest, plane[row * stride + column]);
      }
    }
    return largest;
  }
};

}  // namespace

OperatorTable region_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "RoiAlign", .create = make<RoiAlign>, .lower = lower_roi_align, .inputs = {3, 3}},
      {.name = "MaxRoiPool", .create = make<MaxRoiPool>, .inputs = {2, 2}},
  });
  return kTable;
}

}  // namespace ferrule
