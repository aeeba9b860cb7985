// Reductions of the rows that share an id.

#include "ops/math/segment_rows.h"

namespace tailrace {
namespace {

// Each row's segment's value; zeros for the rows that a negative id drops.
Value gathered(Value per_segment, Value ids) {
  const Value zero_row =
      op("Fill", {concat({constant(from_ints(Ints{1}, kInt32)), dims_of(per_segment, 1)}),
                  constant(0, per_segment.dtype())});
  return op("GatherV2",
            {concat({zero_row, per_segment}), op("Maximum", {cast(ids, kInt64) + 1, 0}), 0});
}

Value summed_like_output(Backprop& b, Value rows) {
  return op("UnsortedSegmentSum", {rows, b.x(1), dim_of(b.y(), 0)});
}

// Ties share the gradient equally. A dropped row may seem chosen, but gathers only zeros.
Value extreme_gradient(Backprop& b) {
  const Value chosen = op("Equal", {b.x(), gathered(b.y(), b.x(1))});
  const Value share = b.dy() / summed_like_output(b, cast(chosen, b.x().dtype()));
  return where(chosen, gathered(share, b.x(1)), 0);
}

// The product of a segment's other rows, without dividing by zero.
Value product_gradient(Backprop& b) {
  const Value is_zero = op("Equal", {b.x(), 0});
  const Value zero = cast(is_zero, b.x().dtype());
  const Value nonzero = where(is_zero, 1, b.x());
  const Value product = op("UnsortedSegmentProd", {nonzero, b.x(1), dim_of(b.y(), 0)});
  const Value other_zeros = gathered(summed_like_output(b, zero), b.x(1)) - zero;
  return where(op("Equal", {other_zeros, 0}),
               gathered(b.dy() * conj(product), b.x(1)) / conj(nonzero), 0);
}

template <class Fold>
struct Segments : Op {
  static constexpr bool kIsExtreme =
      std::is_same_v<Fold, Maximizing> || std::is_same_v<Fold, Minimizing>;
  static constexpr DTypes computes_in = kNumbers;

