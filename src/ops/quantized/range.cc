#include "ops/quantized/range.h"

#include <algorithm>
#include <cmath>

#include "base/parallel.h"

namespace tailrace {
namespace {

constexpr DTypes kStored = kInt8 | kUInt8 | kInt16 | kUInt16 | kInt32;
// The largest float that int32 holds.
constexpr float kHighestInt32 = 2147483520.0F;

double count_of_codes(DType dtype) { return std::ldexp(1.0, 8 * static_cast<int>(size_of(dtype))); }

// The range widened by one step, so that each code has an equal share.
double width_of(const CodeRange& range) {
  const double count = count_of_codes(range.dtype);
  return (range.max - range.min) * (count / (count - 1));
}

float step_of(const CodeRange& range) {
  return (range.max - range.min) /
         static_cast<float>(highest_code(range.dtype) - lowest_code(range.dtype));
}

}  // namespace

int64_t truncated(double value) {
  constexpr double kLimit = 0x1p62;
  return std::isnan(value) ? 0 : static_cast<int64_t>(std::clamp(value, -kLimit, kLimit));
}

int64_t lowest_code(DType dtype) {
  return kSigned.has(storage_dtype(dtype)) ? -truncated(count_of_codes(dtype) / 2) : 0;
}

int64_t highest_code(DType dtype) {
  return lowest_code(dtype) + truncated(count_of_codes(dtype)) - 1;
}

CodeRange CodeRange::of(const Call& c, int tensor, int min) {
  return {c.input(tensor).dtype(), c.input(min).item<float>(), c.input(min + 1).item<float>()};
}

CodeRange CodeRange::of_product(const CodeRange& a, const CodeRange& b) {
  const float step = step_of(a) * step_of(b);
  return {kQInt32, step * static_cast<float>(lowest_code(kQInt32)),
          step * static_cast<float>(highest_code(kQInt32))};
}

int64_t CodeRange::unclamped_code(float value) const {
  if (min == max) return lowest_code(dtype);
  const double scale = count_of_codes(dtype) / width_of(*this);
  return truncated(std::round(value * scale) - std::round(min * scale)) + lowest_code(dtype);
}

int32_t CodeRange::code(float value) const {
  return static_cast<int32_t>(
      std::clamp(unclamped_code(value), lowest_code(dtype), highest_code(dtype)));
}

float CodeRange::value(int64_t code) const {
  if (min == max) return min;
  const double step = width_of(*this) / count_of_codes(dtype);
  const float first = std::round(min / static_cast<float>(step)) * static_cast<float>(step);
  return static_cast<float>(first + (static_cast<double>(code - lowest_code(dtype)) * step));
}

simd::Encoding CodeRange::encoding() const {
  const auto scale = static_cast<float>(min == max ? 0 : (count_of_codes(dtype) - 1) / (max - min));
  const auto lowest = static_cast<float>(lowest_code(dtype));
  return {.scale = scale,
          .offset = lowest - std::round(min * scale),
          .lowest = lowest,
          .highest = std::min(static_cast<float>(highest_code(dtype)), kHighestInt32)};
}

simd::Decoding CodeRange::decoding() const {
  const auto step = static_cast<float>((max - min) / (count_of_codes(dtype) - 1));
  const float first = min == max ? min : std::round(min / step) * step;
  return {.scale = step, .shift = first - (static_cast<float>(lowest_code(dtype)) * step)};
}

void CodeRange::give(Call& c) const {
  *c.out<float>(c.num_outputs() - 2) = min;
  *c.out<float>(c.num_outputs() - 1) = max;
}

void encode(const simd::Encoding& encoding, const Tensor& values, Tensor& codes, int64_t first,
            int64_t count) {
  const float* x = values.data<float>() + first;
  const int64_t lowest = lowest_code(codes.dtype());
  const int64_t highest = highest_code(codes.dtype());
  dispatch<kStored>(storage_dtype(codes.dtype()), [&]<class T>() {
    T* y = codes.data<T>() + first;
    parallel_for(count, 1, [&](int64_t begin, int64_t end) {
      if constexpr (std::is_same_v<T, uint8_t>) {
        simd::encode(encoding, x + begin, y + begin, end - begin);
      } else {
        std::array<float, 512> block{};
        for (; begin < end; begin += std::ssize(block)) {
          const int64_t n = std::min(std::ssize(block), end - begin);
          simd::encode(encoding, x + begin, 1, block.data(), n);
          for (int64_t i = 0; i < n; ++i) {
            y[begin + i] = static_cast<T>(std::clamp(truncated(block[i]), lowest, highest));
          }
        }
      }
    });
  });
}

void decode(const simd::Decoding& decoding, const Tensor& codes, Tensor& values, int64_t first,
            int64_t count) {
  float* y = values.data<float>() + first;
  dispatch<kStored>(storage_dtype(codes.dtype()), [&]<class T>() {
    const T* x = codes.data<T>() + first;
    parallel_for(count, 1, [&](int64_t begin, int64_t end) {
      if constexpr (std::is_same_v<T, uint8_t>) {
        simd::decode(decoding, x + begin, y + begin, end - begin);
      } else {
        for (int64_t i = begin; i < end; ++i) y[i] = decoding(static_cast<float>(x[i]));
      }
    });
  });
}

Tensor recoded(const Tensor& codes, const CodeRange& from, const CodeRange& to) {
  Tensor values = uninitialized(kFloat32, codes.shape());
  decode(from.decoding(), codes, values, 0, codes.size());
  Tensor result = uninitialized(to.dtype, codes.shape());
  encode(to.encoding(), values, result, 0, codes.size());
  return result;
}

Tensor codes_as_ints(const Tensor& codes) {
  return Storage::view(codes, storage_dtype(codes.dtype()), codes.shape()).cast(kInt32);
}

Tensor ints_as_codes(const Tensor& ints, DType dtype) {
  return Storage::view(ints.cast(storage_dtype(dtype)), dtype, ints.shape());
}

Shapes QuantizedOp::with_range(const Site& site, int first_range, const Shape& codes) {
  for (int i = first_range; i < site.inputs().size(); ++i) {
    with_rank(site.input(i).shape, 0, "the end of a range");
  }
  return {codes, {}, {}};
}

void QuantizedOp::only(std::string_view name, DTypes set) const {
  if (!set.has(attr<DType>(name))) {
    fail(Code::kUnimplemented, "{} can be {} here, but not {}", name, set, attr<DType>(name));
  }
}

}  // namespace tailrace
