#include "ops/array/indexing.h"

#include <cstring>

#include "base/parallel.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

// With kBytes the copy of a short row is a single move; 0 stands for any length.
template <int64_t kBytes>
void copy_rows(const char* from, std::span<const int64_t> rows, int64_t bytes, char* to) {
  const int64_t size = kBytes > 0 ? kBytes : bytes;
  for (const int64_t row : rows) {
    if (row < 0) {
      std::memset(to, 0, size);
    } else {
      std::memcpy(to, from + (row * size), size);
    }
    to += size;
  }
}

int batch_rank(int64_t batch_dims, const Shape& indices) {
  require(batch_dims >= -indices.rank() && batch_dims <= indices.rank(),
          "batch_dims cannot be {} for indices of shape {}", batch_dims, indices);
  return static_cast<int>(batch_dims < 0 ? batch_dims + indices.rank() : batch_dims);
}

Value as_int32_or_64(Value indices) {
  return indices.dtype() == kInt64 ? indices : cast(indices, kInt32);
}

}  // namespace

void read_rows(const Tensor& indices, int64_t limit, Ints& rows) {
  read_ints(indices, rows);
  for (const int64_t& row : rows) {
    if (row < 0 || row >= limit) {
      invalid("indices[{}] = {} is not in [0, {})", &row - rows.data(), row, limit);
    }
  }
}

int64_t read_coordinates(const Tensor& indices, const Shape& shape, bool tolerant, Ints& rows) {
  const int depth = static_cast<int>(indices.dim(-1));
  const int64_t count = product(indices.shape(), 0, -1);
  read_ints(indices, rows);
  for (int64_t i = 0; depth > 0 && i < count; ++i) {
    const std::span<const int64_t> position(&rows[i * depth], depth);
    int64_t row = 0;
    for (int axis = 0; axis < depth && row >= 0; ++axis) {
      const bool is_inside = position[axis] >= 0 && position[axis] < shape[axis];
      row = is_inside ? (row * shape[axis]) + position[axis] : -1;
    }
    if (row < 0 && !tolerant) {
      invalid("indices[{}] = [{}] does not index into shape {}", i, joined(position), shape);
    }
    rows[i] = row;
  }
  rows.resize(count);
  return product(shape, depth);
}

bool tolerates_bad_indices(const Attrs& attrs) {
  const auto policy = attrs.get_or<std::string>("bad_indices_policy", "");
  require(policy.empty() || policy == "DEFAULT" || policy == "ERROR" || policy == "IGNORE",
          "bad_indices_policy must be 'DEFAULT', 'ERROR' or 'IGNORE', but is '{}'", policy);
  return policy == "IGNORE";
}

void gather_rows(const Tensor& from, std::span<const int64_t> rows, int64_t width, Tensor& to) {
  if (width == 0) return;
  if (!is_plain(from.dtype())) {
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      if (rows[i] >= 0) copy_elements(from, rows[i] * width, to, i * width, width);
    }
    return;
  }
  const int64_t bytes = width * static_cast<int64_t>(size_of(from.dtype()));
  auto copy = copy_rows<0>;
  if (bytes == 4) copy = copy_rows<4>;
  if (bytes == 8) copy = copy_rows<8>;
  parallel_for(std::ssize(rows), 2 + (bytes / 8), [&](int64_t begin, int64_t end) {
    copy(static_cast<const char*>(from.raw()), rows.subspan(begin, end - begin), bytes,
         static_cast<char*>(to.raw()) + (begin * bytes));
  });
}

Tensor gathered(const Tensor& from, std::span<const int64_t> rows) {
  Tensor result = uninitialized(from.dtype(), with_dim(from.shape(), 0, std::ssize(rows)));
  gather_rows(from, rows, product(from.shape(), 1), result);
  return result;
}

Shape Gathering::shape(const Shape& params, const Shape& indices, int64_t axis,
                       int64_t batch_dims) {
  with_rank_at_least(params, 1, "params");
  if (!params.has_rank() || !indices.has_rank()) return Shape::unknown();
  const int at = normalize_axis(axis, params.rank());
  const int batch = batch_rank(batch_dims, indices);
  require(batch <= at, "batch_dims {} cannot exceed the axis {}", batch, at);
  return merge(subshape(params, 0, batch), subshape(indices, 0, batch), "the batch dimensions") +
         subshape(params, batch, at) + subshape(indices, batch) + subshape(params, at + 1);
}

