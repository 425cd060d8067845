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

class Lines {
 public:
  Lines(const Sampling& sampling, std::span<const Stretch> axes) : axes_(axes) {
    for (; axes_.size() > 1 && axes_.back().is_identity(); axes_ = axes_.first(axes_.size() - 1)) {
      cell_ *= axes_.back().input;
    }
    for (const Stretch& axis : axes_) {
      filters_.push_back(sampling.filter(axis));
    }
  }

  /// The elements that stay together, such as the channels of a pixel.
  int64_t cell() const { return cell_; }
  int64_t input_length() const { return axes_.back().input * cell_; }
  int64_t output_length() const { return axes_.back().output * cell_; }
  const AxisFilter& filter() const { return filters_.back(); }

  /// Calls `body(line, sources)` in parallel on runs of the output's lines, in order within a run.
  /// `sources` are the input's lines that make it, and there are none outside a crop. Each run has
  /// a copy of `body` to itself.
  template <typename Body>
  void for_each(Team& team, const Tensor& y, const Body& body) const {
    const int64_t cost = output_length() * filter().taps;
    team.for_range(y.size() / output_length(), cost, [&](int64_t begin, int64_t end) {
      Body own = body;
      Stencils sources;
      Shape place(axes_.size() - 1);
      int64_t rest = begin;
      for (size_t axis = place.size(); axis-- > 0; rest /= axes_[axis].output) {
        place[axis] = rest % axes_[axis].output;
      }
      for (int64_t line = begin; line < end; ++line) {
        own(line, locate(place, sources));
        for (size_t axis = place.size(); axis-- > 0 && ++place[axis] == axes_[axis].output;) {
          place[axis] = 0;
        }
      }
    });
  }

 private:
  std::span<const Tap> locate(const Shape& place, Stencils& sources) const {
    sources.clear();
    sources.add_point();
    SmallVector<Tap, 8> taps;
    for (size_t axis = 0; axis < place.size(); ++axis) {
      const AxisFilter& filter = filters_[axis];
      const int64_t first = filter.first[place[axis]];
      taps.clear();
      for (int64_t tap = 0; tap < filter.taps && first != AxisFilter::kOutside; ++tap) {
        const bool copies = filter.weights.empty();
        taps.push_back({first + tap, copies ? 1 : filter.weights[place[axis] * filter.taps + tap]});
      }
      sources.add_axis(axes_[axis].input, taps);
    }
    return sources[0];
  }

  std::span<const Stretch> axes_;
  std::vector<AxisFilter> filters_;
  int64_t cell_ = 1;
};

template <typename T>
void pick_line(const Lines& lines, const T* in, T outside, T* out) {
  const int64_t cell = lines.cell();
  if (cell == 1) {
    for (const int64_t source : lines.filter().first) {
      *out++ = source == AxisFilter::kOutside ? outside : in[source];
    }
    return;
  }
  for (const int64_t source : lines.filter().first) {
    out = source == AxisFilter::kOutside ? std::fill_n(out, cell, outside)
                                         : std::copy_n(in + source * cell, cell, out);
  }
}

template <typename T>
void pick(Team& team, const Lines& lines, const Tensor& x, T outside, const Tensor& y) {
  const int64_t length = lines.output_length();
  const auto make_line = [&, previous = int64_t{-1}](int64_t line,
                                                     std::span<const Tap> sources) mutable {
    T* out = y.raw<T>() + line * length;
    const int64_t source = sources.empty() ? -1 : sources[0].place;
    if (sources.empty()) {
      std::fill_n(out, length, outside);
    } else if (source == previous) {
      std::copy_n(out - length, length, out);
    } else {
      pick_line(lines, x.raw<T>() + source * lines.input_length(), outside, out);
    }
    previous = source;
  };
  lines.for_each(team, y, make_line);
}

template <typename T>
void blend_lines(std::span<const Tap> sources, const T* x, int64_t length, T* blend) {
  std::fill_n(blend, length, T(0));
  for (const Tap& source : sources) {
    const T* in = x + source.place * length;
    const auto weight = static_cast<T>(source.weight);
    for (int64_t index = 0; weight != 0 && index < length; ++index) {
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
    if (first == AxisFilter::kOutside) [[unlikely]] {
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
  const auto make_line = [&, blend = std::vector<T>()](int64_t line,
                                                       std::span<const Tap> sources) mutable {
    T* out = y.data<T>() + line * lines.output_length();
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

void resample(Team& team, const Sampling& sampling, std::span<const Stretch> axes, const Tensor& x,
              const void* outside, const Tensor& y) {
  if (std::ranges::all_of(axes, &Stretch::is_identity)) {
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
