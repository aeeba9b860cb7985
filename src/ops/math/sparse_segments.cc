// Reductions of chosen rows, as for bags of embeddings.

#include <algorithm>

#include "ops/math/segment_rows.h"

namespace tailrace {
namespace {

enum class Combiner : uint8_t { kSum, kMean, kSqrtN };
constexpr auto kBackwardOps = std::to_array<std::string_view>(
    {"SparseSegmentSumGrad", "SparseSegmentMeanGrad", "SparseSegmentSqrtNGrad"});
constexpr auto kForwardOps = std::to_array<std::string_view>({"SparseSegmentSumWithNumSegments",
                                                              "SparseSegmentMeanWithNumSegments",
                                                              "SparseSegmentSqrtNWithNumSegments"});

void weigh(Tensor& segments, const Ints& ids, Combiner combiner) {
  if (combiner == Combiner::kSum || segments.size() == 0) return;
  divide_rows(segments, segment_sizes(ids, segments.dim(0)), combiner == Combiner::kSqrtN);
}

void add_rows(const Tensor& data, const Ints& sources, const Ints& targets, Tensor& result) {
  fill_zeros(result);
  fold_rows(row_fold(simd::Reduction::kSum, data.dtype()), data, &sources, targets, result);
}

struct SelectedRows : Op {
  static constexpr DTypes computes_in = kWideReals;

