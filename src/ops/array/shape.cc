// Ops that tell a tensor's shape, or view its elements under another.

#include <algorithm>

#include "base/arithmetic.h"
#include "ops/array/movement.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

void require_fits(int64_t count, DType dtype) {
  require(dtype == kInt64 || count <= std::numeric_limits<int32_t>::max(),
          "the size {} does not fit in int32; ask for int64 as out_type", count);
}

// The shape rule computes the results.
struct ShapeQuery : Op {
  static constexpr Traits traits = kIgnoresElements;

  static void run(Call& c) {
    for (int i = 0; i < c.num_outputs(); ++i) c.set_output(i, c.site().output(i).value);
  }
  static Grads gradient() { return {}; }
};

struct ShapeOp : ShapeQuery {
  static constexpr auto signature =
      "Shape(input: T) -> (output: out_type); T: type; out_type: type in [int32, int64] = int32";

  static std::vector<Fact> shape(const Site& site, Facts input) {
    std::vector<Fact> facts;
    for (const Fact& fact : input) {
      for (const int64_t dim : fact.shape) require_fits(dim, site.dtype());
      facts.push_back(Fact::of_dims(fact.shape, site.dtype()));
    }
    return facts;
  }
};

struct ShapeN : ShapeOp {
  static constexpr auto signature =
      "ShapeN(input: N * T) -> (output: N * out_type); N: int >= 1; T: type; "
      "out_type: type in [int32, int64] = int32";
};

struct Rank : ShapeQuery {
  static constexpr auto signature = "Rank(input: T) -> (output: int32); T: type";

  static Fact shape(const Fact& input) {
    return input.shape.has_rank() ? Fact(Tensor::scalar<int32_t>(input.rank())) : Fact(Shape());
  }
};

struct Size : ShapeQuery {
  static constexpr auto signature =
      "Size(input: T) -> (output: out_type); T: type; out_type: type in [int32, int64] = int32";

  static Fact shape(const Site& site, const Fact& input) {
    if (!input.shape.is_known()) return Fact(Shape());
    require_fits(input.shape.elements(), site.dtype());
    return Fact(Tensor::scalar(input.shape.elements()).cast(site.dtype()));
  }
};

struct View : Op {
  static constexpr Traits traits = kMovesElements | kIgnoresElements;

  static void run(Call& c) { c.forward(0); }
  static Grads gradient(Backprop& b) { return {reshape_like(b.dy(), b.x())}; }
};

// The product of the dimensions that are known and not zero.
int64_t positive_product(const Shape& shape) {
  int64_t result = 1;
  for (const int64_t dim : shape) result = checked_mul(result, std::max<int64_t>(dim, 1));
  return result;
}

struct Reshape : View {
  static constexpr auto signature =
      "Reshape(tensor: T, const shape: Tshape) -> (output: T); T: type; Tshape: type in [int32, "
      "int64] = int32";

  static Shape shape(const Fact& tensor, const Fact& wanted) {
    with_rank_at_most(wanted.shape, 1, "the new shape");
    std::optional<Ints> dims = known_ints(wanted);
    if (!dims) return Shape::unknown();
    require(std::ranges::count(*dims, -1) <= 1,
            "only one dimension can be -1, but the shape is [{}]", joined(*dims, ","));
    const bool has_gaps = std::ranges::count(*dims, kGap) > 0;
    std::ranges::replace(*dims, kGap, kUnknown);
    Shape result(*dims);
    if (!tensor.shape.is_known() || std::ranges::count(*dims, kUnknown) > 1) return result;

    const int64_t size = tensor.shape.elements();
    if (has_gaps && size == 0) return result;
    if (const auto open = std::ranges::find(*dims, kUnknown); open != dims->end()) {
      // Zeros on both sides cancel.
      const bool has_zero = std::ranges::count(*dims, 0) > 0;
      result.set(static_cast<int>(open - dims->begin()),
                 (has_zero ? positive_product(tensor.shape) : size) / positive_product(result));
    }
    if (result.elements() != size) {
      invalid("cannot reshape the {} elements of shape {} to [{}]", size, tensor.shape,
              joined(*dims, ","));
    }
    return result;
  }
};