Gathering::Gathering(const Shape& params, const Shape& indices, int64_t axis, int64_t batch_dims) {
  const int at = normalize_axis(axis, params.rank());
  const int batch = batch_rank(batch_dims, indices);
  batches_ = product(params, 0, batch);
  outer_ = product(params, batch, at);
  limit_ = params[at];
  width_ = product(params, at + 1);
}

void Gathering::operator()(const Tensor& params, const Tensor& indices, Tensor& output) {
  if (output.size() == 0) return;
  read_rows(indices, limit_, indices_);
  if (batches_ * outer_ == 1) {
    gather_rows(params, indices_, width_, output);
    return;
  }
  const int64_t each = indices.size() / batches_;
  rows_.resize(batches_ * outer_ * each);
  for (int64_t i = 0; i < batches_ * outer_; ++i) {
    const int64_t* picks = &indices_[i / outer_ * each];
    for (int64_t j = 0; j < each; ++j) rows_[(i * each) + j] = (i * limit_) + picks[j];
  }
  gather_rows(params, rows_, width_, output);
}

Gradient Gathering::gradient(Value dy, Value params_shape, Value indices, Value axis,
                             int64_t batch_dims) {
  const Value zero = constant(0, kInt32);
  const Value at = op("FloorMod", {axis, size_of(params_shape)});
  if (batch_dims == 0 && (axis.fact().as_int() == 0 || at.fact().as_int() == 0)) {
    const Value count = pack({size_of(indices)});
    const Value rows_shape = concat({count, rest_of(params_shape, constant(1, kInt32))});
    return {op("Reshape", {dy, rows_shape}), op("Reshape", {as_int32_or_64(indices), count}),
            params_shape};
  }
  // As [batches, outer, limit, width], gathered by [batches, each].
  const Value batch = batch_dims < 0 ? rank_of(indices) + batch_dims : zero + batch_dims;
  const auto elements = [](Value dims) { return op("Prod", {dims, 0}); };
  const Value batches = elements(part_of(params_shape, zero, batch));
  const Value outer = elements(part_of(params_shape, batch, at));
  const Value limit = elements(part_of(params_shape, at, at + 1));
  const Value width = elements(rest_of(params_shape, at + 1));
  const Value each = elements(rest_of(shape_of(indices), batch));
  const auto swapped = [](Value x, const Values& dims) {
    return op("Transpose", {op("Reshape", {x, pack(dims)}), Ints{0, 2, 1, 3}});
  };
  const Value starts = op("ExpandDims", {op("Range", {0, batches, 1}) * limit, 1});
  const Value targets = op("Reshape", {cast(indices, kInt32), pack({batches, each})}) + starts;
  const Value sums = op("UnsortedSegmentSum",
                        {swapped(dy, {batches, outer, each, width}), targets, batches * limit});
  return op("Reshape", {swapped(sums, {batches, limit, outer, width}), params_shape});
}

Shape gathered_nd_shape(const Shape& params, const Shape& indices) {
  const int64_t depth = with_rank_at_least(indices, 1, "indices")[-1];
  if (depth == kUnknown || !params.has_rank()) return Shape::unknown();
  require(depth <= params.rank(), "indices of shape {} have too many coordinates for shape {}",
          indices, params);
  return subshape(indices, 0, -1) + subshape(params, static_cast<int>(depth));
}

void check_scatter_nd(const Shape& target, const Shape& indices, const Shape& updates) {
  with_rank_at_least(target, 1, "the tensor to scatter into");
  require(target.elements() != 0 || indices.elements() <= 0,
          "cannot scatter into the empty shape {}", target);
  merge(updates, gathered_nd_shape(target, indices),
        "the shapes of the updates and of what the indices select");
}

void scatter_nd(Combine how, const Shape& shape, const Tensor& indices, const Tensor& updates,
                bool tolerant, FunctionRef<Tensor&()> target) {
  check_scatter_nd(shape, indices.shape(), updates.shape());
  Ints rows;
  const int64_t width = updates.size() == 0 ? 0 : read_coordinates(indices, shape, tolerant, rows);
  const Tensor stable = snapshot(updates);
  scatter_rows(how, stable, rows, width, target());
}

Gradient gather_nd_gradient(Value dy, Value params_shape, Value indices, const Attrs& policy) {
  const Value wide = as_int32_or_64(indices);
  if (indices.shape().rank() == 2 && indices.shape()[1] == 1 && !tolerates_bad_indices(policy)) {
    return {dy, op("Reshape", {wide, Ints{-1}}), params_shape};
  }
  return op("ScatterNd", {wide, dy, cast(params_shape, wide.dtype())}, policy);
}

}  // namespace tailrace
