// Dealing rows out to several tensors, and merging them again.

#include "ops/array/indexing.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

// The shape of the slices of `data`, which has one for each element of `indices`.
Shape slice_shape(const Shape& data, const Shape& indices) {
  if (!indices.has_rank()) return indices;
  require(!data.has_rank() || (data.rank() >= indices.rank() &&
                               compatible(subshape(data, 0, indices.rank()), indices)),
          "the data's shape {} must begin with the indices' shape {}", data, indices);
  return subshape(data, indices.rank());
}

struct DynamicPartition : Op {
  static constexpr auto signature =
      "DynamicPartition(data: T, partitions: int32) -> (outputs: num_partitions * T); "
      "num_partitions: int >= 1; T: type";

  static Shape shape(const Fact& data, const Fact& partitions) {
    return Shape{kUnknown} + slice_shape(data.shape, partitions.shape);
  }
  static void run(Call& c, const Tensor& data, const Tensor& partitions) {
    Ints targets;
    read_rows(partitions, c.num_outputs(), targets);
    std::vector<Ints> members(c.num_outputs());
    for (int64_t i = 0; i < partitions.size(); ++i) members[targets[i]].push_back(i);
    const Shape& shape = c.site().shape();
    for (int i = 0; i < c.num_outputs(); ++i) {
      gather_rows(data, members[i], product(shape, 1),
                  c.allocate(i, with_dim(shape, 0, std::ssize(members[i]))));
    }
  }
  Grads gradient(Backprop& b) const {
    const Value positions = reshape_like(op("Range", {0, size_of(b.x(1)), 1}), b.x(1));
    const Values dealt =
        multi_op("DynamicPartition", {positions, b.x(1)}, attrs_named({"num_partitions"}));
    return {reshape_like(op("DynamicStitch", {dealt, b.dys()}), b.x())};
  }
};

struct DynamicStitch : Op {
  static constexpr auto signature =
      "DynamicStitch(indices: N * int32, data: N * T) -> (merged: T); N: int >= 1; T: type";

  static int64_t rows_needed(const Tensor& indices) {
    int64_t count = 0;
    for (const int32_t index : indices.values<int32_t>())
      count = std::max(count, index + int64_t{1});
    return count;
  }
  static Shape shape(Facts indices, Facts data) {
    Shape each = Shape::unknown();
    int64_t count = 0;
    for (int i = 0; i < indices.size(); ++i) {
      each = merge(each, slice_shape(data[i].shape, indices[i].shape), "the slices' shapes");
      const bool is_known = count != kUnknown && indices[i].value;
      count = is_known ? std::max(count, rows_needed(indices[i].value)) : kUnknown;
    }
    return Shape{count} + each;
  }
  static void run(Call& c, Tensors indices, Tensors data) {
    int64_t count = 0;
    for (const Tensor& some : indices) count = std::max(count, rows_needed(some));
    Tensor& merged = c.allocate(0, with_dim(c.site().shape(), 0, count));
    fill_zeros(merged);
    Ints rows;
    for (int i = 0; i < indices.size(); ++i) {
      read_rows(indices[i], count, rows);
      scatter_rows(Combine::kAssign, data[i], rows, product(merged.shape(), 1), merged);
    }
  }
  static Grads gradient(Backprop& b) {
    const int count = b.num_inputs() / 2;
    Grads grads(count);
    for (int i = 0; i < count; ++i) grads.emplace_back(op("GatherV2", {b.dy(), b.x(i), 0}));
    return grads;
  }
};

struct ParallelDynamicStitch : DynamicStitch {
  static constexpr auto signature =
      "ParallelDynamicStitch(indices: N * int32, data: N * T) -> (merged: T); N: int >= 1; "
      "T: type";
};

}  // namespace

OpTable partition_ops() { return table<DynamicPartition, DynamicStitch, ParallelDynamicStitch>; }

}  // namespace tailrace
