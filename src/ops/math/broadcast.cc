#include "ops/math/broadcast.h"

#include "base/parallel.h"

namespace tailrace {

Broadcast::Broadcast(const Shape& result, std::initializer_list<Shape> operands)
    : size_(result.elements()) {
  Offsets passed = {1, 1, 1};
  for (int from_end = 1; from_end <= result.rank() && size_ > 0; ++from_end) {
    Axis axis{result[-from_end]};
    if (axis.count == 1) continue;
    bool merges = !axes_.empty();
    for (size_t i = 0; i < operands.size(); ++i) {
      const Shape& shape = operands.begin()[i];
      if (from_end <= shape.rank() && shape[-from_end] != 1) {
        axis.strides[i] = passed[i];
        passed[i] *= axis.count;
      }
      merges = merges && (axis.strides[i] == 0) == (axes_.back().strides[i] == 0);
    }
    if (merges) {
      axes_.back().count *= axis.count;
    } else {
      axes_.push_back(axis);
    }
  }
  if (axes_.empty()) axes_.push_back({size_, {1, 1, 1}});
}

void Broadcast::for_each_run(int64_t cycles_each,
                             FunctionRef<void(const Offsets&, int64_t, int64_t)> run) const {
  const auto advance = [](Offsets& offsets, const Axis& axis, int64_t by) {
    offsets[0] += by * axis.strides[0];
    offsets[1] += by * axis.strides[1];
    offsets[2] += by * axis.strides[2];
  };
  parallel_for(size_, cycles_each, [&](int64_t begin, int64_t end) {
    // Every axis has two elements or more, and their product fits an int64.
    constexpr size_t kMostAxes = 64;
    std::array<int64_t, kMostAxes> position;
    Offsets offsets = {};
    int64_t rest = begin;
    for (size_t i = 0; i < axes_.size(); ++i) {
      position[i] = rest % axes_[i].count;
      rest /= axes_[i].count;
      advance(offsets, axes_[i], position[i]);
    }
    while (begin < end) {
      const int64_t length = std::min(axes_[0].count - position[0], end - begin);
      run(offsets, begin, length);
      begin += length;
      advance(offsets, axes_[0], -std::exchange(position[0], 0));
      for (size_t i = 1; i < axes_.size(); ++i) {
        advance(offsets, axes_[i], 1);
        if (++position[i] < axes_[i].count) break;
        advance(offsets, axes_[i], -std::exchange(position[i], 0));
      }
    }
  });
}

}  // namespace tailrace
