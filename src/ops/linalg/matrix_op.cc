#include "ops/linalg/matrix_op.h"

#include "base/parallel.h"
#include "tensor/strided_copy.h"

namespace tailrace {

template <class T>
void for_each_matrix(Call& c, FunctionRef<Matrices<T>(Matrices<T>&)> solve) {
  Shape batch;
  for (const Fact& input : c.site().inputs()) {
    if (input.rank() >= 2) batch = broadcast(batch, batch_of(input));
  }
  std::vector<Tensor> inputs;
  for (const Tensor& input : c.inputs()) {
    if (input.rank() >= 2)
      inputs.push_back(broadcast_to(input.cast(dtype_of<T>), batch + subshape(input.shape(), -2)));
  }
  std::vector<Tensor> outputs;
  bool has_work = false;
  for (int i = 0; i < c.num_outputs(); ++i) {
    outputs.push_back(uninitialized(dtype_of<T>, c.site().shape(i)));
    has_work |= outputs.back().size() > 0;
  }
  const int64_t count = has_work ? batch.elements() : 0;
  const int64_t side = std::min<int64_t>(inputs[0].dim(-1), 1000) + 8;
  parallel_for(count, side * side * side, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      c.check_interrupt();
      Matrices<T> matrices;
      for (const Tensor& input : inputs) {
        std::vector<T>& values = matrices.emplace_back(input.dim(-2), input.dim(-1)).values;
        std::copy_n(input.data<T>() + (index * values.size()), values.size(), values.data());
      }
      const Matrices<T> results = solve(matrices);
      for (size_t i = 0; i < outputs.size(); ++i) {
        const int64_t size = outputs[i].size() / count;
        if (size == 0) continue;
        if (std::ssize(results.at(i).values) != size)
          fail(Code::kInternal, "output {} has the wrong size", i);
        std::copy_n(results[i].values.data(), size, outputs[i].data<T>() + (index * size));
      }
    }
  });
  for (int i = 0; i < c.num_outputs(); ++i) c.set_output(i, outputs[i].cast(c.site().dtype(i)));
}

template void for_each_matrix(Call&, FunctionRef<Matrices<double>(Matrices<double>&)>);
template void for_each_matrix(Call&, FunctionRef<Matrices<Complex128>(Matrices<Complex128>&)>);

Shape batch_of(const Fact& matrices) {
  return subshape(with_rank_at_least(matrices.shape, 2, "a batch of matrices"), 0, -2);
}

Shape square_shape(const Fact& matrices) {
  const Shape batch = batch_of(matrices);
  const int64_t n =
      merge_dims(matrices.shape[-2], matrices.shape[-1], "the sides of a square matrix");
  return batch + Shape{n, n};
}

int64_t shorter_side(const Fact& matrices) {
  batch_of(matrices);
  if (matrices.shape[-2] == 0 || matrices.shape[-1] == 0) return 0;
  return std::min(matrices.shape[-2], matrices.shape[-1]);
}

Shape solution_shape(const Fact& matrix, int64_t rows, int64_t columns, const Fact& rhs,
                     bool broadcasts) {
  const Shape batch = broadcasts ? broadcast(batch_of(matrix), batch_of(rhs))
                                 : merge(batch_of(matrix), batch_of(rhs), "the batch shapes");
  merge_dims(rows, rhs.shape[-2], "the rows of the matrix and of the right-hand side");
  return batch + Shape{columns, rhs.shape[-1]};
}

Value times(Value a, Value b) { return op("BatchMatMulV2", {a, b}); }
Value adjoint_times(Value a, Value b) { return op("BatchMatMulV2", {a, b}, {{"adj_x", true}}); }
Value times_adjoint(Value a, Value b) { return op("BatchMatMulV2", {a, b}, {{"adj_y", true}}); }

Value adjoint(Value a) {
  const Value last = rank_of(a) - 1;
  return conj(op("Transpose", {a, concat({op("Range", {0, last - 1, 1}), last - Ints{0, 1}})}));
}

Value triangle(Value a, bool lower) {
  return op("MatrixBandPart", {a, lower ? -1 : 0, lower ? 0 : -1});
}
Value diagonal_matrix(Value values) { return op("MatrixDiag", {values}); }
Value diagonal_of(Value a) { return op("MatrixDiagPart", {a}); }
Value lower_half(Value a) { return op("MatrixSetDiag", {triangle(a, true), 0.5 * diagonal_of(a)}); }

Value solve_triangle(Value a, Value b, bool lower, bool transposed) {
  return op("MatrixTriangularSolve", {a, b}, {{"lower", lower}, {"adjoint", transposed}});
}

Value row_range(Value a, int64_t begin, int64_t end) {
  return op("StridedSlice", {a, Ints{0, begin, 0}, Ints{0, end, 0}, Ints{1, 1, 1}},
            {{"ellipsis_mask", 1}, {"end_mask", end == 0 ? 6 : 4}});
}

Value column_range(Value a, int64_t begin, int64_t end) {
  return op("StridedSlice", {a, Ints{0, begin}, Ints{0, end}, Ints{1, 1}},
            {{"ellipsis_mask", 1}, {"end_mask", end == 0 ? 2 : 0}});
}

}  // namespace tailrace
