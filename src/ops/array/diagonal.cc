// Making, reading and replacing the diagonals of matrices.

#include <algorithm>

#include "ops/array/movement.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

struct Diag : Op {
  static constexpr auto signature =
      "Diag(diagonal: T) -> (output: T); T: type in [floats, int32, int64, complex]";

  static Shape shape(const Fact& diagonal) {
    return with_rank_at_least(diagonal.shape, 1, "diagonal") + diagonal.shape;
  }
  static void run(Call& c, const Tensor& diagonal) {
    fill_zeros(c.output());
    const int64_t size = diagonal.size();
    StridedCopy(diagonal.dtype(), Ints{size}, {0, {1}}, {0, {size + 1}})(diagonal, c.output());
  }
  static Grads gradient(Backprop& b) { return {op("DiagPart", {b.dy()})}; }
};

struct DiagPart : Op {
  static constexpr auto signature =
      "DiagPart(input: T) -> (diagonal: T); T: type in [floats, int32, int64, complex]";

  static Shape shape(const Fact& input) {
    if (!input.shape.has_rank()) return input.shape;
    const int half = with_rank_at_least(input.shape, 2, "input").rank() / 2;
    return merge(subshape(input.shape, 0, half), subshape(input.shape, half),
                 "the two halves of the input's shape");
  }
  static Kernel kernel(const Site& site) {
    const int64_t size = site.shape().elements();
    return region_kernel({{size}, {0, {size + 1}}});
  }
  static Grads gradient(Backprop& b) { return {op("Diag", {b.dy()})}; }
};

// The diagonals from `lower` to `upper`, where 0 is the main one. Packed, they are rows as long as
// the longest, the uppermost first.
struct Band {
  // Nothing if `k` is not known. The first versions of the ops have no `k`.
  static std::optional<Band> of(const Fact* k) {
    if (k == nullptr) return Band();
    with_rank_at_most(k->shape, 1, "k");
    if (!k->value) return std::nullopt;
    const Ints ends = to_ints(k->value);
    require((ends.size() == 1 || ends.size() == 2) && ends.front() <= ends.back(),
            "k must be one diagonal or a rising pair, but is {}", k->value);
    return Band{ends.front(), ends.back()};
  }

  int64_t count() const { return upper - lower + 1; }
  int64_t longest(int64_t rows, int64_t columns) const {
    return std::min(rows + std::min<int64_t>(upper, 0), columns - std::max<int64_t>(lower, 0));
  }
  Shape packed_shape(const Shape& matrices) const {
    const int64_t rows = with_rank_at_least(matrices, 2, "input")[-2];
    const int64_t columns = matrices[-1];
    const bool is_known = rows != kUnknown && columns != kUnknown;
    for (const int64_t k : {lower, upper}) {
      require(!is_known || k == 0 || (k > -rows && k < columns),
              "matrices of shape {} have no diagonal {}", matrices, k);
    }
    return subshape(matrices, 0, -2) + (count() > 1 ? Shape{count()} : Shape()) +
           Shape{is_known ? longest(rows, columns) : kUnknown};
  }

  int64_t lower = 0;
  int64_t upper = 0;
};

struct Banded : Op {
  // Where the shorter diagonals above, and then those below, the main one stand in their rows.
  std::string align = attr<std::string>("align", "LEFT_LEFT");

  std::vector<StridedCopy> copies(DType dtype, const Shape& matrices, const Fact* k,
                                  bool to_matrices) const {
    std::vector<StridedCopy> result;
    if (matrices.elements() == 0) return result;
    const Band band = Band::of(k).value_or(Band());
    const int64_t rows = matrices[-2];
    const int64_t columns = matrices[-1];
    const int64_t longest = band.longest(rows, columns);
    for (int64_t d = std::max(band.lower, 1 - rows); d <= std::min(band.upper, columns - 1); ++d) {
      const int64_t length = Band{d, d}.longest(rows, columns);
      const bool is_left =
          (d >= 0 && align.starts_with("LEFT")) || (d <= 0 && align.ends_with("LEFT"));
      const Layout packed{((band.upper - d) * longest) + (is_left ? 0 : longest - length),
                          {band.count() * longest, 1}};
      const Layout spread{d >= 0 ? d : -d * columns, {rows * columns, columns + 1}};
      result.emplace_back(dtype, Ints{product(matrices, 0, -2), length},
                          to_matrices ? packed : spread, to_matrices ? spread : packed);
    }
    return result;
  }

  // Fills the output with input number `padding`, or zeros, and then copies from the first input.
  static Kernel padding_kernel(std::vector<StridedCopy> copies, int padding) {
    return [copies = std::move(copies), padding](Call& c) {
      Tensor& output = c.output();
      fill(output, padding < c.inputs().size() ? c.input(padding) : Tensor(output.dtype(), {}));
      for (const StridedCopy& copy : copies) copy(c.input(0), output);
    };
  }

