#include "graph/to_function.h"

#include <farmhash.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "formats/message.h"
#include "graph/attr_proto.h"
#include "graph/attrs.h"
#include "tailrace/graph.pb.h"

namespace tailrace {
namespace {

// An argument's name is lower case, with no punctuation but "_", and begins with a letter.
std::string as_argument_name(std::string name) {
  for (char& c : name) {
    const auto byte = static_cast<unsigned char>(c);
    c = std::isalnum(byte) != 0 ? static_cast<char>(std::tolower(byte)) : '_';
  }
  name.erase(0, name.find_first_not_of("0123456789_"));
  return name.empty() ? "unknown" : name;
}

class Conversion {
 public:
  Conversion(const FunctionSpec& spec, proto::FunctionDef& definition)
      : spec_(spec), definition_(definition), signature_(*definition.mutable_signature()) {}

  void run() {
    for (const std::string& name : spec_.output_names) {
      require(taken_.insert(name).second, "two outputs are named '{}'", name);
    }
    // Outputs are named first, so that they get the plain names of their nodes.
    for (size_t i = 0; i < spec_.outputs.size(); ++i) {
      const Value output = spec_.outputs[i];
      declare(output, spec_.output_names.empty() ? name_after(output) : spec_.output_names[i],
              *signature_.add_output_arg());
    }
    for (const Value& input : spec_.inputs) {
      const auto [entry, is_new] = arguments_.try_emplace({input.node, input.index});
      require(is_new, "'{}' is an input twice", name_of(input));
      entry->second = name_after(input);
      declare(input, entry->second, *signature_.add_input_arg());
    }

    const std::vector<Node*> body = choose_body();
    for (const Node* node : body) {
      std::string name = node->name;
      std::ranges::replace(name, ':', '_');
      names_[node] = claim(name);
    }
    for (const Node* node : body) add_node(*node);
    for (int i = 0; i < std::ssize(spec_.outputs); ++i) {
      (*definition_.mutable_ret())[signature_.output_arg(i).name()] = source_of(spec_.outputs[i]);
    }
    for (size_t i = 0; i < spec_.control_outputs.size(); ++i) add_control_output(i);
  }

 private:
  std::string claim(const std::string& wanted) {
    std::string name = wanted;
    for (int suffix = 0; !taken_.insert(name).second; ++suffix) {
      name = fmt::format("{}_{}", wanted, suffix);
    }
    return name;
  }

  std::string name_after(Value value) { return claim(as_argument_name(value.node->name)); }

  static void declare(Value value, const std::string& name, proto::OpDef::ArgDef& argument) {
    require(!value.fact().is_ref, "'{}' is a reference, which cannot enter or leave a function",
            name_of(value));
    require(value.dtype() != kInvalid, "the dtype of '{}' is not known", name_of(value));
    argument.set_name(name);
    argument.set_type(static_cast<proto::DataType>(value.dtype()));
  }

  const std::string* argument_for(const Node* node, int index) const {
    const auto found = arguments_.find({node, index});
    return found != arguments_.end() ? &found->second : nullptr;
  }

  bool only_gives_inputs(const Node* node) const {
    for (int i = 0; i < std::ssize(node->outputs); ++i) {
      if (argument_for(node, i) == nullptr) return false;
    }
    return !node->outputs.empty();
  }

  std::vector<Node*> choose_body() const {
    std::vector<Node*> body;
    std::set<const Node*> seen;
    const auto include = [&](Node* node) {
      if (!only_gives_inputs(node) && seen.insert(node).second) body.push_back(node);
    };
    const auto include_sources = [&](const Values& values) {
      for (const Value& value : values) {
        if (argument_for(value.node, value.index) == nullptr) include(value.node);
      }
    };
    if (spec_.nodes) {
      std::ranges::for_each(*spec_.nodes, include);
    } else {
      include_sources(spec_.outputs);
      std::ranges::for_each(spec_.control_outputs, include);
      for (size_t visited = 0; visited < body.size();) {
        const Node& node = *body[visited++];
        include_sources(node.inputs);
        std::ranges::for_each(node.controls, include);
      }
    }
    std::ranges::sort(body, {}, &Node::id);
    return body;
  }

  const std::string& name_in_body(const Node& node) const {
    const auto found = names_.find(&node);
    if (found == names_.end()) {
      invalid("it needs {}, which is neither in its body nor an input", node.describe());
    }
    return found->second;
  }

  // As "argument" or "node:output:index".
  std::string source_of(Value value) const {
    if (const std::string* argument = argument_for(value.node, value.index)) return *argument;
    const std::string& name = name_in_body(*value.node);
    const BoundOp& op = *value.node->op;
    if (op.type() == nullptr) throw Error(op.defect().value());
    int p = 0;
    while (op.output_range(p).second <= value.index) ++p;
    return fmt::format("{}:{}:{}", name, op.type()->signature().outputs[p].name,
                       value.index - op.output_range(p).first);
  }

