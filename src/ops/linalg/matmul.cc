// Products of matrices, and of batches of them.

#include "graph/op.h"
#include "ops/formulas.h"
#include "ops/linalg/multiply.h"
#include "tensor/strided_copy.h"

namespace tailrace {
namespace {

// One operand of a batch of products, as it is stored.
struct Side {
  Side(const Shape& stored, const Shape& batch, bool is_transposed, bool is_adjoint)
      : shape(stored),
        transposed(is_transposed),
        conjugates(is_transposed && is_adjoint),
        is_shared(product(stored, 0, -2) == 1) {
    if (!is_shared && product(stored, 0, -2) != batch.elements()) {
      shape = batch + subshape(stored, -2);
    }
  }

  // The operand with one matrix, or one for each product. `copy` holds it if it had to change.
  template <class T>
  Factor<T> factor(const Tensor& input, Tensor& copy) const {
    const Tensor* tensor = &input;
    if (tensor->dtype() != dtype_of<T>) tensor = &(copy = tensor->cast(dtype_of<T>));
    if (is_complex<T> && conjugates) tensor = &(copy = evaluate("Conj", {*tensor}));
    if (tensor->shape() != shape) tensor = &(copy = broadcast_to(*tensor, shape));
    return {tensor->data<T>(), shape[-1], transposed, is_shared ? 0 : shape[-2] * shape[-1]};
  }

  Shape shape;
  bool transposed;
  bool conjugates;
  bool is_shared;
};

struct MatrixProduct : Op {
  static constexpr DTypes computes_in = kProductTypes;
  bool is_adjoint = attrs.find("adj_x") != nullptr;
  bool flips_a = attr<bool>(is_adjoint ? "adj_x" : "transpose_a");
  bool flips_b = attr<bool>(is_adjoint ? "adj_y" : "transpose_b");

  Shape matrix_shape(const Shape& a, const Shape& b) const {
    const int64_t left = a[flips_a ? -2 : -1];
    const int64_t right = b[flips_b ? -1 : -2];
    require(compatible({left}, {right}),
            "dimensions must be equal, but the matrices' inner ones are {} and {}", left, right);
    return {a[flips_a ? -1 : -2], b[flips_b ? -2 : -1]};
  }

  Kernel kernel(const Site& site, const Fact& a, const Fact& b) const {
    const Shape& result = site.shape();
    if (result.elements() == 0) return [](Call& c) { c.output(); };
    const Shape batch = subshape(result, 0, -2);
    const simd::GemmShape size{result[-2], result[-1], a.shape[flips_a ? -2 : -1],
                               batch.elements()};
    return [size, left = Side(a.shape, batch, flips_a, is_adjoint),
            right = Side(b.shape, batch, flips_b, is_adjoint)](Call& c) {
      Tensor& output = c.output();
      Tensor copies[2];
      dispatch<kProductTypes>(output.dtype(), [&]<class T>() {
        multiply<T>(size, left.factor<T>(c.input(0), copies[0]),
                    right.factor<T>(c.input(1), copies[1]), {output.data<T>(), size.n});
      });
    };
  }

  // The gradients, given how the op multiplies two values, either of them flipped.
  Grads gradient_by(Backprop& b, Value x, Value y,
                    FunctionRef<Value(Value, bool, Value, bool)> times) const {
    Grads grads(2);
    if (b.wants(0)) {
      grads[0] = flips_a ? times(y, flips_b, b.dy(), true) : times(b.dy(), false, y, !flips_b);
    }
    if (b.wants(1)) {
      grads[1] = flips_b ? times(b.dy(), true, x, flips_a) : times(x, !flips_a, b.dy(), false);
    }
    return grads;
  }
};

struct MatMul : MatrixProduct {
  static constexpr auto signature =
      "MatMul(a: T, b: T) -> (product: T); transpose_a: bool = false; transpose_b: bool = false; "
      "T: type in [floats, int32, int64, unsigned, complex]; grad_a: bool = false; "
      "grad_b: bool = false";