  static Value k_of(Backprop& b, int index) {
    return index < b.num_inputs() ? b.x(index) : constant(0, kInt32);
  }
  Value diagonals_of(Value matrices, Value k) const {
    return op("MatrixDiagPartV3", {matrices, k, 0}, {{"align", align}});
  }
};

struct MatrixDiag : Banded {
  static constexpr auto signature = "MatrixDiag(diagonal: T) -> (output: T); T: type";

  static int64_t stated(const Fact* dim) {
    if (dim == nullptr) return kUnknown;
    with_rank(dim->shape, 0, "num_rows or num_cols");
    return dim->as_int().value_or(kGap);
  }
  static Shape shape(const Fact& diagonal, const Fact* k, const Fact* num_rows,
                     const Fact* num_cols, const Fact* padding) {
    if (padding != nullptr) with_rank(padding->shape, 0, "padding_value");
    int64_t rows = stated(num_rows);
    int64_t columns = stated(num_cols);
    const std::optional<Band> band = Band::of(k);
    const int packed_rank = band && band->count() > 1 ? 2 : 1;
    const int64_t length = with_rank_at_least(diagonal.shape, packed_rank, "diagonal")[-1];
    if (!band) return Shape::unknown();
    if (packed_rank == 2) merge_dims(diagonal.shape[-2], band->count(), "the numbers of diagonals");
    if (length != kUnknown && rows != kGap && columns != kGap) {
      const int64_t least_rows = add_dims(length, -std::min<int64_t>(band->upper, 0));
      const int64_t least_columns = add_dims(length, std::max<int64_t>(band->lower, 0));
      if (rows == kUnknown && columns == kUnknown)
        rows = columns = std::max(least_rows, least_columns);
      if (rows == kUnknown) rows = least_rows;
      if (columns == kUnknown) columns = least_columns;
      require(rows >= least_rows && columns >= least_columns &&
                  (rows == least_rows || columns == least_columns),
              "diagonals {} to {} of length {} do not suit a matrix of {} by {}", band->lower,
              band->upper, length, rows, columns);
    }
    return subshape(diagonal.shape, 0, -packed_rank) +
           Shape{std::max(rows, kUnknown), std::max(columns, kUnknown)};
  }
  Kernel kernel(const Site& site, const Fact& diagonal, const Fact* k) const {
    return padding_kernel(copies(diagonal.dtype, site.shape(), k, true), 4);
  }
  Grads gradient(Backprop& b) const { return {diagonals_of(b.dy(), k_of(b, 1))}; }
};

struct MatrixDiagV2 : MatrixDiag {
  static constexpr auto signature =
      "MatrixDiagV2(diagonal: T, const k: int32, const num_rows: int32, const num_cols: int32, "
      "padding_value: T) -> (output: T); T: type";
};

struct MatrixDiagV3 : MatrixDiag {
  static constexpr auto signature =
      "MatrixDiagV3(diagonal: T, const k: int32, const num_rows: int32, const num_cols: int32, "
      "padding_value: T) -> (output: T); T: type; align: string in ['LEFT_RIGHT', 'RIGHT_LEFT', "
      "'LEFT_LEFT', 'RIGHT_RIGHT'] = 'RIGHT_LEFT'";
};

struct BatchMatrixDiag : MatrixDiag {
  static constexpr auto signature = "BatchMatrixDiag(diagonal: T) -> (output: T); T: type";
};

struct MatrixDiagPart : Banded {
  static constexpr auto signature = "MatrixDiagPart(input: T) -> (diagonal: T); T: type";

  static Shape shape(const Fact& input, const Fact* k, const Fact* padding) {
    if (padding != nullptr) with_rank(padding->shape, 0, "padding_value");
    const std::optional<Band> band = Band::of(k);
    return band ? band->packed_shape(input.shape) : Shape::unknown();
  }
  Kernel kernel(const Fact& input, const Fact* k) const {
    return padding_kernel(copies(input.dtype, input.shape, k, false), 2);
  }
  Grads gradient(Backprop& b) const {
    return {op("MatrixSetDiagV3", {zeros_like(b.x()), b.dy(), k_of(b, 1)}, {{"align", align}})};
  }
};

struct MatrixDiagPartV2 : MatrixDiagPart {
  static constexpr auto signature =
      "MatrixDiagPartV2(input: T, const k: int32, padding_value: T) -> (diagonal: T); T: type";
};

struct MatrixDiagPartV3 : MatrixDiagPart {
  static constexpr auto signature =
      "MatrixDiagPartV3(input: T, const k: int32, padding_value: T) -> (diagonal: T); T: type; "
      "align: string in ['LEFT_RIGHT', 'RIGHT_LEFT', 'LEFT_LEFT', 'RIGHT_RIGHT'] = 'RIGHT_LEFT'";
};