  void add_node(const Node& node) {
    proto::NodeDef& message = *definition_.add_node_def();
    export_node(node, message);
    message.set_name(names_.at(&node));
    message.clear_input();
    for (const Value& input : node.inputs) message.add_input(source_of(input));
    for (const Node* control : node.controls) {
      const std::string* argument = names_.contains(control) ? nullptr : argument_for(control, 0);
      message.add_input("^" + (argument != nullptr ? *argument : name_in_body(*control)));
    }
    if (node.op->is_stateful()) signature_.set_is_stateful(true);
    for (const auto& [name, value] : node.attrs()) {
      if (value.kind() == Attr::Kind::kPlaceholder) add_attr(value.as<std::string>(), node, name);
    }
  }

  // The function gets an attribute of its own for each placeholder among its nodes' attributes.
  void add_attr(const std::string& placeholder, const Node& node, const std::string& name) {
    const OpType* type = node.op->type();
    const AttrRule* rule = type != nullptr ? type->signature().find_attr(name) : nullptr;
    if (rule == nullptr) invalid("{} has no attribute named '{}'", node.describe(), name);
    if (!placeholders_.insert(placeholder).second) return;
    proto::OpDef::AttrDef& attr = *signature_.add_attr();
    attr.set_name(placeholder);
    attr.set_type(type_name(rule->kind, rule->is_list));
  }

  void add_control_output(size_t index) {
    const Node& node = *spec_.control_outputs[index];
    const std::string& name =
        spec_.control_output_names.empty() ? node.name : spec_.control_output_names[index];
    require(definition_.mutable_control_ret()->insert({name, name_in_body(node)}).second,
            "two control outputs are named '{}'", name);
    signature_.add_control_output(name);
  }

  const FunctionSpec& spec_;
  proto::FunctionDef& definition_;
  proto::OpDef& signature_;
  std::set<std::string> taken_;
  std::set<std::string> placeholders_;
  std::map<std::pair<const Node*, int>, std::string> arguments_;
  std::map<const Node*, std::string> names_;
};

void check(const GraphState& graph, const FunctionSpec& spec) {
  require(!spec.name.empty(), "it needs a name");
  require(spec.output_names.empty() || spec.output_names.size() == spec.outputs.size(),
          "it has {} outputs, but {} names for them", spec.outputs.size(),
          spec.output_names.size());
  require(spec.control_output_names.empty() ||
              spec.control_output_names.size() == spec.control_outputs.size(),
          "it has {} control outputs, but {} names for them", spec.control_outputs.size(),
          spec.control_output_names.size());
  for (const Value& input : spec.inputs) graph.check_owns(*input.node);
  for (const Value& output : spec.outputs) graph.check_owns(*output.node);
  for (const Node* node : spec.control_outputs) graph.check_owns(*node);
  if (!spec.nodes) return;
  for (const Node* node : *spec.nodes) graph.check_owns(*node);
}

template <class AttrMap>
void add_function_names(const AttrMap& attrs, std::vector<std::string_view>& names) {
  for (const auto& [name, value] : attrs) {
    const auto add = [&](const proto::NameAttrList& function) {
      names.emplace_back(function.name());
      add_function_names(function.attr(), names);
    };
    if (value.has_func()) add(value.func());
    std::ranges::for_each(value.list().func(), add);
  }
}

}  // namespace

const std::string& LooseFunction::name() const { return definition->signature().name(); }

void LooseFunction::add_to(FunctionLibrary& library) const {
  FunctionLibrary larger = library;
  for (const auto& function : nested) larger.add(function);
  larger.add(definition);
  library = std::move(larger);
}

LooseFunction with_nested(std::shared_ptr<const proto::FunctionDef> definition,
                          const FunctionLibrary& library) {
  std::set<const Function*> used;
  for (std::vector pending = {definition.get()}; !pending.empty();) {
    std::vector<std::string_view> names;
    for (const proto::NodeDef& node : pending.back()->node_def()) {
      names.emplace_back(node.op());
      add_function_names(node.attr(), names);
    }
    pending.pop_back();
    for (const std::string_view name : names) {
      const Function* function = library.find(name);
      if (function != nullptr && used.insert(function).second) {
        pending.push_back(&function->definition());
      }
    }
  }
  LooseFunction loose{std::move(definition)};
  for (const auto& function : library.functions()) {
    if (used.contains(function.get())) loose.nested.emplace_back(function, &function->definition());
  }
  return loose;
}

LooseFunction to_function(const GraphState& graph, const FunctionSpec& spec) {
  auto definition = std::make_shared<proto::FunctionDef>();
  try {
    check(graph, spec);
    Conversion(spec, *definition).run();
  } catch (const Error&) {
    rethrow_within(fmt::format("function '{}'", spec.name));
  }
  proto::OpDef& signature = *definition->mutable_signature();
  signature.set_description(spec.description);
  signature.set_name(spec.append_hash ? fmt::format("{}_{:016x}", spec.name,
                                                    util::Fingerprint64(serialize(*definition)))
                                      : spec.name);
  return with_nested(std::move(definition), graph.library());
}

}  // namespace tailrace
