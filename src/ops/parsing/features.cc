// From columns to an op's outputs.

#include "ops/parsing/features.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace tailrace {
namespace {

// The indices and the dense shape.
std::pair<Tensor, Ints> sparse_layout(const Column& column, const Shape& batch, bool is_grouped) {
  const bool is_batch = batch.rank() > 0;
  Ints indices;
  int64_t most_steps = 0;
  for (int64_t message = 0, count = batch.elements(); message < count; ++message) {
    const int64_t first = is_grouped ? column.groups()[message] : message;
    const int64_t steps = is_grouped ? column.groups()[message + 1] - first : 1;
    most_steps = std::max(most_steps, steps);
    for (int64_t step = 0; step < steps; ++step) {
      for (int64_t i = 0; i < column.length(first + step); ++i) {
        if (is_batch) indices.push_back(message);
        if (is_grouped) indices.push_back(step);
        indices.push_back(i);
      }
    }
  }
  Ints shape(batch.begin(), batch.end());
  if (is_grouped) shape.push_back(most_steps);
  shape.push_back(column.longest());
  return {Tensor::of({column.splits().back(), std::ssize(shape)}, indices), shape};
}

Tensor fixed_length(const Column& column, const Shape& batch, const Shape& shape,
                    const Tensor& otherwise) {
  require(otherwise.size() == 0 || otherwise.shape() == shape,
          "the feature '{}' has shape {}, but its default has shape {}", column.key(), shape,
          otherwise.shape());
  const int64_t width = shape.elements();
  for (int64_t i = 0; i < column.rows(); ++i) {
    if (column.has_list(i)) {
      require(column.length(i) == width, "example {}: the feature '{}' has {} values for shape {}",
              i, column.key(), column.length(i), shape);
    } else {
      require(otherwise.size() > 0, "example {} lacks the feature '{}', which has no default", i,
              column.key());
    }
  }
  const Tensor values = column.values();
  const Shape whole = batch + shape;
  if (values.size() == whole.elements()) return values.reshaped(whole);
  Tensor result = uninitialized(values.dtype(), whole);
  for (int64_t i = 0; i < column.rows(); ++i) {
    const bool is_given = column.has_list(i);
    copy_elements(is_given ? values : otherwise, is_given ? column.splits()[i] : 0, result,
                  i * width, width);
  }
  return result;
}

Tensor padded(const Column& column, const Shape& batch, const Shape& step, const Tensor& padding) {
  require(padding.size() == 1, "the sequence '{}' needs one value to pad with, not {}",
          column.key(), padding.size());
  const int64_t width = step.elements();
  for (int64_t i = 0; i < column.rows(); ++i) {
    require(width > 0 && column.length(i) % width == 0,
            "example {}: the feature '{}' has {} values for steps of shape {}", i, column.key(),
            column.length(i), step);
  }
  const int64_t longest = column.longest();
  const Tensor values = column.values();
  Tensor result = uninitialized(values.dtype(), batch + Shape{ceil_div(longest, width)} + step);
  fill(result, padding);
  for (int64_t i = 0; i < column.rows(); ++i) {
    copy_elements(values, column.splits()[i], result, i * longest, column.length(i));
  }
  return result;
}

}  // namespace

Keys keys_in(Tensors tensors) {
  Keys keys;
  for (const Tensor& tensor : tensors) {
    for (const String& key : tensor.values<String>()) keys.push_back(key);
  }
  return keys;
}

Keys keys_in(const std::vector<std::string>& strings) { return {strings.begin(), strings.end()}; }

void add_sparse(OutputWriter& out, const std::vector<Column>& columns, const Shape& batch,
                bool is_grouped) {
  std::vector<Ints> shapes;
  for (const Column& column : columns) {
    auto [indices, shape] = sparse_layout(column, batch, is_grouped);
    out.add(std::move(indices));
    shapes.push_back(std::move(shape));
  }
  for (const Column& column : columns) out.add(column.values());
  for (const Ints& shape : shapes) out.add(shape);
}

void add_sparse_shapes(Shapes& shapes, size_t count, int64_t rank) {
  for (const Shape& shape : {Shape{kUnknown, rank}, Shape{kUnknown}, Shape{rank}}) {
    shapes.insert(shapes.end(), count, shape);
  }
}

void add_features(OutputWriter& out, const Columns& columns, const Shape& batch,
                  const Shapes& dense_shapes, Tensors defaults) {
  add_sparse(out, columns.sparse, batch, false);
  for (int i = 0; i < defaults.size(); ++i) {
    const Shape& shape = dense_shapes[i];
    out.add(shape.is_known() ? fixed_length(columns.dense[i], batch, shape, defaults[i])
                             : padded(columns.dense[i], batch, subshape(shape, 1), defaults[i]));
  }
  for (const Column& column : columns.ragged) out.add(column.values());
  // The values of a single message are not split into rows.
  for (const Column& column : columns.ragged) out.add(batch.rank() > 0 ? column.splits() : Ints());
}

Shapes feature_shapes(const Shape& batch, size_t sparse, const Shapes& dense_shapes,
                      size_t ragged) {
  Shapes shapes;
  add_sparse_shapes(shapes, sparse, add_dims(batch.rank(), 1));
  for (const Shape& shape : dense_shapes) {
    require(shape.is_known() || (shape.has_rank() && subshape(shape, 1).is_known()),
            "only the first dimension of a dense feature may be unknown, but its shape is {}",
            shape);
    shapes.push_back(batch + shape);
  }
  shapes.insert(shapes.end(), ragged, {kUnknown});
  shapes.insert(shapes.end(), ragged, {batch.rank() > 0 ? add_dims(batch[0], 1) : kUnknown});
  return shapes;
}

void check_counts(std::string_view what, std::initializer_list<size_t> counts) {
  if (std::min(counts) == std::max(counts)) return;
  invalid("the attributes disagree on the number of {} features: {}", what, joined(counts));
}

}  // namespace tailrace
