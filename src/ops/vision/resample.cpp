// The output is made a line at a time, where a line is the last axis that changes and all those
// after it. The input's lines are blended first, which reads contiguous memory, and the blend is
// then filtered along the line. So the only scratch memory is one line.

#include "ops/vision/resample.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "graph/dispatch.h"
#include "ops/vision/stencils.h"

namespace ferrule {
namespace {

constexpr int64_t kOutside = AxisFilter::kOutside;

/// Where a line of the output is.
struct LinePlace {
  int64_t index;
  /// Among the leading axes, which do not change.
  int64_t plane;
  /// Along the axes between those and the line.
  Shape coordinates;
};

class Lines {
 public:
  /// Some axis changes.
  Lines(const Sampling& sampling, std::span<const AxisStretch> axes) : axes_(axes) {
    while (axes_.front().is_identity()) {
      axes_ = axes_.subspan(1);
    }
    for (; axes_.back().is_identity(); axes_ = axes_.first(axes_.size() - 1)) {
      cell_ *= axes_.back().input;
    }
    for (const AxisStretch& axis : axes_) {
      filters_.push_back(sampling.filter(axis));
    }
  }

  /// The elements that stay together, such as the channels of a pixel.
  int64_t cell() const { return cell_; }
  int64_t input_length() const { return axes_.back().input * cell_; }
  int64_t output_length() const { return axes_.back().output * cell_; }
  const AxisFilter& filter() const { return filters_.back(); }

  /// Calls `body(place)` in parallel on runs of the output's lines, in order within a run. Each run
  /// has a copy of `body` to itself.
  template <typename Body>
  void for_each(Team& team, const Tensor& y, const Body& body) const {
    const int64_t cost = output_length() * filter().taps;
    team.for_range(y.size() / output_length(), cost, [&](int64_t begin, int64_t end) {
      Body own = body;
      for (LinePlace place = place_of(begin); place.index < end; advance(place)) {
        own(place);
      }
    });
  }

  /// The input's line that a line is picked from, or `kOutside`.
  int64_t source(const LinePlace& place) const {
    int64_t line = place.plane;
    for (size_t axis = 0; axis < place.coordinates.size(); ++axis) {
      const int64_t index = filters_[axis].first[place.coordinates[axis]];
      if (index == kOutside) {
        return kOutside;
      }
      line = line * axes_[axis].input + index;
    }
    return line;
  }

  /// The input's lines that a line is blended from. There are none outside a crop.
  std::span<const Tap> sources(const LinePlace& place, Stencils& scratch) const {
    scratch.clear();
    scratch.add_point({place.plane, 1});
    SmallVector<Tap, 4> taps;
    for (size_t axis = 0; axis < place.coordinates.size(); ++axis) {
      const AxisFilter& filter = filters_[axis];
      const int64_t output = place.coordinates[axis];
      taps.resize(filter.first[output] == kOutside ? 0 : filter.taps);
      for (int64_t tap = 0; tap < std::ssize(taps); ++tap) {
        taps[tap] = {filter.first[output] + tap,
                     filter.weights.empty() ? 1 : filter.weights[output * filter.taps + tap]};
      }
      scratch.add_axis(axes_[axis].input, taps);
    }
    return scratch[0];
  }

 private:
  LinePlace place_of(int64_t line) const {
    LinePlace place = {line, line, Shape(axes_.size() - 1)};
    for (size_t axis = place.coordinates.size(); axis-- > 0; place.plane /= axes_[axis].output) {
      place.coordinates[axis] = place.plane % axes_[axis].output;
    }
    return place;
  }

  void advance(LinePlace& place) const {
    ++place.index;
    for (size_t axis = place.coordinates.size(); axis-- > 0; place.coordinates[axis] = 0) {
      if (++place.coordinates[axis] < axes_[axis].output) {
        return;
      }
    }
    ++place.plane;
  }

