// Reductions, and searches along an axis.

#include "gpu/ops/table.h"
#include "gpu/reduction.h"
#include "ops/nn/layout.h"

namespace tailrace::gpu {
namespace {

DeviceKernel kernel_for(Reduction reduction) {
  return
      [reduction = std::move(reduction)](DeviceCall& c) { reduction(c.on_device(0), c.output()); };
}

Maker reducing(std::string_view fold, DTypes dtypes) {
  return [=](const Use& use) -> DeviceKernel {
    if (!dtypes.has(use.dtype())) return {};
    const Shape& shape = use.input(0).shape;
    const int64_t count = shape.elements() / use.shape().elements();
    if (count == 1) {
      return
          [](DeviceCall& c) { c.set_output(0, snapshot(c.input(0).reshaped(c.site().shape()))); };
    }
    return kernel_for({fold, use.dtype(), shape, to_ints(use.input(1).value), use.dtype(),
                       use.type() == "Mean" ? count : 1});
  };
}

DeviceKernel bias_gradient(const Use& use) {
  if (!kRealTypes.has(use.dtype())) return {};
  const Shape& shape = use.input(0).shape;
  const int channels = normalize_axis(ImageLayout(use.attrs()).channel_axis(), shape.rank());
  const Shape box{product(shape, 0, channels), shape[channels], product(shape, channels + 1)};
  return kernel_for({"Sum", use.dtype(), box, {0, 2}, use.dtype()});
}

DeviceKernel half_of_squares(const Use& use) {
  if (!kRealTypes.has(use.dtype())) return {};
  const Shape box{use.input(0).shape.elements()};
  const DType wide = wide_dtype(use.dtype());
  const Map square(box, {whole("x", use.dtype(), box), whole("y", wide, box, Map::Use::kWritten)},
                   "y = x * x;");
  return [=, sum = Reduction("Sum", wide, box, {0}, use.dtype(), 2)](DeviceCall& c) {
    const Tensor squares = device().allocate(wide, box);
    square(c.on_device(0), squares);
    sum(squares, c.output());
  };
}

DeviceKernel extreme(const Use& use) {
  constexpr int64_t kWarp = 32;
  const Fact& x = use.input(0);
  if (!(kRealTypes | kIntegers).has(x.dtype)) return {};
  const int axis = normalize_axis(to_int(use.input(1).value), x.rank());
  const Program program =
      Program::named(fmt::format("find_extreme<{}, {}, {}>", type_name(x.dtype),
                                 type_name(use.dtype()), use.type() == "ArgMax"));
  return [=, length = x.shape[axis], inner = product(x.shape, axis + 1)](DeviceCall& c) {
    const Tensor& y = c.output();
    program(Grid::of(y.size() * kWarp),
            {address_of(c.on_device(0)), address_of(y), y.size(), length, inner});
  };
}

}  // namespace

void add_reductions(OpList& list) {
  list.add({"Sum"}, reducing("Sum", kRealTypes | kIntegers));
  list.add({"Mean"}, reducing("Sum", kRealTypes));
  list.add({"Prod"}, reducing("Prod", kRealTypes | kIntegers));
  list.add({"Max", "Any"}, reducing("Max", kKernelTypes));
  list.add({"Min", "All"}, reducing("Min", kKernelTypes));
  list.add({"ArgMax", "ArgMin"}, extreme);
  list.add({"BiasAddGrad"}, bias_gradient);
  list.add({"L2Loss"}, half_of_squares);
}

}  // namespace tailrace::gpu