struct BatchMatrixDiagPart : MatrixDiagPart {
  static constexpr auto signature = "BatchMatrixDiagPart(input: T) -> (diagonal: T); T: type";
};

struct MatrixSetDiag : Banded {
  static constexpr auto signature = "MatrixSetDiag(input: T, diagonal: T) -> (output: T); T: type";

  static Shape shape(const Fact& input, const Fact& diagonal, const Fact* k) {
    const std::optional<Band> band = Band::of(k);
    if (!band) return with_rank_at_least(input.shape, 2, "input");
    const int packed_rank = band->count() > 1 ? 2 : 1;
    const Shape packed = merge(with_rank_at_least(diagonal.shape, packed_rank, "diagonal"),
                               band->packed_shape(input.shape), "the diagonals' shapes");
    return subshape(packed, 0, -packed_rank) + Shape{input.shape[-2], input.shape[-1]};
  }
  Kernel kernel(const Fact& input, const Fact& /*diagonal*/, const Fact* k) const {
    return [all = copies(input.dtype, input.shape, k, true)](Call& c) {
      Tensor& output = output_from_first_input(c);
      for (const StridedCopy& copy : all) copy(c.input(1), output);
    };
  }
  Grads gradient(Backprop& b) const {
    const Value k = k_of(b, 2);
    return {op("MatrixSetDiagV3", {b.dy(), zeros_like(b.x(1)), k}, {{"align", align}}),
            diagonals_of(b.dy(), k)};
  }
};

struct MatrixSetDiagV2 : MatrixSetDiag {
  static constexpr auto signature =
      "MatrixSetDiagV2(input: T, diagonal: T, const k: int32) -> (output: T); T: type";
};

struct MatrixSetDiagV3 : MatrixSetDiag {
  static constexpr auto signature =
      "MatrixSetDiagV3(input: T, diagonal: T, const k: int32) -> (output: T); T: type; "
      "align: string in ['LEFT_RIGHT', 'RIGHT_LEFT', 'LEFT_LEFT', 'RIGHT_RIGHT'] = 'RIGHT_LEFT'";
};

struct BatchMatrixSetDiag : MatrixSetDiag {
  static constexpr auto signature =
      "BatchMatrixSetDiag(input: T, diagonal: T) -> (output: T); T: type";
};

struct MatrixBandPart : Op {
  static constexpr auto signature =
      "MatrixBandPart(input: T, num_lower: Tindex, num_upper: Tindex) -> (band: T); T: type; "
      "Tindex: type in [int32, int64] = int64";

  static Shape shape(const Fact& input, const Fact& lower, const Fact& upper) {
    with_rank(lower.shape, 0, "num_lower");
    with_rank(upper.shape, 0, "num_upper");
    return with_rank_at_least(input.shape, 2, "input");
  }
  static void run(Call& c, const Tensor& input, const Tensor& num_lower, const Tensor& num_upper) {
    const int64_t rows = input.dim(-2);
    const int64_t columns = input.dim(-1);
    const int64_t lower = to_int(num_lower) < 0 ? rows : to_int(num_lower);
    const int64_t upper = to_int(num_upper) < 0 ? columns : to_int(num_upper);
    require(lower <= rows && upper <= columns,
            "matrices of shape {} lack {} diagonals below and {} above", input.shape(), lower,
            upper);
    Tensor& band = c.output();
    fill_zeros(band);
    for (int64_t start = 0; start < input.size(); start += columns) {
      const int64_t row = start / columns % rows;
      const int64_t first = std::max<int64_t>(row - lower, 0);
      const int64_t end = std::min(row + upper + 1, columns);
      copy_elements(input, start + first, band, start + first, end - first);
    }
  }
  static Grads gradient(Backprop& b) { return {op("MatrixBandPart", {b.dy(), b.x(1), b.x(2)})}; }
};

struct BatchMatrixBandPart : MatrixBandPart {
  static constexpr auto signature =
      "BatchMatrixBandPart(input: T, num_lower: int64, num_upper: int64) -> (band: T); T: type";
};

}  // namespace

OpTable diagonal_ops() {
  return table<Diag, DiagPart, MatrixDiag, MatrixDiagV2, MatrixDiagV3, BatchMatrixDiag,
               MatrixDiagPart, MatrixDiagPartV2, MatrixDiagPartV3, BatchMatrixDiagPart,
               MatrixSetDiag, MatrixSetDiagV2, MatrixSetDiagV3, BatchMatrixSetDiag, MatrixBandPart,
               BatchMatrixBandPart>;
}

}  // namespace tailrace