struct ExpandDims : View {
  static constexpr auto signature =
      "ExpandDims(input: T, const dim: Tdim) -> (output: T); T: type; Tdim: type in [int32, "
      "int64] = int32";

  static Shape shape(const Fact& input, const Fact& dim) {
    merge_dims(dim.shape.elements(), 1, "the number of axes and one");
    if (!input.shape.has_rank()) return input.shape;
    if (!dim.value) return Shape::unknown(input.rank() + 1);
    return with_new_dim(input.shape, normalize_axis(to_int(dim.value), input.rank() + 1), 1);
  }
};

struct Squeeze : View {
  static constexpr auto signature =
      "Squeeze(input: T) -> (output: T); T: type; squeeze_dims: list(int) >= 0 = []";
  Ints axes = attr<Ints>("squeeze_dims");

  Shape shape(const Fact& input) const {
    if (!input.shape.has_rank() || (axes.empty() && !input.shape.is_known())) {
      return Shape::unknown();
    }
    Ints dropped(input.rank());
    for (const int64_t axis : axes) {
      const int at = normalize_axis(axis, input.rank());
      require(input.shape[at] == 1 || input.shape[at] == kUnknown,
              "cannot squeeze axis {} of shape {}, which is not 1", axis, input.shape);
      dropped[at] = 1;
    }
    Shape result;
    for (int i = 0; i < input.rank(); ++i) {
      if (axes.empty() ? input.shape[i] != 1 : dropped[i] == 0) result.push_back(input.shape[i]);
    }
    return result;
  }
};

struct EnsureShape : View {
  static constexpr auto signature = "EnsureShape(input: T) -> (output: T); shape: shape; T: type";

  Fact shape(const Fact& input) const {
    Fact result(
        merge(input.shape, attr<Shape>("shape"), "the tensor's shape and the expected one"));
    result.contents = input.contents;
    return result;
  }
  static Grads gradient(Backprop& b) { return {b.incoming(0)}; }
};

struct Bitcast : Op {
  static constexpr auto signature =
      "Bitcast(input: T) -> (output: type); T: type in [floats, int64, int32, uint8, uint16, "
      "uint32, uint64, int8, int16, complex, qint8, quint8, qint16, quint16, qint32]; "
      "type: type in [floats, int64, int32, uint8, uint16, uint32, uint64, int8, int16, complex, "
      "qint8, quint8, qint16, quint16, qint32]";

  static Shape shape(const Site& site, const Fact& input) {
    const auto from = static_cast<int64_t>(size_of(input.dtype));
    const auto to = static_cast<int64_t>(size_of(site.dtype()));
    if (from == to) return input.shape;
    if (from > to) return input.shape + Shape{from / to};
    with_rank_at_least(input.shape, 1, "a tensor to bitcast to a wider dtype");
    merge_dims(input.shape[-1], to / from, "the last dimension and the ratio of the dtypes' sizes");
    return without_dim(input.shape, -1);
  }
  static void run(Call& c, const Tensor& input) {
    const DType dtype = c.site().dtype();
    // A slice may lie at an address that suits only the narrower dtype.
    const bool is_aligned = reinterpret_cast<uintptr_t>(input.raw()) % size_of(dtype) == 0;
    c.set_output(0, Storage::view(is_aligned ? input : input.clone(), dtype, c.site().shape()));
  }
  static Grads gradient() { return {}; }
};

}  // namespace

OpTable shape_ops() {
  return table<ShapeOp, ShapeN, Rank, Size, Reshape, ExpandDims, Squeeze, EnsureShape, Bitcast>;
}

}  // namespace tailrace
