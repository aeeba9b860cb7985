#include "ops/container/variant.h"

#include <algorithm>

#include "graph/op.h"
#include "simd/elementwise.h"

namespace tailrace {

Tensor Composite::keep(Tensor value) {
  constexpr int kDeepest = 100;
  if (value.dtype() == kVariant) {
    for (const Handle& handle : value.values<Handle>()) {
      const auto* inner = dynamic_cast<const Composite*>(handle.get());
      if (inner == nullptr) continue;
      require(inner->depth_ < kDeepest, "lists, optionals and maps nest more than {} deep",
              kDeepest);
      depth_ = std::max(depth_, inner->depth_ + 1);
    }
  }
  return snapshot(std::move(value));
}

Tensor zeros_for(const Tensor& model) {
  return model.dtype() == kVariant ? evaluate("ZerosLike", {model})
                                   : Tensor(model.dtype(), model.shape());
}

void accumulate(Tensor& total, const Tensor& addend) {
  require(total.dtype() == addend.dtype() && total.shape() == addend.shape(),
          "cannot add {}{} and {}{}", total.dtype(), total.shape(), addend.dtype(), addend.shape());
  if (total.dtype() != kFloat32) {
    total = evaluate("AddN", {std::move(total), addend});
    return;
  }
  Tensor sum = Storage::is_exclusive(total) ? total : uninitialized(kFloat32, total.shape());
  simd::binary(simd::BinaryOp::kAdd, simd::Operands::kVectorVector, total.data<float>(),
               addend.data<float>(), sum.data<float>(), sum.size());
  total = std::move(sum);
}

}  // namespace tailrace
