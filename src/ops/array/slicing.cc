#include "ops/array/slicing.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace tailrace {
namespace {

// The masks have 32 bits, of which TensorFlow keeps one for an implied ellipsis.
constexpr int kMostEntries = 31;

bool has(uint64_t mask, int entry) { return ((mask >> static_cast<unsigned>(entry)) & 1U) != 0; }

}  // namespace

Slicing::Slicing(const Attrs& attrs)
    : begin_mask_(attrs.get<int64_t>("begin_mask")),
      end_mask_(attrs.get<int64_t>("end_mask")),
      ellipsis_mask_(attrs.get<int64_t>("ellipsis_mask")),
      new_axis_mask_(attrs.get<int64_t>("new_axis_mask")),
      shrink_mask_(attrs.get<int64_t>("shrink_axis_mask")) {
  require(std::popcount(ellipsis_mask_) <= 1, "a slice can have only one ellipsis");
}

Shape Slicing::infer(const Shape& input, const Fact& begin, const Fact& end, const Fact& strides) {
  constexpr auto kWhat = "the shapes of begin, end and strides";
  const int64_t count =
      with_rank(merge(merge(begin.shape, end.shape, kWhat), strides.shape, kWhat), 1, "begin")[0];
  require(count <= kMostEntries, "a slice can have {} entries, but has {}", kMostEntries, count);
  if (count == kUnknown || !input.has_rank()) return Shape::unknown();
  begin_ = known_ints(begin).value_or(Ints(count, kGap));
  end_ = known_ints(end).value_or(Ints(count, kGap));
  strides_ = known_ints(strides).value_or(Ints(count, kGap));
  resolve(input);
  return shape_;
}

void Slicing::locate(const Shape& input, const Call& c) {
  int index = 1;
  for (Ints* bounds : {&begin_, &end_, &strides_}) {
    read_ints(c.input(index++), *bounds);
    for (int64_t& bound : *bounds) bound = std::max(bound, kGap + 1);
  }
  resolve(input);
  region_.layout.offset = 0;
  int64_t stride = 1;
  for (int i = input.rank() - 1; i >= 0; --i) {
    region_.layout.offset += firsts_[i] * stride;
    region_.layout.strides[i] *= stride;
    stride *= input[i];
  }
}

void Slicing::write(const Tensor& value, Tensor& target) const {
  require(broadcast(value.shape(), shape_) == shape_,
          "cannot assign shape {} to a slice of shape {}", value.shape(), shape_);
  // The box and the slice's shape differ only in dimensions of 1.
  const Layout spread = Layout::broadcast(value.shape(), shape_.rank());
  Layout from{0, Ints(region_.box.rank())};
  Layout to = region_.layout;
  for (int i = 0, axis = 0; i < region_.box.rank(); ++i) {
    if (region_.box[i] == 1) continue;
    while (shape_[axis] == 1) ++axis;
    from.strides[i] = spread.strides[axis++];
    if (to.strides[i] > 0) continue;
    for (Layout* layout : {&from, &to}) {
      layout->offset += (region_.box[i] - 1) * layout->strides[i];
      layout->strides[i] = -layout->strides[i];
    }
  }
  StridedCopy(target.dtype(), region_.box.dims(), from, to)(value, target);
}

void Slicing::resolve(const Shape& input) {
  shape_ = region_.box = {};
  firsts_.clear();
  region_.layout.strides.clear();
  const auto keep_whole_until = [&](int end) {
    for (int axis = region_.box.rank(); axis < end; ++axis) {
      keep(0, input[axis], 1);
      shape_.push_back(input[axis]);
    }
  };
  const int count = static_cast<int>(begin_.size());
  for (int i = 0; i < count; ++i) {
    if (has(ellipsis_mask_, i)) {
      int later = 0;
      for (int j = i + 1; j < count; ++j) later += has(new_axis_mask_, j) ? 0 : 1;
      keep_whole_until(input.rank() - later);
    } else if (has(new_axis_mask_, i)) {
      shape_.push_back(1);
    } else {
      take(input, i);
    }
  }
  keep_whole_until(input.rank());
}

// Applies an entry that is an index or a range to the next axis.
void Slicing::take(const Shape& input, int entry) {
  const int axis = region_.box.rank();
  require(axis < input.rank(), "the slice has too many indices for shape {}", input);
  const int64_t dim = input[axis];
  const int64_t stride = strides_[entry];
  require(stride != 0, "strides[{}] cannot be 0", entry);

  if (has(shrink_mask_, entry)) {
    const int64_t index = begin_[entry];
    require(stride > 0 || stride == kGap, "a single index cannot have the stride {}", stride);
    require(dim == kUnknown || index == kGap || (index >= -dim && index < dim),
            "the index {} is out of range for axis {} of shape {}", index, axis, input);
    keep(index < 0 ? index + dim : index, 1, 1);
    return;
  }

  const bool from_start = has(begin_mask_, entry);
  const bool to_finish = has(end_mask_, entry);
  const bool is_known = dim != kUnknown && stride != kGap &&
                        (from_start || begin_[entry] != kGap) && (to_finish || end_[entry] != kGap);
  int64_t first = 0;
  int64_t count = dim == 0 ? 0 : kUnknown;
  if (is_known) {
    const int64_t start = stride > 0 ? 0 : dim - 1;
    const int64_t finish = stride > 0 ? dim : -1;
    const auto clamped = [&](int64_t bound) {
      return std::clamp(bound < 0 ? bound + dim : bound, std::min(start, finish),
                        std::max(start, finish));
    };
    first = from_start ? start : clamped(begin_[entry]);
    const int64_t distance = (to_finish ? finish : clamped(end_[entry])) - first;
    count = ceil_div(std::max<int64_t>(stride > 0 ? distance : -distance, 0), std::abs(stride));
  }
  keep(first, count, count > 1 ? stride : 1);
  shape_.push_back(count);
}

void Slicing::keep(int64_t first, int64_t count, int64_t stride) {
  firsts_.push_back(first);
  region_.box.push_back(count);
  region_.layout.strides.push_back(stride);
}

}  // namespace tailrace
