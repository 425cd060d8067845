#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace ferrule {

/// An element that an interpolation reads, and its share of the result.
struct Tap {
  int64_t place;
  double weight;
};

/// The taps of some sample points in a plane of any rank. They are worked out once, and then serve
/// every channel.
class Stencils {
 public:
  void clear() {
    taps_.clear();
    starts_.clear();
  }

  /// Starts a point. `origin` is where it lies along any outer axes that are not interpolated.
  void add_point(Tap origin = {0, 1}) {
    starts_.push_back(taps_.size());
    taps_.push_back(origin);
  }

  /// Gives the last point its next axis, further in, of `size` elements. No taps make it zero.
  void add_axis(int64_t size, std::span<const Tap> along) {
    const size_t start = starts_.back();
    const size_t count = taps_.size() - start;
    taps_.resize(start + count * along.size());
    for (size_t old = along.empty() ? 0 : count; old-- > 0;) {
      const Tap outer = taps_[start + old];
      for (size_t index = 0; index < along.size(); ++index) {
        taps_[start + old * along.size() + index] = {outer.place * size + along[index].place,
                                                     outer.weight * along[index].weight};
      }
    }
  }

  /// A whole point of an image, between four of its pixels.
  void add_inner_point(double y, double x, int64_t width) {
    const auto top = static_cast<int64_t>(y);
    const auto left = static_cast<int64_t>(x);
    const double down = y - static_cast<double>(top);
    const double right = x - static_cast<double>(left);
    const int64_t corner = top * width + left;
    add_point({corner, (1 - down) * (1 - right)});
    taps_.push_back({corner + 1, (1 - down) * right});
    taps_.push_back({corner + width, down * (1 - right)});
    taps_.push_back({corner + width + 1, down * right});
  }

  size_t size() const { return starts_.size(); }

  std::span<const Tap> operator[](size_t point) const {
    const size_t end = point + 1 < size() ? starts_[point + 1] : taps_.size();
    return {taps_.data() + starts_[point], end - starts_[point]};
  }

  /// Writes the value at each point.
  template <typename T>
  void sample(const T* plane, T* values) const {
    for (size_t point = 0; point < size(); ++point) {
      const std::span<const Tap> taps = (*this)[point];
      const auto share = [&](const Tap& tap) { return tap.weight * plane[tap.place]; };
      double sum = 0;
      if (taps.size() == 4) {
        sum = (share(taps[0]) + share(taps[1])) + (share(taps[2]) + share(taps[3]));
      } else {
        for (const Tap& tap : taps) {
          sum += share(tap);
        }
      }
      values[point] = static_cast<T>(sum);
    }
  }

 private:
  std::vector<Tap> taps_;
  std::vector<size_t> starts_;
};

}  // namespace ferrule
