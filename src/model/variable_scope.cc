#include "model/variables.h"

namespace tailrace {
namespace {

Variable find_or_make(const std::string& name, const std::optional<Shape>& shape,
                      const VariableOptions& options) {
  Building building(current_graph());
  const Reuse reuse = building.context.variables.reuse;
  if (auto found = find_shared(building.context.graph, name, reuse, shape, options.dtype)) {
    return *found;
  }
  require(shape && shape->is_known(), "the new variable '{}' needs a fully known shape", name);

  const DType dtype = options.dtype == kInvalid ? kFloat32 : options.dtype;
  const Initializer usual =
      (kFloats | kHalves).has(dtype) ? initializers::glorot_uniform() : initializers::zeros();
  building.open_scope("");
  Variable variable = make_variable(building.context.graph, name, options, [&] {
    const NameScope scope("Initializer");
    const Output value = (options.initializer ? options.initializer : usual)(*shape, dtype);
    require(value.dtype() == dtype && compatible(value.shape(), *shape),
            "it is {}{}, but its initializer gives {}{}", dtype, *shape, value.dtype(),
            value.shape());
    return value.shape() == *shape ? value
                                   : build("EnsureShape", {value}, {{"shape", *shape}}).output();
  });
  share_as(name, variable);
  return variable;
}

}  // namespace

std::optional<Variable> find_shared(const Graph& graph, const std::string& name, Reuse reuse,
                                    const std::optional<Shape>& shape, DType dtype) {
  const Building building(graph);
  const auto found = building.ledger.shared_variables.find(name);
  if (found == building.ledger.shared_variables.end()) {
    if (reuse != Reuse::kYes) return std::nullopt;
    fail(Code::kNotFound, "the variable '{}' does not exist, or was not made by get_variable{}",
         name, find_variable(graph, name) ? "; use find_variable for it" : "");
  }
  if (reuse == Reuse::kNo) {
    fail(Code::kAlreadyExists,
         "the variable '{}' already exists; to share it, set reuse in its variable scope", name);
  }
  Variable variable = building.ledger.handle(found->second);
  require(!shape || compatible(*shape, variable.shape()), "the variable '{}' has shape {}, not {}",
          name, variable.shape(), shape.value_or(Shape()));
  require(dtype == kInvalid || dtype == variable.dtype(), "the variable '{}' has dtype {}, not {}",
          name, variable.dtype(), dtype);
  return variable;
}

void share_as(const std::string& name, const Variable& variable) {
  const Building building(variable.graph());
  building.ledger.shared_variables[name] =
      building.ledger.record_of(*Ledger::record_of(variable).node);
}

VariableScope::VariableScope(std::string_view name, const VariableScopeOptions& options)
    : BuildScope(current_graph()) {
  BuildContext& own = BuildContext::innermost();
  if (name.ends_with('/')) {
    own.variable_scope = name == "/" ? "" : name;
  } else if (!name.empty()) {
    own.variable_scope += std::string(name) + "/";
  }
  name_ = own.variable_scope.empty() ? "/" : own.variable_scope;
  if (!name.empty() && name != "/") {
    // A scope that is entered again names new operations by its last part.
    std::string_view part = name;
    if (part.ends_with('/')) {
      part.remove_suffix(1);
      part.remove_prefix(part.rfind('/') + 1);
    }
    own.name_scope = NameScope(part).name();
  }

  VariableScopeOptions& inherited = own.variables;
  if (options.reuse != Reuse::kNo) inherited.reuse = options.reuse;
  if (options.initializer) inherited.initializer = options.initializer;
  if (options.regularizer) inherited.regularizer = options.regularizer;
  if (options.custom_getter && inherited.custom_getter) {
    inherited.custom_getter = [inner = options.custom_getter, outer = inherited.custom_getter](
                                  const Getter& next, const auto&... request) {
      return inner(std::bind_front(outer, next), request...);
    };
  } else if (options.custom_getter) {
    inherited.custom_getter = options.custom_getter;
  }
}

Variable get_variable(std::string_view name, const std::optional<Shape>& shape,
                      const VariableOptions& options) {
  const BuildContext& context = BuildContext::innermost();
  const std::string full_name = context.variable_scope + std::string(name);
  VariableOptions complete = options;
  if (!complete.initializer) complete.initializer = context.variables.initializer;
  if (!complete.regularizer) complete.regularizer = context.variables.regularizer;
  const CustomGetter& custom = context.variables.custom_getter;
  return custom ? custom(find_or_make, full_name, shape, complete)
                : find_or_make(full_name, shape, complete);
}

}  // namespace tailrace
