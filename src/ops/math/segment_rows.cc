#include "ops/math/segment_rows.h"

#include "base/arithmetic.h"

namespace tailrace {
namespace {

template <class Fold, DTypes kTypes>
RowFold loop_for(DType dtype) {
  return dispatch<kTypes>(dtype, []<class T>() -> RowFold {
    return [](void* total, const void* x, int64_t width) {
      T* y = static_cast<T*>(total);
      if constexpr (std::is_same_v<T, float> && std::is_same_v<Fold, Adding>) {
        simd::binary_kernel(simd::BinaryOp::kAdd, simd::Operands::kVectorVector)(
            y, static_cast<const T*>(x), y, width);
      } else {
        for (int64_t i = 0; i < width; ++i) y[i] = Fold::apply(y[i], static_cast<const T*>(x)[i]);
      }
    };
  });
}

}  // namespace

RowFold row_fold(simd::Reduction reduction, DType dtype) {
  switch (reduction) {
    case simd::Reduction::kProduct:
      return loop_for<Multiplying, kNumbers>(dtype);
    case simd::Reduction::kMax:
      return loop_for<Maximizing, kWideReals>(dtype);
    case simd::Reduction::kMin:
      return loop_for<Minimizing, kWideReals>(dtype);
    default:
      return loop_for<Adding, kNumbers>(dtype);
  }
}

void fold_rows(RowFold fold, const Tensor& data, const Ints* sources, const Ints& targets,
               Tensor& result) {
  const int64_t width = product(result.shape(), 1);
  const int64_t bytes = width * static_cast<int64_t>(size_of(data.dtype()));
  for (int64_t i = 0; i < std::ssize(targets); ++i) {
    const int64_t source = sources != nullptr ? (*sources)[i] : i;
    if (sources != nullptr) {
      require(source >= 0 && source < data.dim(0), "the index {} is not in [0, {})", source,
              data.dim(0));
    }
    require(targets[i] < result.dim(0), "the segment id {} is not in [0, {})", targets[i],
            result.dim(0));
    if (targets[i] < 0 || width == 0) continue;
    fold(static_cast<char*>(result.raw()) + (targets[i] * bytes),
         static_cast<const char*>(data.raw()) + (source * bytes), width);
  }
}

int64_t count_sorted_segments(const Ints& ids) {
  int64_t last = 0;
  for (const int64_t id : ids) {
    require(id >= last, "segment ids must be sorted and not negative, but {} follows {}", id, last);
    last = id;
  }
  return ids.empty() ? 0 : checked_add(last, 1);
}

Ints segment_sizes(const Ints& ids, int64_t count) {
  Ints sizes(count);
  for (const int64_t id : ids) {
    require(id >= 0 && id < count, "the segment id {} is not in [0, {})", id, count);
    ++sizes[id];
  }
  return sizes;
}

void divide_rows(Tensor& tensor, const Ints& sizes, bool by_root) {
  const int64_t width = product(tensor.shape(), 1);
  dispatch<kNumbers>(tensor.dtype(), [&]<class T>() {
    for (int64_t row = 0; row < std::ssize(sizes); ++row) {
      if (sizes[row] <= 1) continue;
      const auto size = static_cast<double>(sizes[row]);
      const auto divisor = static_cast<T>(by_root ? std::sqrt(size) : size);
      for (T& value : tensor.values<T>().subspan(row * width, width)) value /= divisor;
    }
  });
}

int64_t stated_count(const Fact& count, std::string_view what) {
  with_rank(count.shape, 0, what);
  require(count.as_int().value_or(0) >= 0, "{} must not be negative, but is {}", what,
          count.as_int().value_or(0));
  return count.as_int().value_or(kUnknown);
}

}  // namespace tailrace
