#pragma once

#include <type_traits>
#include <utility>

namespace tailrace {

template <class Signature>
class FunctionRef;

/// A borrowed callable, for parameters: it allocates nothing and must not outlive its target.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class F>
    requires(!std::is_same_v<F, FunctionRef> && std::is_invocable_r_v<Result, const F&, Args...>)
  FunctionRef(const F& target)
      : target_(&target), call_([](const void* callable, Args... args) -> Result {
          return static_cast<Result>(
              (*static_cast<const F*>(callable))(std::forward<Args>(args)...));
        }) {}

  Result operator()(Args... args) const { return call_(target_, std::forward<Args>(args)...); }

 private:
  const void* target_;
  Result (*call_)(const void*, Args...);
};

}  // namespace tailrace