  std::span<const AxisStretch> axes_;
  std::vector<AxisFilter> filters_;
  int64_t cell_ = 1;
};

template <typename T>
void pick_line(const Lines& lines, const T* in, T outside, T* out) {
  const int64_t cell = lines.cell();
  if (cell == 1) {
    for (const int64_t source : lines.filter().first) {
      *out++ = source == kOutside ? outside : in[source];
    }
    return;
  }
  for (const int64_t source : lines.filter().first) {
    out = source == kOutside ? std::fill_n(out, cell, outside)
                             : std::copy_n(in + source * cell, cell, out);
  }
}

/// Whether a line is each element twice: the usual case, and one that vectorises.
bool doubles(const Lines& lines) {
  int64_t output = 0;
  const auto is_half = [&](int64_t source) { return source == output++ / 2; };
  return lines.cell() == 1 && lines.output_length() == 2 * lines.input_length() &&
         std::ranges::all_of(lines.filter().first, is_half);
}

template <typename T>
void double_line(const T* in, int64_t length, T* out) {
  for (int64_t index = 0; index < length; ++index) {
    out[2 * index] = out[2 * index + 1] = in[index];
  }
}

template <typename T>
void pick(Team& team, const Lines& lines, const Tensor& x, T outside, const Tensor& y) {
  const int64_t length = lines.output_length();
  const bool is_doubled = doubles(lines);
  lines.for_each(team, y, [&, previous = kOutside](const LinePlace& place) mutable {
    T* out = y.raw<T>() + place.index * length;
    const int64_t source = lines.source(place);
    if (source == kOutside) {
      std::fill_n(out, length, outside);
    } else if (is_doubled) {
      double_line(x.raw<T>() + source * lines.input_length(), lines.input_length(), out);
    } else if (source == previous) {
      std::copy_n(out - length, length, out);
    } else {
      pick_line(lines, x.raw<T>() + source * lines.input_length(), outside, out);
    }
    previous = source;
  });
}

template <typename T>
void blend_lines(std::span<const Tap> sources, const T* x, int64_t length, T* blend) {
  const auto first_weight = static_cast<T>(sources[0].weight);
  const T* first = x + sources[0].place * length;
  for (int64_t index = 0; index < length; ++index) {
    blend[index] = first_weight * first[index];
  }
  for (const Tap& source : sources.subspan(1)) {
    const T* in = x + source.place * length;
    const auto weight = static_cast<T>(source.weight);
    for (int64_t index = 0; index < length; ++index) {
      blend[index] += weight * in[index];
    }
  }
}

/// `kTaps` and `kCell` are the filter's taps and the size of a cell, or 0 for any.
template <int64_t kTaps, int64_t kCell, typename T>
void filter_line(const Lines& lines, const T* weights, const T* in, T outside, T* out) {
  const int64_t taps = kTaps > 0 ? kTaps : lines.filter().taps;
  const int64_t cell = kCell > 0 ? kCell : lines.cell();
  for (const int64_t first : lines.filter().first) {
    if (first == kOutside) [[unlikely]] {
      std::fill_n(out, cell, outside);
    } else {
      for (int64_t index = 0; index < cell; ++index) {
        T sum = weights[0] * in[first * cell + index];
#pragma GCC unroll 4
        for (int64_t tap = 1; tap < taps; ++tap) {
          sum += weights[tap] * in[(first + tap) * cell + index];
        }
        out[index] = sum;
      }
    }
    weights += taps;
    out += cell;
  }
}

template <typename T>
auto line_filter(const Lines& lines) {
  if (lines.filter().taps == 2) {
    return lines.cell() == 1 ? filter_line<2, 1, T> : filter_line<2, 0, T>;
  }
  if (lines.filter().taps == 4) {
    return lines.cell() == 1 ? filter_line<4, 1, T> : filter_line<4, 0, T>;
  }
  return filter_line<0, 0, T>;
}

template <typename T>
void interpolate(Team& team, const Lines& lines, const Tensor& x, T outside, const Tensor& y) {
  const std::vector<T> weights(lines.filter().weights.begin(), lines.filter().weights.end());
  const auto filter = line_filter<T>(lines);
  const auto make_line = [&, blend = std::vector<T>(),
                          scratch = Stencils()](const LinePlace& place) mutable {
    T* out = y.data<T>() + place.index * lines.output_length();
    const std::span<const Tap> sources = lines.sources(place, scratch);
    if (sources.empty()) {
      std::fill_n(out, lines.output_length(), outside);
      return;
    }
    blend.resize(lines.input_length());
    blend_lines(sources, x.data<T>(), lines.input_length(), blend.data());
    filter(lines, weights.data(), blend.data(), outside, out);
  };
  lines.for_each(team, y, make_line);
}

template <typename T>
T element_at(const void* place) {
  T value;
  std::memcpy(&value, place, sizeof(T));
  return value;
}

}  // namespace

void resample(Team& team, const Sampling& sampling, std::span<const AxisStretch> axes,
              const Tensor& x, const void* outside, const Tensor& y) {
  if (std::ranges::all_of(axes, &AxisStretch::is_identity)) {
    std::copy_n(x.raw(), x.bytes(), y.raw());
    return;
  }
  const Lines lines(sampling, axes);
  if (sampling.is_nearest()) {
    dispatch_width(x.element(),
                   [&]<typename T>() { pick(team, lines, x, element_at<T>(outside), y); });
  } else {
    dispatch<kFloats>(
        x.element(), [&]<typename T>() { interpolate(team, lines, x, element_at<T>(outside), y); });
  }
}

}  // namespace ferrule
