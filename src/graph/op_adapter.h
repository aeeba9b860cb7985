#pragma once

#include <array>
#include <utility>

#include "graph/op_code.h"

// Turns an op's struct into an OpCode. The adapters are templates over the member function, not
// over the op, so that ops which inherit a function share its adapter.

namespace tailrace::detail {

template <class Param, class Source>
Param bind_parameter(Source& source, int index) {
  using Plain = std::remove_cvref_t<Param>;
  if constexpr (std::is_same_v<Plain, std::remove_const_t<Source>>) {
    return source;
  } else if constexpr (std::is_same_v<Plain, Facts> || std::is_same_v<Plain, Tensors>) {
    return source.argument(index);
  } else if constexpr (std::is_pointer_v<Plain>) {
    const auto argument = source.argument(index);
    return argument.empty() ? nullptr : &argument[0];
  } else {
    return source.argument(index)[0];
  }
}

// 1 if the parameters begin with the Site, Call or Backprop itself.
template <class Source, class First = void, class... Rest>
inline constexpr int kSkipped = std::is_same_v<First, Source&> ? 1 : 0;

template <class Result, class Owner, class... Params, class Source, int... kIndex>
Result invoke(Result (Owner::*function)(Params...) const, const Op& op, Source& source,
              std::integer_sequence<int, kIndex...> /*indices*/) {
  return (static_cast<const Owner&>(op).*
          function)(bind_parameter<Params>(source, kIndex - kSkipped<Source, Params...>)...);
}

template <class Result, class... Params, class Source, int... kIndex>
Result invoke(Result (*function)(Params...), const Op& /*op*/, Source& source,
              std::integer_sequence<int, kIndex...> /*indices*/) {
  return function(bind_parameter<Params>(source, kIndex - kSkipped<Source, Params...>)...);
}

template <class Result, class Owner, class... Params>
std::make_integer_sequence<int, sizeof...(Params)> indices_of(Result (Owner::*)(Params...) const);
template <class Result, class... Params>
std::make_integer_sequence<int, sizeof...(Params)> indices_of(Result (*)(Params...));

template <auto kFunction>
using IndicesOf = decltype(indices_of(kFunction));

template <auto kShape>
void infer(const Op& op, const Site& site) {
  site.answer(detail::invoke(kShape, op, site, IndicesOf<kShape>()));
}

template <auto kRun>
void run(void* op, Call& call) {
  detail::invoke(kRun, *static_cast<const Op*>(op), call, IndicesOf<kRun>());
}

template <auto kRun>
Kernel kernel_from_run(const Op& op, const Site& /*site*/, DType /*computed*/) {
  return {run<kRun>, const_cast<Op*>(&op)};
}

template <auto kKernel>
Kernel kernel(const Op& op, const Site& site, DType /*computed*/) {
  return detail::invoke(kKernel, op, site, IndicesOf<kKernel>());
}

template <class O, class T>
constexpr auto kernel_maker() {
  if constexpr (requires { &O::template kernel<T>; }) {
    return kernel<&O::template kernel<T>>;
  } else {
    return kernel_from_run<&O::template run<T>>;
  }
}

template <class O>
Kernel typed_kernel(const Op& op, const Site& site, DType computed) {
  const auto make =
      dispatch<O::computes_in>(computed, []<class T>() { return kernel_maker<O, T>(); });
  return make(op, site, computed);
}

template <auto kGradient>
Grads gradient(const Op& op, Backprop& backprop) {
  return detail::invoke(kGradient, op, backprop, IndicesOf<kGradient>());
}

template <class O>
constexpr OpCode erase_type() {
  static_assert(std::is_aggregate_v<O>, "an op has no constructors, private data or virtuals");
  OpCode code{O::signature, O::role, O::traits, O::computes_in, O::type_attr, O::limits};
  code.create = [](const Attrs& attrs) -> const Op* { return new O{Op{attrs}}; };
  code.destroy = [](const Op* op) { delete static_cast<const O*>(op); };
  if constexpr (requires { &O::check; }) {
    code.check = [](const Op& op) { static_cast<const O&>(op).check(); };
  }
  if constexpr (requires { &O::shape; }) code.infer = infer<&O::shape>;
  if constexpr (requires { &O::gradient; }) code.gradient = gradient<&O::gradient>;
  if constexpr (requires { &O::kernel; }) {
    code.kernel = kernel<&O::kernel>;
  } else if constexpr (requires { &O::run; }) {
    code.kernel = kernel_from_run<&O::run>;
  } else if constexpr (!O::computes_in.empty()) {
    code.kernel = typed_kernel<O>;
  } else {
    static_assert(O::role != Role::kOrdinary, "an op needs run() or kernel()");
  }
  return code;
}

}  // namespace tailrace::detail
