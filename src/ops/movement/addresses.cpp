#include "ops/movement/addresses.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"

namespace ferrule {

Addresses Addresses::of_elements(const Shape& data, const Tensor& indices, size_t axis) {
  Shape strides = dense_strides(data);
  const int64_t stride = std::exchange(strides[axis], 0);
  Addresses addresses(indices, StridedWalk(indices.shape(), {strides}));
  addresses.lengths_ = {data[axis]};
  addresses.strides_ = {stride};
  return addresses;
}

Addresses Addresses::of_tuples(const Shape& data, const Tensor& indices, size_t batch_axes) {
  const Shape strides = dense_strides(data);
  const Shape tuples = indices.shape().range(0, indices.rank() - 1);
  Shape batch_strides = strides.range(0, batch_axes);
  batch_strides.resize(tuples.size());
  const size_t end = batch_axes + indices.shape().back();
  Addresses addresses(indices, StridedWalk(tuples, {batch_strides}));
  addresses.lengths_ = data.range(batch_axes, end);
  addresses.strides_ = strides.range(batch_axes, end);
  addresses.slice_ = element_count(data.range(end, data.size()));
  return addresses;
}

void Addresses::for_each(Team& team, Visitor body) const {
  constexpr int64_t kBatch = 256;
  const int64_t depth = std::ssize(lengths_);
  const int64_t step = walk_.step(0);
  walk_.for_each_run(team, 4 * depth + slice_, [&](const StridedWalk::Run& run) {
    const Indices indices = indices_;
    std::array<int64_t, kBatch> offsets;
    for (int64_t done = 0; done < run.length; done += kBatch) {
      const int64_t first = run.output + done;
      const int64_t count = std::min(kBatch, run.length - done);
      const int64_t base = run.operands[0] + done * step;
      if (depth == 1) {
        const int64_t length = lengths_[0];
        const int64_t stride = strides_[0];
#pragma GCC unroll 4
        for (int64_t place = 0; place < count; ++place) {
          offsets[place] =
              base + place * step + resolve_index(indices[first + place], length) * stride;
        }
      } else {
        for (int64_t place = 0; place < count; ++place) {
          int64_t offset = base + place * step;
          for (int64_t axis = 0; axis < depth; ++axis) {
            const int64_t index = indices[(first + place) * depth + axis];
            offset += resolve_index(index, lengths_[axis]) * strides_[axis];
          }
          offsets[place] = offset;
        }
      }
      body(first, std::span(offsets).first(count));
    }
  });
}

size_t check_element_indices(const Dims& data, const Dims& indices, int64_t axis) {
  const size_t resolved = resolve_axis(axis, data.size());
  bool fits = data.size() == indices.size();
  for (size_t other = 0; fits && other < data.size(); ++other) {
    fits = other == resolved || !data[other].is_known() || !indices[other].is_known() ||
           indices[other].value() <= data[other].value();
  }
  require(fits, "indices of shape {} do not fit data of shape {} along axis {}", indices, data,
          axis);
  return resolved;
}

Dims shape_of_tuples(const Dims& data, const Dims& indices, int64_t batch_axes) {
  require(batch_axes >= 0 && batch_axes < std::min(std::ssize(data), std::ssize(indices)) &&
              compatible(std::span(data).first(batch_axes), std::span(indices).first(batch_axes)),
          "indices of shape {} do not fit data of shape {} with {} batch dimensions", indices, data,
          batch_axes);
  if (!indices.back().is_known()) {
    throw NotKnownYet();
  }
  const int64_t depth = indices.back().value();
  require(depth <= std::ssize(data) - batch_axes,
          "tuples of {} indices are too long for data of shape {}", depth, data);
  Dims shape(indices.begin(), indices.end() - 1);
  shape.insert(shape.end(), data.begin() + batch_axes + depth, data.end());
  return shape;
}

}  // namespace ferrule
