#pragma once

#include "ops/math/folds.h"

// What sorted, unsorted and sparse segment ops share. A row is all of a tensor at one index.

namespace tailrace {

/// Combines the row `x` into the row `total`.
using RowFold = void (*)(void* total, const void* x, int64_t width);

/// `dtype` is among kNumbers, and real for the extremes.
RowFold row_fold(simd::Reduction reduction, DType dtype);

/// Combines row sources[i] of `data`, or row i if there are no sources, into row targets[i] of
/// `result`, in order. Negative targets are skipped, and other indices out of range refused.
void fold_rows(RowFold fold, const Tensor& data, const Ints* sources, const Ints& targets,
               Tensor& result);

/// One more than the last id. Throws unless the ids are sorted and not negative.
int64_t count_sorted_segments(const Ints& ids);
/// How often each of [0, count) occurs. Throws if another id does.
Ints segment_sizes(const Ints& ids, int64_t count);
/// Divides each row by its size, or by the root of that. Rows of size 0 stay as they are.
void divide_rows(Tensor& tensor, const Ints& sizes, bool by_root);

/// The value of an input such as num_segments, or kUnknown.
int64_t stated_count(const Fact& count, std::string_view what);

}  // namespace tailrace
