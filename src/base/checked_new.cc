// The linker sends the engine's calls of operator new here, and nobody else's. So a kernel's
// working memory meets the Session's limit too, even where its size comes from an attr or an empty
// tensor.

#include "base/allowance.h"

namespace {

void check_if_large(std::size_t bytes) {
  constexpr std::size_t kLarge = std::size_t{256} << 10U;
  if (bytes >= kLarge) tailrace::check_affordable(bytes);
}

}  // namespace

void* real_new(std::size_t bytes) asm("__real__Znwm");
void* real_new_array(std::size_t bytes) asm("__real__Znam");
void* checked_new(std::size_t bytes) asm("__wrap__Znwm");
void* checked_new_array(std::size_t bytes) asm("__wrap__Znam");

void* checked_new(std::size_t bytes) {
  check_if_large(bytes);
  return real_new(bytes);
}

void* checked_new_array(std::size_t bytes) {
  check_if_large(bytes);
  return real_new_array(bytes);
}
