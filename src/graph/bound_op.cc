#include "graph/bound_op.h"

#include <algorithm>

#include "graph/registry.h"

namespace tailrace {
namespace {

// Far above real use, and low enough that a bad attribute cannot exhaust memory.
constexpr int64_t kMostTensorsInList = 1 << 20;
constexpr OpCode kNoCode;

int index_named(const std::vector<Parameter>& parameters, std::string_view name,
                std::string_view op_name) {
  const auto found = std::ranges::find(parameters, name, &Parameter::name);
  require(found != parameters.end(), "{} has no input or output named '{}'", op_name, name);
  return static_cast<int>(found - parameters.begin());
}

std::optional<int64_t> stated_length(const Parameter& parameter, const Attrs& attrs) {
  if (!parameter.is_list()) return 1;
  if (const Attr* length = attrs.find(parameter.length_attr)) return length->as<int64_t>();
  if (const Attr* types = attrs.find(parameter.types_attr)) return types->size();
  return std::nullopt;
}

// The lists of unstated length share the inputs that are left over.
std::vector<int> likely_lengths(const OpSignature& signature, int64_t inputs, const Attrs& attrs) {
  int64_t unstated = 0;
  for (const Parameter& parameter : signature.inputs) {
    const std::optional<int64_t> length = stated_length(parameter, attrs);
    inputs -= length.value_or(0);
    unstated += length ? 0 : 1;
  }
  std::vector<int> lengths;
  for (const Parameter& parameter : signature.inputs) {
    const int64_t share = inputs / std::max<int64_t>(unstated, 1);
    lengths.push_back(static_cast<int>(stated_length(parameter, attrs).value_or(share)));
  }
  return lengths;
}

}  // namespace

Attrs Op::attrs_named(std::initializer_list<std::string_view> names) const {
  Attrs some;
  for (const std::string_view name : names) {
    if (const Attr* value = attrs.find(name)) some.set(name, *value);
  }
  return some;
}

BoundOp::BoundOp(const OpType& type, Attrs attrs)
    : name_(type.name()), type_(&type), code_(&type.code()), attrs_(std::move(attrs)) {
  const OpSignature& signature = type.signature();
  for (const AttrRule& rule : signature.attrs) {
    if (rule.default_value && attrs_.find(rule.name) == nullptr) {
      attrs_.set(rule.name, *rule.default_value);
    }
  }
  const Attr* main_type = code_->computes_in.empty() ? nullptr : attrs_.find(code_->type_attr);
  if (main_type != nullptr) {
    computed_dtype_ = widened(main_type->as<DType>(), code_->computes_in);
    widens_ = computed_dtype_ != main_type->as<DType>() && computed_dtype_ != kInvalid;
  }
  lay_out(signature.inputs, inputs_, input_starts_);
  lay_out(signature.outputs, outputs_, output_starts_);

  try {
    for (const AttrRule& rule : signature.attrs) rule.check(attrs_.at(rule.name));
    if (!type.runs()) fail(Code::kUnimplemented, "Tailrace does not run the op {}", name_);
    if (main_type != nullptr && computed_dtype_ == kInvalid) {
      fail(Code::kUnimplemented, "{} is not implemented for {}", name_, main_type->as<DType>());
    }
    create_op();
  } catch (...) {
    defect_ = current_error();
  }

  const auto is_handle = [](const Slot& slot) { return slot.is_ref || slot.dtype == kResource; };
  is_pure_ = !defect_ && code_->kernel != nullptr && !signature.is_stateful &&
             !has(kNeverFolded | kTouchesFiles) && std::ranges::none_of(inputs_, is_handle) &&
             std::ranges::none_of(outputs_, is_handle);
}

BoundOp::BoundOp(std::string type_name, Attrs attrs, Error defect, int outputs)
    : name_(std::move(type_name)),
      code_(&kNoCode),
      attrs_(std::move(attrs)),
      defect_(std::move(defect)),
      outputs_(std::min<int64_t>(outputs, kMostTensorsInList)) {}

BoundOp::~BoundOp() {
  if (op_ != nullptr) code_->destroy(op_);
}

void BoundOp::reject(Error defect) {
  if (!defect_) defect_ = std::move(defect);
  is_pure_ = false;
}

void BoundOp::create_op() {
  if (code_->create == nullptr) return;
  // Versions of an op share code and are told apart by their attributes, so a stray one could make
  // a shape rule and a kernel disagree.
  const std::vector<AttrRule>& rules = type_->signature().attrs;
  const bool has_others = attrs_.size() > rules.size();
  if (has_others) {
    for (const AttrRule& rule : rules) declared_attrs_.set(rule.name, attrs_.at(rule.name));
  }
  op_ = code_->create(has_others ? declared_attrs_ : attrs_);
  if (code_->check != nullptr) code_->check(*op_);
}

void BoundOp::lay_out(const std::vector<Parameter>& parameters, std::vector<Slot>& slots,
                      std::vector<int>& starts) {
  starts.push_back(0);
  for (const Parameter& parameter : parameters) {
    Slot slot{parameter.dtype, parameter.is_ref, parameter.is_const,
              widens_ && !parameter.is_ref && parameter.type_attr == code_->type_attr};
    if (!parameter.types_attr.empty()) {
      for (const DType dtype : attrs_.get<std::vector<DType>>(parameter.types_attr)) {
        slot.dtype = dtype;
        slots.push_back(slot);
      }
    } else {
      if (!parameter.type_attr.empty()) slot.dtype = attrs_.get<DType>(parameter.type_attr);
      const int64_t length = parameter.is_list() ? attrs_.get<int64_t>(parameter.length_attr) : 1;
      require(length >= 0 && length <= kMostTensorsInList, "the list '{}' cannot have {} tensors",
              parameter.name, length);
      slots.insert(slots.end(), length, slot);
    }
    require(std::ssize(slots) == starts.back() || slot.dtype != kInvalid, "'{}' has no valid dtype",
            parameter.name);
    starts.push_back(static_cast<int>(slots.size()));
  }
}

bool BoundOp::is_stateful() const { return type_ == nullptr || type_->signature().is_stateful; }

std::pair<int, int> BoundOp::input_range(std::string_view name) const {
  if (type_ == nullptr) throw Error(defect_.value());
  return input_range(index_named(type_->signature().inputs, name, name_));
}

std::pair<int, int> BoundOp::output_range(std::string_view name) const {
  if (type_ == nullptr) throw Error(defect_.value());
  return output_range(index_named(type_->signature().outputs, name, name_));
}

std::string BoundOp::shared_name(std::string_view node_name) const {
  const auto stated = attrs_.get_or<std::string>("shared_name", "");
  // What TensorFlow writes for a resource that is to be shared with no other node.
  constexpr std::string_view kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  return stated.empty() || stated == kAnonymous ? std::string(node_name) : stated;
}

void BoundOp::check_inputs(Facts inputs) const {
  if (type_ == nullptr) return;
  require(inputs.size() == std::ssize(inputs_), "{} takes {} inputs here, but is given {}", name_,
          inputs_.size(), inputs.size());
  const std::vector<Parameter>& parameters = type_->signature().inputs;
  for (int p = 0; p < std::ssize(parameters); ++p) {
    for (int i = input_starts_[p]; i < input_starts_[p + 1]; ++i) {
      if (inputs[i].dtype == kInvalid) continue;
      require(inputs[i].dtype == inputs_[i].dtype, "the input '{}' must be {}, but is {}",
              parameters[p].name, inputs_[i].dtype, inputs[i].dtype);
      require(inputs[i].is_ref || !inputs_[i].is_ref,
              "the input '{}' must be a reference, such as a variable, but is a plain tensor",
              parameters[p].name);
    }
  }
}

std::vector<Fact> BoundOp::unknown_outputs() const {
  std::vector<Fact> facts(outputs_.size());
  for (size_t i = 0; i < facts.size(); ++i) {
    facts[i].dtype = outputs_[i].dtype;
    facts[i].is_ref = outputs_[i].is_ref;
  }
  return facts;
}

void BoundOp::infer(const Site& site) const {
  if (code_->infer != nullptr) code_->infer(*op_, site);
}

Kernel BoundOp::kernel(const Site& site) const {
  if (code_->kernel == nullptr) fail(Code::kUnimplemented, "{} runs only in a graph", name_);
  return code_->kernel(*op_, site, computed_dtype_);
}

Grads BoundOp::gradient(Backprop& backprop) const {
  if (code_->gradient == nullptr || op_ == nullptr) {
    fail(Code::kNotFound, "the op {} has no gradient", name_);
  }
  return code_->gradient(*op_, backprop);
}

void deduce_attrs(const OpSignature& signature, std::span<const DType> inputs,
                  std::span<const int> lengths, Attrs& attrs) {
  std::vector<int> guessed;
  if (lengths.empty()) lengths = guessed = likely_lengths(signature, std::ssize(inputs), attrs);
  const auto is_missing = [&](const std::string& name) {
    return !name.empty() && attrs.find(name) == nullptr;
  };
  for (size_t p = 0; p < signature.inputs.size() && p < lengths.size(); ++p) {
    if (lengths[p] < 0 || lengths[p] > std::ssize(inputs)) return;
    const Parameter& parameter = signature.inputs[p];
    const std::span<const DType> given = inputs.first(lengths[p]);
    inputs = inputs.subspan(lengths[p]);
    if (is_missing(parameter.length_attr)) attrs.set(parameter.length_attr, lengths[p]);
    if (is_missing(parameter.types_attr)) {
      attrs.set(parameter.types_attr, std::vector(given.begin(), given.end()));
    }
    if (is_missing(parameter.type_attr) && !given.empty() && given[0] != kInvalid) {
      attrs.set(parameter.type_attr, given[0]);
    }
  }
}

}  // namespace tailrace
