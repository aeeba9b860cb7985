#include "simd/select.h"

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/select.cc"
#include <hwy/foreach_target.h>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tailrace::simd::HWY_NAMESPACE {
namespace {

using Bytes = hn::Rebind<uint8_t, Floats>;

HWY_INLINE Vec operand(const float* x, int64_t step, int64_t i) {
  return step == 0 ? splat(*x) : load(x + i);
}

void compare_all(bool or_equal, const float* a, int64_t a_step, const float* b, int64_t b_step,
                 bool* y, int64_t n) {
  int64_t i = 0;
  for (; i + kLanes <= n; i += kLanes) {
    const Vec left = operand(a, a_step, i);
    const Vec right = operand(b, b_step, i);
    const auto holds = hn::RebindMask(Ints(), or_equal ? left <= right : left < right);
    hn::StoreU(hn::DemoteTo(Bytes(), hn::IfThenElseZero(holds, hn::Set(Ints(), 1))), Bytes(),
               reinterpret_cast<uint8_t*>(y + i));
  }
  for (; i < n; ++i)
    y[i] = or_equal ? a[i * a_step] <= b[i * b_step] : a[i * a_step] < b[i * b_step];
}

void select_all(const bool* condition, const float* a, int64_t a_step, const float* b,
                int64_t b_step, float* y, int64_t n) {
  int64_t i = 0;
  for (; i + kLanes <= n; i += kLanes) {
    const auto flags =
        hn::PromoteTo(Ints(), hn::LoadU(Bytes(), reinterpret_cast<const uint8_t*>(condition + i)));
    const auto holds = hn::RebindMask(Floats(), flags > hn::Zero(Ints()));
    store(hn::IfThenElse(holds, operand(a, a_step, i), operand(b, b_step, i)), y + i);
  }
  for (; i < n; ++i) y[i] = condition[i] ? a[i * a_step] : b[i * b_step];
}

}  // namespace
}  // namespace tailrace::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tailrace::simd {

using std::int64_t;

void compare(bool or_equal, const float* a, int64_t a_step, const float* b, int64_t b_step, bool* y,
             int64_t n) {
  TAILRACE_DISPATCH(compare_all)(or_equal, a, a_step, b, b_step, y, n);
}

void select(const bool* condition, const float* a, int64_t a_step, const float* b, int64_t b_step,
            float* y, int64_t n) {
  TAILRACE_DISPATCH(select_all)(condition, a, a_step, b, b_step, y, n);
}

}  // namespace tailrace::simd
#endif
