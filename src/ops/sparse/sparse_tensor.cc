#include "ops/sparse/sparse_tensor.h"

#include <algorithm>
#include <numeric>

namespace tailrace {

Shape entries_shape(const Fact& indices, const Fact& values, const Fact& dense_shape) {
  const Shape stated = with_rank(values.shape, 1, "a sparse tensor's values") +
                       with_rank(dense_shape.shape, 1, "a sparse tensor's shape");
  return merge(indices.shape, stated, "the shapes of a sparse tensor's indices and [values, rank]");
}

Shapes sparse_shapes(int64_t rank) { return {{kUnknown, rank}, {kUnknown}, {rank}}; }

bool precedes(Position a, Position b) { return std::ranges::lexicographical_compare(a, b); }

Positions::Positions(const Tensor& indices)
    : rank(indices.dim(1)), count(indices.dim(0)), flat(to_ints(indices)) {}

std::span<int64_t> Positions::push_back(Position position) {
  flat.insert(flat.end(), position.begin(), position.end());
  ++count;
  return std::span(flat).last(rank);
}

Positions Positions::picked(const Ints& entries) const {
  Positions result(rank);
  for (const int64_t entry : entries) result.push_back((*this)[entry]);
  return result;
}

Positions Positions::projected(const Ints& axes) const {
  Positions result(std::ssize(axes));
  result.count = count;
  for (int64_t i = 0; i < count; ++i) {
    for (const int64_t axis : axes) result.flat.push_back((*this)[i][axis]);
  }
  return result;
}

Positions Positions::without_last_axis() const {
  Ints axes(rank - 1);
  std::iota(axes.begin(), axes.end(), 0);
  return projected(axes);
}

Ints Positions::order() const {
  Ints entries(count);
  std::iota(entries.begin(), entries.end(), 0);
  const auto is_before = [&](int64_t a, int64_t b) { return precedes((*this)[a], (*this)[b]); };
  if (!std::ranges::is_sorted(entries, is_before)) std::ranges::stable_sort(entries, is_before);
  return entries;
}

void Positions::check_inside(const Ints& dims) const {
  for (int64_t i = 0; i < std::ssize(flat); ++i) {
    if (flat[i] >= 0 && flat[i] < dims[i % rank]) continue;
    invalid("indices[{}] = [{}] is outside the shape [{}]", i / rank, joined((*this)[i / rank]),
            joined(dims, ","));
  }
}

void Positions::check_ordered() const {
  for (int64_t i = 1; i < count; ++i) {
    if (precedes((*this)[i - 1], (*this)[i])) continue;
    invalid("indices[{}] = [{}] is repeated or out of order; SparseReorder sorts them", i,
            joined((*this)[i]));
  }
}

Groups::Groups(const Positions& all) : group_of(all.count) {
  for (const int64_t entry : all.order()) {
    if (firsts.empty() || precedes(all[firsts.back()], all[entry])) firsts.push_back(entry);
    group_of[entry] = std::ssize(firsts) - 1;
  }
}

SparseTensor SparseTensor::from_inputs(const Call& c, int first) {
  return of(c.input(first), c.input(first + 1), c.input(first + 2));
}

SparseTensor SparseTensor::of(const Tensor& indices, const Tensor& values,
                              const Tensor& dense_shape) {
  const Shape shape = Fact(dense_shape).as_shape();
  return {Positions(indices), values, Ints(shape.begin(), shape.end())};
}

SparseTensor SparseTensor::picked(const Ints& entries) const {
  return {positions.picked(entries), gathered(values, entries), dims};
}

void SparseTensor::output_to(Call& c, int first, int step) const {
  c.set_output(first, positions.tensor());
  c.set_output(first + step, values);
  if (first + (2 * step) < c.num_outputs()) c.set_output(first + (2 * step), from_ints(dims));
}

}  // namespace tailrace
