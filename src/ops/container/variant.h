#pragma once

#include "ops/container/elements.h"
#include "ops/math/variant_arithmetic.h"

namespace tailrace {

/// A list, an optional or a map. These are values: one is changed only while a single handle leads
/// to it.
class Composite : public Summable {
 protected:
  /// What to store for `value`. Limits how deep composites nest, since they are freed by recursion.
  Tensor keep(Tensor value);

 private:
  int depth_ = 0;
};

/// Zeros of the same dtype and shape; for a variant, its zeros_like().
Tensor zeros_for(const Tensor& model);
/// Replaces `total` by its sum with `addend`, which must have the same dtype and shape.
void accumulate(Tensor& total, const Tensor& addend);

template <class T>
const T& same_kind(const Summable& other) {
  const auto* same = dynamic_cast<const T*>(&other);
  if (same == nullptr) invalid("cannot add {} to {}", other.describe(), T::kKind);
  return *same;
}

template <class T, class... Args>
Tensor new_variant(Args&&... args) {
  return handle_tensor(kVariant, std::make_shared<T>(std::forward<Args>(args)...));
}

/// Makes input 0 the kernel's output 0 and returns the T in it, which is copied first unless nobody
/// else can see it.
template <class T>
T& changed_input(Call& c) {
  Tensor handle = c.take_input(0);
  T* object = &object_in<T>(handle);
  if (!Storage::is_exclusive(handle) || Storage::is_volatile(handle) ||
      handle.data<Handle>()->use_count() != 1 || handle.rank() != 0) {
    auto copy = std::make_shared<T>(*object);
    object = copy.get();
    handle = handle_tensor(kVariant, std::move(copy));
  }
  c.set_output(0, std::move(handle));
  return *object;
}

}  // namespace tailrace
