#include "gpu/epilogue.h"

#include "gpu/formulas.h"
#include "graph/bound_op.h"

namespace tailrace::gpu {

Epilogue::Epilogue(const Site& site)
    : bias_(site.argument(2).empty() ? -1 : 2),
      residual_(site.argument(3).empty() ? -1 : site.inputs().size() - 1),
      shape_(site.shape()),
      residual_shape_(has_residual() ? site.input(residual_).shape : shape_),
      spreads_residual_(residual_shape_.elements() != shape_.elements()),
      activation_(site.op().attrs().get<std::string>("activation")),
      alpha_(site.op().attrs().get<float>("alpha")) {
  if (find_formula(activation_) == nullptr) activation_.clear();
}

Epilogue::Inputs Epilogue::inputs_of(const DeviceCall& c) const {
  return {has_bias() ? &c.on_device(bias_) : nullptr,
          has_residual() ? &c.on_device(residual_) : nullptr};
}

Map Epilogue::map_of(std::vector<Map::Term> terms, std::string_view sum) const {
  terms.insert(terms.begin(), whole("result", kFloat32, shape_, Map::Use::kUpdated));
  const std::string_view formula = activation_.empty() ? "x" : find_formula(activation_)->text;
  return {
      shape_, terms, fmt::format("const W x = {}; result = {};", sum, formula), {{"y", alpha_}}};
}

void Epilogue::apply(const Inputs& inputs, Tensor& y) const {
  if (kind() == 0) return;
  if (!whole_) {
    std::vector<Map::Term> terms;
    if (has_bias()) terms.push_back(spread("bias", kFloat32, {shape_[-1]}, shape_));
    if (has_residual()) terms.push_back(spread("residual", kFloat32, residual_shape_, shape_));
    std::string sum = "result";
    for (const Map::Term& term : terms) sum += " + " + term.name;
    whole_ = map_of(terms, sum);
  }
  Words addresses{address_of(y)};
  if (has_bias()) addresses.push_back(address_of(*inputs.bias));
  if (has_residual()) addresses.push_back(address_of(*inputs.residual));
  (*whole_)(addresses);
}

void Epilogue::apply_rest(Tensor& y) const {
  if (activation_.empty() || is_relu()) return;
  if (!rest_) rest_ = map_of({}, "result");
  (*rest_)(y);
}

Word Epilogue::kind() const {
  Word bits = 0;
  for (const bool bit :
       {has_bias(), has_residual(), spreads_residual_, is_relu(), !activation_.empty()}) {
    bits = (2 * bits) + (bit ? 1 : 0);
  }
  return bits;
}

}  // namespace tailrace::gpu