  static Shape shape(const Fact& data, const Fact& indices, const Fact& ids, const Fact* count) {
    merge(with_rank(indices.shape, 1, "the indices"), ids.shape,
          "the shapes of indices and segment_ids");
    with_rank_at_least(data.shape, 1, "the data");
    return with_dim(data.shape, 0,
                    count != nullptr ? stated_count(*count, "the number of rows") : kUnknown);
  }
};

template <Combiner kCombiner>
struct SparseSegment : SelectedRows {
  static void run(Call& c, const Tensor& data, const Tensor& indices, const Tensor& segment_ids,
                  const Tensor* count) {
    const Ints ids = to_ints(segment_ids);
    const int64_t used = count_sorted_segments(ids);
    Tensor& result = count != nullptr ? c.output() : c.allocate(0, with_dim(data.shape(), 0, used));
    add_rows(data, to_ints(indices), ids, result);
    weigh(result, ids, kCombiner);
  }
  Grads gradient(Backprop& b) const {
    const std::string backward(kBackwardOps[static_cast<size_t>(kCombiner)]);
    const Value rows = dim_of(b.x(), 0);
    if (!attr<bool>("sparse_gradient")) return {op(backward, {b.dy(), b.x(1), b.x(2), rows})};
    const Values sparse = multi_op(backward + "V2", {b.dy(), b.x(1), b.x(2), rows});
    return {Gradient(sparse[0], sparse[1], shape_of(b.x()))};
  }
};

// Adds each segment's gradient into the rows that it was made of. With a second output, only the
// rows that occur are given, and that output lists them.
void spread_gradient(Call& c, Combiner combiner) {
  Ints targets = to_ints(c.input(1));
  const Ints ids = to_ints(c.input(2));
  const int64_t rows = to_int(c.input(3));
  for (const int64_t target : targets)
    require(target >= 0 && target < rows, "the index {} is not in [0, {})", target, rows);
  Tensor weighted = combiner == Combiner::kSum ? c.input(0) : c.input(0).clone();
  weigh(weighted, ids, combiner);
  if (c.num_outputs() > 1) {
    Ints used = targets;
    std::sort(used.begin(), used.end());
    used.erase(std::unique(used.begin(), used.end()), used.end());
    for (int64_t& target : targets)
      target = std::lower_bound(used.begin(), used.end(), target) - used.begin();
    c.allocate(0, with_dim(weighted.shape(), 0, std::ssize(used)));
    c.set_output(1, from_ints(used, c.site().dtype(1)));
  }
  add_rows(weighted, ids, targets, c.output());
}

template <Combiner kCombiner>
struct SparseSegmentGrad : SelectedRows {
  static Shapes shape(const Site& site, const Fact& grad, const Fact& indices, const Fact& ids,
                      const Fact& rows) {
    const Shape dense = SelectedRows::shape(grad, indices, ids, &rows);
    return {site.num_outputs() == 1 ? dense : with_dim(dense, 0, kUnknown), {kUnknown}};
  }
  static void run(Call& c) { spread_gradient(c, kCombiner); }
  static Grads gradient(Backprop& b) {
    const Value dense =
        b.num_outputs() == 1 ? b.dy() : op("UnsortedSegmentSum", {b.dy(), b.y(1), b.x(3)});
    return {
        op(kForwardOps[static_cast<size_t>(kCombiner)], {dense, b.x(1), b.x(2), dim_of(b.x(), 0)})};
  }
};

struct SparseSegmentSum : SparseSegment<Combiner::kSum> {
  static constexpr auto signature =
      "SparseSegmentSum(data: T, indices: Tidx, segment_ids: Tsegmentids) -> (output: T); "
      "T: type in [reals]; Tidx: type in [int32, int64] = int32; "
      "Tsegmentids: type in [int32, int64] = int32; sparse_gradient: bool = false";
};

struct SparseSegmentSumWithNumSegments : SparseSegment<Combiner::kSum> {
  static constexpr auto signature =
      "SparseSegmentSumWithNumSegments(data: T, indices: Tidx, segment_ids: Tsegmentids, "
      "const num_segments: Tnumsegments) -> (output: T); T: type in [reals]; "
      "Tidx: type in [int32, int64] = int32; Tnumsegments: type in [int32, int64] = int32; "
      "Tsegmentids: type in [int32, int64] = int32; sparse_gradient: bool = false";
};

struct SparseSegmentSumGrad : SparseSegmentGrad<Combiner::kSum> {
  static constexpr auto signature =
      "SparseSegmentSumGrad(grad: T, indices: Tidx, segment_ids: Tsegmentids, "
      "const output_dim0: int32) -> (output: T); T: type in [floats]; "
      "Tidx: type in [int32, int64] = int32; Tsegmentids: type in [int32, int64] = int32";
};

struct SparseSegmentSumGradV2 : SparseSegmentGrad<Combiner::kSum> {
  static constexpr auto signature =
      "SparseSegmentSumGradV2(grad: T, indices: Tidx, segment_ids: Tsegmentids, "
      "const dense_output_dim0: int32) -> (output: T, sorted_unique_indices: Tidx); "
      "T: type in [floats]; Tidx: type in [int32, int64] = int32; "
      "Tsegmentids: type in [int32, int64] = int32";
};

struct SparseSegmentMean : SparseSegment<Combiner::kMean> {
  static constexpr auto signature =
      "SparseSegmentMean(data: T, indices: Tidx, segment_ids: Tsegmentids) -> (output: T); "
      "T: type in [floats]; Tidx: type in [int32, int64] = int32; "
      "Tsegmentids: type in [int32, int64] = int32; sparse_gradient: bool = false";
};

struct SparseSegmentMeanWithNumSegments : SparseSegment<Combiner::kMean> {
  static constexpr auto signature =
      "SparseSegmentMeanWithNumSegments(data: T, indices: Tidx, segment_ids: Tsegmentids, "
      "const num_segments: Tnumsegments) -> (output: T); T: type in [floats]; "
      "Tidx: type in [int32, int64] = int32; Tnumsegments: type in [int32, int64] = int32; "
      "Tsegmentids: type in [int32, int64] = int32; sparse_gradient: bool = false";
};

struct SparseSegmentMeanGrad : SparseSegmentGrad<Combiner::kMean> {
  static constexpr auto signature =
      "SparseSegmentMeanGrad(grad: T, indices: Tidx, segment_ids: Tsegmentids, "
      "const output_dim0: int32) -> (output: T); T: type in [floats]; "
      "Tidx: type in [int32, int64] = int32; Tsegmentids: type in [int32, int64] = int32";
};

struct SparseSegmentMeanGradV2 : SparseSegmentGrad<Combiner::kMean> {
  static constexpr auto signature =
      "SparseSegmentMeanGradV2(grad: T, indices: Tidx, segment_ids: Tsegmentids, "
      "const dense_output_dim0: int32) -> (output: T, sorted_unique_indices: Tidx); "
      "T: type in [floats]; Tidx: type in [int32, int64] = int32; "
      "Tsegmentids: type in [int32, int64] = int32";
};

struct SparseSegmentSqrtN : SparseSegment<Combiner::kSqrtN> {
  static constexpr auto signature =
      "SparseSegmentSqrtN(data: T, indices: Tidx, segment_ids: Tsegmentids) -> (output: T); "
      "T: type in [floats]; Tidx: type in [int32, int64] = int32; "
      "Tsegmentids: type in [int32, int64] = int32; sparse_gradient: bool = false";
};

struct SparseSegmentSqrtNWithNumSegments : SparseSegment<Combiner::kSqrtN> {
  static constexpr auto signature =
      "SparseSegmentSqrtNWithNumSegments(data: T, indices: Tidx, segment_ids: Tsegmentids, "
      "const num_segments: Tnumsegments) -> (output: T); T: type in [floats]; "
      "Tidx: type in [int32, int64] = int32; Tnumsegments: type in [int32, int64] = int32; "
      "Tsegmentids: type in [int32, int64] = int32; sparse_gradient: bool = false";
};

struct SparseSegmentSqrtNGrad : SparseSegmentGrad<Combiner::kSqrtN> {
  static constexpr auto signature =
      "SparseSegmentSqrtNGrad(grad: T, indices: Tidx, segment_ids: Tsegmentids, "
      "const output_dim0: int32) -> (output: T); T: type in [floats]; "
      "Tidx: type in [int32, int64] = int32; Tsegmentids: type in [int32, int64] = int32";
};

struct SparseSegmentSqrtNGradV2 : SparseSegmentGrad<Combiner::kSqrtN> {
  static constexpr auto signature =
      "SparseSegmentSqrtNGradV2(grad: T, indices: Tidx, segment_ids: Tsegmentids, "
      "const dense_output_dim0: int32) -> (output: T, sorted_unique_indices: Tidx); "
      "T: type in [floats]; Tidx: type in [int32, int64] = int32; "
      "Tsegmentids: type in [int32, int64] = int32";
};

}  // namespace

OpTable sparse_segments_ops() {
  return table<SparseSegmentSum, SparseSegmentSumWithNumSegments, SparseSegmentSumGrad,
               SparseSegmentSumGradV2, SparseSegmentMean, SparseSegmentMeanWithNumSegments,
               SparseSegmentMeanGrad, SparseSegmentMeanGradV2, SparseSegmentSqrtN,
               SparseSegmentSqrtNWithNumSegments, SparseSegmentSqrtNGrad, SparseSegmentSqrtNGradV2>;
}

}  // namespace tailrace
