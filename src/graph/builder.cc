#include "graph/builder.h"

#include "graph/registry.h"

namespace tailrace {
namespace {

thread_local Builder* current_builder = nullptr;

// The dtype that a number takes as input number `index`.
DType adapted_dtype(const OpSignature& signature, std::span<const Operand> inputs, size_t index,
                    const Attrs& attrs) {
  const Parameter& parameter = signature.inputs[index];
  if (parameter.dtype != kInvalid) return parameter.dtype;
  if (const Attr* stated = attrs.find(parameter.type_attr)) return stated->as<DType>();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].adapts || signature.inputs[i].type_attr != parameter.type_attr) continue;
    if (inputs[i].literal) return inputs[i].literal.dtype();
    if (!inputs[i].values.empty()) return inputs[i].values[0].dtype();
  }
  return inputs[index].literal.dtype() == kInt64 ? kInt32 : kFloat32;
}

}  // namespace

Builder::Scope::Scope(Builder& builder) : outer_(std::exchange(current_builder, &builder)) {}
Builder::Scope::~Scope() { current_builder = outer_; }

std::unique_ptr<Node> make_node(const OpType& type, Values inputs, Attrs attrs,
                                std::span<const int> lengths) {
  std::vector<DType> dtypes;
  dtypes.reserve(inputs.size());
  for (const Value& input : inputs) dtypes.push_back(input.dtype());
  deduce_attrs(type.signature(), dtypes, lengths, attrs);
  auto node = std::make_unique<Node>();
  node->op = std::make_shared<BoundOp>(type, std::move(attrs));
  node->inputs = std::move(inputs);
  const auto& defect = node->op->defect();
  if (defect && defect->code() != Code::kUnimplemented) throw Error(*defect);
  node->check_inputs();
  try {
    node->infer();
  } catch (const Error& error) {
    if (error.code() != Code::kUnimplemented) throw;
  }
  return node;
}

Node& op_node(std::string_view type, std::span<const Operand> inputs, const Attrs& attrs) {
  if (current_builder == nullptr) fail(Code::kInternal, "a formula has no graph to build in");
  try {
    const OpType& op = op_named(type);
    const OpSignature& signature = op.signature();
    require(inputs.size() == signature.inputs.size(), "it takes {} inputs, but is given {}",
            signature.inputs.size(), inputs.size());
    Values values;
    std::vector<int> lengths;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Operand& input = inputs[i];
      if (input.adapts) {
        values.push_back(constant(input.literal.cast(adapted_dtype(signature, inputs, i, attrs))));
      } else if (input.literal) {
        values.push_back(constant(input.literal));
      }
      values.insert(values.end(), input.values.begin(), input.values.end());
      lengths.push_back(input.literal ? 1 : static_cast<int>(input.values.size()));
    }
    return current_builder->adopt(make_node(op, std::move(values), attrs, lengths));
  } catch (const Error&) {
    rethrow_within(type);
  }
}

}  // namespace tailrace