  static Shape shape(const Fact& data, const Fact& ids, const Fact* count) {
    const Shape leading = count == nullptr ? with_rank(ids.shape, 1, "segment_ids") : ids.shape;
    const int64_t segments = count != nullptr ? stated_count(*count, "num_segments") : kUnknown;
    if (!leading.has_rank() || !data.shape.has_rank()) return Shape::unknown();
    with_rank_at_least(data.shape, leading.rank(), "the data");
    merge(subshape(data.shape, 0, leading.rank()), leading,
          "the shapes of the data's first axes and segment_ids");
    return Shape{segments} + subshape(data.shape, leading.rank());
  }
  void run(Call& c, const Tensor& data, const Tensor& ids) const {
    const auto declared = attr<DType>("T");
    const Tensor start = kIsExtreme ? extreme_of(declared, std::is_same_v<Fold, Minimizing>)
                                    : Fold::identity(declared);
    fill(c.output(), start.cast(data.dtype()));
    fold_rows(row_fold(Fold::vectorized, data.dtype()), data, nullptr, to_ints(ids), c.output());
  }
  static Grads gradient(Backprop& b) {
    if (kIsExtreme) return {extreme_gradient(b)};
    return {std::is_same_v<Fold, Adding> ? gathered(b.dy(), b.x(1)) : product_gradient(b)};
  }
};

// The last id decides the number of segments, and an empty segment's extreme is 0.
template <class Fold>
struct SortedSegments : Segments<Fold> {
  static void run(Call& c, const Tensor& data, const Tensor& segment_ids) {
    const Ints ids = to_ints(segment_ids);
    Tensor& result = c.allocate(0, with_dim(data.shape(), 0, count_sorted_segments(ids)));
    const Tensor identity = Fold::identity(data.dtype());
    fill(result, Segments<Fold>::kIsExtreme ? from_double(0, data.dtype()) : identity);
    for (size_t i = 0; Segments<Fold>::kIsExtreme && i < ids.size(); ++i) {
      if (i > 0 && ids[i] == ids[i - 1]) continue;
      Tensor segment = row(result, ids[i]);
      fill(segment, identity);
    }
    fold_rows(row_fold(Fold::vectorized, data.dtype()), data, nullptr, ids, result);
  }
};

struct UnsortedSegmentSum : Segments<Adding> {
  static constexpr auto signature =
      "UnsortedSegmentSum(data: T, segment_ids: Tindices, const num_segments: Tnumsegments) -> "
      "(output: T); T: type in [numbers]; Tindices: type in [int16, int32, int64]; "
      "Tnumsegments: type in [int32, int64] = int32";
};

struct SegmentSumV2 : UnsortedSegmentSum {
  static constexpr auto signature =
      "SegmentSumV2(data: T, segment_ids: Tindices, const num_segments: Tnumsegments) -> "
      "(output: T); T: type in [numbers]; Tindices: type in [int32, int64]; "
      "Tnumsegments: type in [int32, int64] = int32";
};

struct SegmentSum : SortedSegments<Adding> {
  static constexpr auto signature =
      "SegmentSum(data: T, segment_ids: Tindices) -> (output: T); T: type in [numbers]; "
      "Tindices: type in [int32, int64]";
};

struct UnsortedSegmentProd : Segments<Multiplying> {
  static constexpr auto signature =
      "UnsortedSegmentProd(data: T, segment_ids: Tindices, const num_segments: Tnumsegments) -> "
      "(output: T); T: type in [numbers]; Tindices: type in [int32, int64]; "
      "Tnumsegments: type in [int32, int64] = int32";
};

struct SegmentProdV2 : UnsortedSegmentProd {
  static constexpr auto signature =
      "SegmentProdV2(data: T, segment_ids: Tindices, const num_segments: Tnumsegments) -> "
      "(output: T); T: type in [numbers]; Tindices: type in [int32, int64]; "
      "Tnumsegments: type in [int32, int64] = int32";
};

struct SegmentProd : SortedSegments<Multiplying> {
  static constexpr auto signature =
      "SegmentProd(data: T, segment_ids: Tindices) -> (output: T); T: type in [numbers]; "
      "Tindices: type in [int32, int64]";
};

struct UnsortedSegmentMax : Segments<Maximizing> {
  static constexpr auto signature =
      "UnsortedSegmentMax(data: T, segment_ids: Tindices, const num_segments: Tnumsegments) -> "
      "(output: T); T: type in [reals]; Tindices: type in [int32, int64]; "
      "Tnumsegments: type in [int32, int64] = int32";
};

struct SegmentMaxV2 : UnsortedSegmentMax {
  static constexpr auto signature =
      "SegmentMaxV2(data: T, segment_ids: Tindices, const num_segments: Tnumsegments) -> "
      "(output: T); T: type in [reals]; Tindices: type in [int32, int64]; "
      "Tnumsegments: type in [int32, int64] = int32";
};

struct SegmentMax : SortedSegments<Maximizing> {
  static constexpr auto signature =
      "SegmentMax(data: T, segment_ids: Tindices) -> (output: T); T: type in [reals]; "
      "Tindices: type in [int32, int64]";
};

struct UnsortedSegmentMin : Segments<Minimizing> {
  static constexpr auto signature =
      "UnsortedSegmentMin(data: T, segment_ids: Tindices, const num_segments: Tnumsegments) -> "
      "(output: T); T: type in [reals]; Tindices: type in [int32, int64]; "
      "Tnumsegments: type in [int32, int64] = int32";
};

struct SegmentMinV2 : UnsortedSegmentMin {
  static constexpr auto signature =
      "SegmentMinV2(data: T, segment_ids: Tindices, const num_segments: Tnumsegments) -> "
      "(output: T); T: type in [reals]; Tindices: type in [int32, int64]; "
      "Tnumsegments: type in [int32, int64] = int32";
};

struct SegmentMin : SortedSegments<Minimizing> {
  static constexpr auto signature =
      "SegmentMin(data: T, segment_ids: Tindices) -> (output: T); T: type in [reals]; "
      "Tindices: type in [int32, int64]";
};

struct SegmentMean : SegmentSum {
  static constexpr auto signature =
      "SegmentMean(data: T, segment_ids: Tindices) -> (output: T); T: type in [numbers]; "
      "Tindices: type in [int32, int64]";

  static void run(Call& c, const Tensor& data, const Tensor& ids) {
    SegmentSum::run(c, data, ids);
    if (c.output().size() > 0)
      divide_rows(c.output(), segment_sizes(to_ints(ids), c.output().dim(0)), false);
  }
  static Grads gradient(Backprop& b) {
    return {gathered(b.dy() / summed_like_output(b, ones_like(b.x())), b.x(1))};
  }
};

}  // namespace

OpTable segments_ops() {
  return table<UnsortedSegmentSum, SegmentSumV2, SegmentSum, UnsortedSegmentProd, SegmentProdV2,
               SegmentProd, UnsortedSegmentMax, SegmentMaxV2, SegmentMax, UnsortedSegmentMin,
               SegmentMinV2, SegmentMin, SegmentMean>;
}

}  // namespace tailrace