  Shape shape(const Fact& a, const Fact& b) const {
    return matrix_shape(with_rank(a.shape, 2, "a"), with_rank(b.shape, 2, "b"));
  }
  Grads gradient(Backprop& b) const {
    return gradient_by(b, conj(b.x(0)), conj(b.x(1)), [](Value x, bool tx, Value y, bool ty) {
      return op("MatMul", {x, y}, {{"transpose_a", tx}, {"transpose_b", ty}});
    });
  }
};

// The sparseness is only a hint.
struct SparseMatMul : MatMul {
  static constexpr auto signature =
      "SparseMatMul(a: Ta, b: Tb) -> (product: float32); transpose_a: bool = false; "
      "transpose_b: bool = false; a_is_sparse: bool = false; b_is_sparse: bool = false; "
      "Ta: type in [float32, bfloat16] = float32; Tb: type in [float32, bfloat16] = float32";
  static constexpr DTypes computes_in = {};

  Grads gradient(Backprop& b) const {
    Grads grads = gradient_by(b, b.x(0), b.x(1), [](Value x, bool tx, Value y, bool ty) {
      return op("SparseMatMul", {x, y}, {{"transpose_a", tx}, {"transpose_b", ty}});
    });
    for (int i = 0; i < 2; ++i) {
      if (grads[i]) grads[i] = cast(grads[i].values, b.x(i).dtype());
    }
    return grads;
  }
};

struct BatchMatMulV2 : MatrixProduct {
  static constexpr auto signature =
      "BatchMatMulV2(x: T, y: T) -> (output: T); "
      "T: type in [floats, int16, int32, int64, unsigned, complex]; adj_x: bool = false; "
      "adj_y: bool = false; grad_x: bool = false; grad_y: bool = false";

  Shape shape(const Fact& x, const Fact& y) const {
    const Shape matrix =
        matrix_shape(with_rank_at_least(x.shape, 2, "x"), with_rank_at_least(y.shape, 2, "y"));
    const Shape batch = broadcast(subshape(x.shape, 0, -2), subshape(y.shape, 0, -2));
    return batch.has_rank() ? batch + matrix : batch;
  }
  Grads gradient(Backprop& b) const {
    const DType dtype = b.y().dtype();
    Grads grads = gradient_by(b, cast(b.x(0), dtype), cast(b.x(1), dtype),
                              [](Value x, bool ax, Value y, bool ay) {
                                return op("BatchMatMulV2", {x, y}, {{"adj_x", ax}, {"adj_y", ay}});
                              });
    for (int i = 0; i < 2; ++i) {
      if (grads[i]) grads[i] = cast(unbroadcast(grads[i].values, b.x(i)), b.x(i).dtype());
    }
    return grads;
  }
};

struct BatchMatMul : BatchMatMulV2 {
  static constexpr auto signature =
      "BatchMatMul(x: T, y: T) -> (output: T); T: type in [floats, int32, int64, complex]; "
      "adj_x: bool = false; adj_y: bool = false; grad_x: bool = false; grad_y: bool = false";

  Shape shape(const Fact& x, const Fact& y) const {
    const Shape matrix =
        matrix_shape(with_rank_at_least(x.shape, 2, "x"), with_rank_at_least(y.shape, 2, "y"));
    const Shape batch =
        merge(subshape(x.shape, 0, -2), subshape(y.shape, 0, -2), "the batch dimensions");
    return batch.has_rank() ? batch + matrix : batch;
  }
};

struct BatchMatMulV3 : BatchMatMulV2 {
  static constexpr auto signature =
      "BatchMatMulV3(x: Ta, y: Tb) -> (output: Tout); "
      "Ta: type in [floats, uint8, signed, complex]; Tb: type in [floats, uint8, signed, complex]; "
      "Tout: type in [floats, int16, int32, int64, complex]; adj_x: bool = false; "
      "adj_y: bool = false; grad_x: bool = false; grad_y: bool = false";
  static constexpr const char* type_attr = "Tout";
};

}  // namespace

OpTable matmul_ops() {
  return table<MatMul, SparseMatMul, BatchMatMul, BatchMatMulV2, BatchMatMulV3>;
}

}  // namespace tailrace
