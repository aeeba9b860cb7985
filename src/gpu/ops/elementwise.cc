// Elementwise ops, their chains, casts and fills.

#include "gpu/formulas.h"
#include "gpu/ops/table.h"

namespace tailrace::gpu {
namespace {

using Terms = std::vector<Map::Term>;

DeviceKernel mapping(const Use& use, Terms inputs, std::string_view statements,
                     const Map::Constants& constants = {}, int first = 0) {
  const int count = static_cast<int>(inputs.size());
  inputs.push_back(whole("result", use.dtype(), use.shape(), Map::Use::kWritten));
  return kernel_of(Map(use.shape(), inputs, statements, constants), first, count);
}

// An input's shape, where the op lines it up with the result otherwise than from the end.
Shape aligned_shape(const Use& use, int index) {
  Shape shape = use.input(index).shape;
  const bool is_first_bias =
      use.type() == "BiasAdd" && index == 1 && use.attr<std::string>("data_format") == "NCHW";
  const bool is_condition = use.type() == "Select" && index == 0;
  const int rank = is_first_bias ? use.shape().rank() - 1 : is_condition ? use.shape().rank() : 0;
  while (shape.rank() < rank) shape.push_back(1);
  return shape;
}

DeviceKernel single(const Formula& formula, const Use& use) {
  static constexpr std::array kNames{"x", "y", "z"};
  const int count = use.site.inputs().size();
  if (!formula.dtypes.has(use.input(count - 1).dtype)) return {};
  Terms terms;
  for (int i = 0; i < count; ++i) {
    const Shape shape = aligned_shape(use, i);
    // Equal may call tensors that do not broadcast unequal as a whole.
    if (shape.rank() > use.shape().rank()) return {};
    terms.push_back(spread(kNames.at(i), use.input(i).dtype, shape, use.shape()));
  }
  Map::Constants constants;
  if (use.type().starts_with("LeakyRelu")) {
    constants.emplace_back(kNames.at(count), use.attr<float>("alpha"));
  }
  return mapping(use, terms, fmt::format("result = {};", formula.text), constants);
}

// The attributes are as ops/math/chain.cc describes.
DeviceKernel chain(const Use& use) {
  const auto& types = use.attr<std::vector<std::string>>("ops");
  const auto& operands = use.attr<Ints>("operands");
  const auto& parts = use.attr<Ints>("parts");
  Terms terms;
  for (const Fact& input : use.site.inputs()) {
    const int64_t* part = &parts[3 * terms.size()];
    if (input.rank() > use.shape().rank()) return {};
    Map::Term term = spread(fmt::format("v{}", terms.size()), kFloat32, input.shape, use.shape());
    if (part[2] != 1) {
      const int axis = normalize_axis(part[0], input.rank());
      const int64_t length = input.shape[axis] / part[2];
      int64_t& stride = term.layout.strides[use.shape().rank() - input.rank() + axis];
      term.layout.offset = part[1] * length * stride;
      if (length == 1) stride = 0;
    }
    terms.push_back(std::move(term));
  }
  std::string statements;
  for (size_t i = 0; i < types.size(); ++i) {
    statements += fmt::format("const W v{} = [](W x, W y) -> W {{ return {}; }}(v{}, v{}); ",
                              terms.size() + i, find_formula(types[i])->text, operands[2 * i],
                              operands[(2 * i) + 1]);
  }
  statements += fmt::format("result = v{};", terms.size() + types.size() - 1);
  return mapping(use, terms, statements);
}

DeviceKernel add_n(const Use& use) {
  constexpr int kMostAtOnce = 16;
  if (!(kRealTypes | kIntegers).has(use.dtype())) return {};
  std::vector<Map> maps;
  for (int first = 0; first < use.site.inputs().size(); first += kMostAtOnce) {
    const auto result = first == 0 ? Map::Use::kWritten : Map::Use::kUpdated;
    Terms terms{whole("result", use.dtype(), use.shape(), result)};
    std::string sum = first == 0 ? "" : "result";
    for (int i = 0; i < std::min(kMostAtOnce, use.site.inputs().size() - first); ++i) {
      terms.push_back(whole(fmt::format("v{}", i), use.dtype(), use.shape()));
      sum += " + " + terms.back().name;
    }
    maps.emplace_back(use.shape(), terms, fmt::format("result = {};", sum));
  }
  return [maps](DeviceCall& c) {
    int next = 0;
    for (const Map& map : maps) {
      Words addresses{address_of(c.output())};
      for (int i = 0; i < kMostAtOnce && next < c.site().inputs().size(); ++i) {
        addresses.push_back(address_of(c.on_device(next++)));
      }
      map(addresses);
    }
  };
}

DeviceKernel cast(const Use& use) {
  const DType from = use.input(0).dtype;
  const DType to = use.dtype();
  if (from == to) return [](DeviceCall& c) { c.set_output(0, c.input(0)); };
  const bool truncates = kRealTypes.has(from) && kIntegers.has(to);
  if (!kKernelTypes.has(from) || !kKernelTypes.has(to) || use.attr<bool>("Truncate") ||
      (truncates && to == kUInt64)) {
    return {};
  }
  const std::string_view through = size_of(to) < 4 || to == kInt32 ? "int" : "Long";
  return mapping(use, {whole("x", from, use.shape())},
                 truncates ? fmt::format("result = truncated<{}>(x);", through) : "result = x;");
}

DeviceKernel fill(const Use& use) {
  if (!Map::is_copied(use.dtype())) return {};
  const Shape& box = use.shape();
  return kernel_of(
      Map::copy(use.dtype(), box, Layout::broadcast({}, box.rank()), Layout::dense(box)), 1);
}

DeviceKernel constant_like(const Use& use) {
  if (!kKernelTypes.has(use.dtype())) return {};
  return mapping(use, {}, use.type() == "OnesLike" ? "result = 1;" : "result = 0;");
}

}  // namespace

void add_elementwise(OpList& list) {
  for (const Formula& formula : formulas()) {
    list.add({formula.type}, [&formula](const Use& use) { return single(formula, use); });
  }
  list.add({"_Elementwise"}, chain);
  list.add({"AddN"}, add_n);
  list.add({"Cast"}, cast);
  list.add({"Fill"}, fill);
  list.add({"OnesLike", "ZerosLike"}, constant_like);
}

}  // namespace tailrace::gpu
