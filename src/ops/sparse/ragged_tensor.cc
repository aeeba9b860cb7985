#include "ops/sparse/ragged_tensor.h"

#include <algorithm>

namespace tailrace {

Ints read_splits(const Tensor& splits, int64_t items) {
  with_rank(splits.shape(), 1, "row splits");
  Ints ends = to_ints(splits);
  require(!ends.empty() && ends[0] == 0 && std::ranges::is_sorted(ends) && ends.back() <= items,
          "row splits must rise from 0 to {} at most, but are {}", items, splits);
  return ends;
}

RaggedTensor RaggedTensor::of(Tensors nested_splits, const Tensor& values) {
  RaggedTensor ragged{{}, values};
  for (int i = 0; i < nested_splits.size(); ++i) {
    const bool is_last = i + 1 == nested_splits.size();
    ragged.splits.push_back(
        read_splits(nested_splits[i], is_last ? values.dim(0) : nested_splits[i + 1].size() - 1));
  }
  return ragged;
}

std::vector<Ints> RaggedTensor::uniform_splits(const Shape& outer) {
  std::vector<Ints> levels;
  for (int axis = 1; axis < outer.rank(); ++axis) {
    Ints& ends = levels.emplace_back(add_dims(product(outer, 0, axis), 1));
    for (int64_t i = 0; i < std::ssize(ends); ++i) ends[i] = i * outer[axis];
  }
  return levels;
}

RaggedTensor RaggedTensor::picked(Ints chosen) const {
  RaggedTensor result;
  for (const Ints& level : splits) {
    Ints& ends = result.splits.emplace_back(1, 0);
    Ints items;
    for (const int64_t row : chosen) {
      for (int64_t item = level[row]; item < level[row + 1]; ++item) items.push_back(item);
      ends.push_back(std::ssize(items));
    }
    chosen = std::move(items);
  }
  result.values = gathered(values, chosen);
  return result;
}

RaggedTensor RaggedTensor::unwrapped() && {
  if (splits.empty()) return {{}, row(values, 0)};
  splits.erase(splits.begin());
  return std::move(*this);
}

void RaggedTensor::output_to(Call& c) const {
  require(std::ssize(splits) + 1 == c.num_outputs(), "the result has ragged rank {}, not {}",
          splits.size(), c.num_outputs() - 1);
  int index = 0;
  for (const Ints& level : splits) {
    require(c.site().dtype() == kInt64 || level.back() <= std::numeric_limits<int32_t>::max(),
            "{} items are too many for int32 splits", level.back());
    c.set_output(index++, from_ints(level, c.site().dtype()));
  }
  c.set_output(index, values);
}

}  // namespace tailrace
