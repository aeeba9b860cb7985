#include "graph/stage.h"

#include "base/allowance.h"
#include "graph/op.h"
#include "graph/registry.h"

namespace tailrace {

std::vector<Tensor*> pointers_to(std::vector<Tensor>& tensors) {
  std::vector<Tensor*> pointers;
  pointers.reserve(tensors.size());
  for (Tensor& tensor : tensors) pointers.push_back(&tensor);
  return pointers;
}

void check_runnable(const BoundOp& op, size_t inputs) {
  if (const auto& defect = op.defect()) throw Error(*defect);
  require(inputs == op.inputs().size(), "{} takes {} inputs here, but is given {}", op.name(),
          op.inputs().size(), inputs);
}

void SeenInputs::see(Tensor* const* inputs, Store* store) {
  const BoundOp& op = site_.op();
  if (const auto& defect = op.defect()) throw Error(*defect);
  is_accepted_ = false;
  const size_t count = op.inputs().size();
  seen_.resize(count);
  input_facts_.resize(count);
  input_pointers_.resize(count);
  for (size_t i = 0; i < count; ++i) {
    const Tensor& input = *inputs[i];
    const BoundOp::Slot& slot = op.inputs()[i];
    // A reference travels as a handle to its variable.
    const DType wanted = slot.is_ref ? kResource : slot.dtype;
    require(input.dtype() == wanted, "input {} must be {}, but is {}", i, wanted, input.dtype());
    if (const int limit = Allowance::current_limits().rank; input.rank() > limit) {
      invalid("input {} has {} dimensions, and the limit rank is {}", i, input.rank(), limit);
    }
    // The value is copied, since its memory may be reused or changed by whoever fed it.
    seen_[i] = {wanted, input.shape(), slot.is_const ? input.clone() : Tensor()};

    Fact& fact = input_facts_[i];
    fact.dtype = widens_ && slot.is_widened ? op.computed_dtype() : slot.dtype;
    fact.is_ref = slot.is_ref;
    if (!slot.is_ref) fact.shape = input.shape();
    if (slot.is_const) fact.value = seen_[i].value.cast(fact.dtype);
    input_pointers_[i] = &fact;
  }
  output_facts_ = op.unknown_outputs();
  for (size_t i = 0; i < output_facts_.size(); ++i) {
    if (widens_ && op.outputs()[i].is_widened) output_facts_[i].dtype = op.computed_dtype();
  }
  site_ = Site(op, Facts(input_pointers_.data(), static_cast<int>(count)), output_facts_, store,
               site_.node_name());
  op.infer(site_);
  for (const Fact& output : output_facts_) output.shape.elements();  // Throws on overflow.
  is_accepted_ = true;
}

void Stage::specialize(RunContext& context, Tensor* const* inputs) {
  kernel_ = {};
  seen_.see(inputs, context.store);
  kernel_ = seen_.site().op().kernel(seen_.site());
}

void Stage::run_widened(RunContext& context, Tensor* const* inputs, const bool* expiring,
                        Tensor* outputs) {
  const BoundOp& op = seen_.site().op();
  std::vector<Tensor> wide(op.inputs().size());
  for (size_t i = 0; i < wide.size(); ++i) {
    wide[i] = op.inputs()[i].is_widened ? inputs[i]->cast(op.computed_dtype()) : *inputs[i];
  }
  const std::vector<Tensor*> pointers = pointers_to(wide);
  Call call(seen_.site(), context, pointers.data(), expiring, outputs);
  kernel_(call);
  for (size_t i = 0; i < op.outputs().size(); ++i) {
    if (!op.outputs()[i].is_widened) continue;
    Tensor narrow = outputs[i].cast(op.outputs()[i].dtype);
    context.buffers.recycle(outputs[i]);
    outputs[i] = std::move(narrow);
  }
}

std::vector<Tensor> run_once(const BoundOp& op, std::vector<Tensor> inputs, Store* store,
                             std::string_view node_name) {
  check_runnable(op, inputs.size());
  RunContext context;
  context.store = store;
  const auto expiring = std::make_unique<bool[]>(inputs.size());
  std::fill_n(expiring.get(), inputs.size(), true);
  std::vector<Tensor> outputs(op.outputs().size());
  Stage(op, node_name).run(context, pointers_to(inputs).data(), expiring.get(), outputs.data());
  return outputs;
}

std::vector<Tensor> evaluate_all(std::string_view type, std::vector<Tensor> inputs,
                                 const Attrs& attrs) {
  const OpType& op = op_named(type);
  std::vector<DType> dtypes;
  dtypes.reserve(inputs.size());
  for (const Tensor& input : inputs) dtypes.push_back(input.dtype());
  Attrs all = attrs;
  deduce_attrs(op.signature(), dtypes, {}, all);
  return run_once(BoundOp(op, std::move(all)), std::move(inputs));
}

Tensor evaluate(std::string_view type, std::vector<Tensor> inputs, const Attrs& attrs) {
  return std::move(evaluate_all(type, std::move(inputs), attrs).at(0));
}

}  // namespace tailrace
