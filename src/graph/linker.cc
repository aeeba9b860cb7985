#include "graph/linker.h"

#include <algorithm>
#include <charconv>

#include "graph/attr_proto.h"
#include "tailrace/graph.pb.h"

namespace tailrace {
namespace {

Attr substituted(const Attr& attr, const Attrs& values) {
  if (attr.kind() == Attr::Kind::kPlaceholder) return values.at(attr.as<std::string>());
  if (attr.kind() != Attr::Kind::kFunction) return attr;
  const auto within = [&](const FunctionName& function) {
    FunctionName result{function.name};
    for (const auto& [name, value] : function.attrs) {
      result.attrs.set(name, substituted(value, values));
    }
    return result;
  };
  if (!attr.is_list()) return within(attr.as<FunctionName>());
  std::vector<FunctionName> functions;
  std::ranges::transform(attr.as<std::vector<FunctionName>>(), std::back_inserter(functions),
                         within);
  return functions;
}

// Exporters note what they knew of each output, which is often more than its op can tell.
void apply_noted_shapes(Node& node) {
  const Attr* noted = node.attrs().find("_output_shapes");
  if (noted == nullptr || noted->kind() != Attr::Kind::kShape || !noted->is_list()) return;
  const Shapes& shapes = noted->as<Shapes>();
  for (size_t i = 0; i < std::min(shapes.size(), node.outputs.size()); ++i) {
    Shape& shape = node.outputs[i].shape;
    // Before producer 22 an unknown shape was noted as a scalar's.
    const bool is_ambiguous = shapes[i].rank() == 0 && node.inputs.empty();
    if (!is_ambiguous && compatible(shape, shapes[i])) shape = merge(shape, shapes[i]);
  }
}

// A loop variable's dimensions may change from one iteration to the next. Its rank hardly ever
// does, and no run depends on this.
void assume_same_rank(Node& head) {
  for (const Value& input : head.inputs) {
    if (input && !head.outputs.empty())
      head.outputs[0].shape = Shape::unknown(input.shape().rank());
  }
}

}  // namespace

TensorName::TensorName(std::string_view text) : is_control(text.starts_with('^')) {
  node = text.substr(is_control ? 1 : 0);
  if (const size_t colon = node.rfind(':'); colon != std::string_view::npos) {
    int number = 0;
    const auto [end, error] = std::from_chars(node.begin() + colon + 1, node.end(), number);
    if (error == std::errc() && end == node.end() && number >= 0) {
      index = number;
      node = node.substr(0, colon);
    }
  }
  if (const size_t colon = node.find(':'); colon != std::string_view::npos) {
    output = node.substr(colon + 1);
    node = node.substr(0, colon);
  }
}

void Linker::declare(const proto::NodeDef& definition, Attrs attrs) {
  require(!definition.name().empty(), "a node with the op '{}' has no name", definition.op());
  require(by_name_.emplace(definition.name(), entries_.size()).second, "two nodes are named '{}'",
          definition.name());
  entries_.push_back({&definition, library_.find_type(definition.op()), std::move(attrs)});
}

void Linker::remap(std::string_view name, Value value) {
  const TensorName parts(name);
  remapped_[{parts.node, parts.index.value_or(0)}] = value;
}

bool Linker::has_role(int entry, Role role) const {
  return entries_[entry].type != nullptr && entries_[entry].type->code().role == role;
}

bool Linker::is_external(const TensorName& name) const {
  return (name.output.empty() && arguments_.contains(name.node)) ||
         (!name.is_control && remapped_.contains({name.node, name.index.value_or(0)}));
}

int Linker::entry_named(std::string_view name) const {
  const auto found = by_name_.find(name);
  require(found != by_name_.end(), "there is no node named '{}'", name);
  return found->second;
}

Node& Linker::node_named(std::string_view name) const { return *entries_[entry_named(name)].node; }

void Linker::find_producers(int entry) {
  for (const std::string& input : entries_[entry].definition->input()) {
    const TensorName name(input);
    if (is_external(name)) continue;
    const int producer = entry_named(name.node);
    int& used = entries_[producer].outputs_used;
    used = std::max(used - 1, std::min(name.index.value_or(0), 1 << 20)) + 1;
    const bool is_back_edge = !name.is_control && has_role(entry, Role::kMerge) &&
                              has_role(producer, Role::kNextIteration);
    if (!is_back_edge) entries_[entry].producers.push_back(producer);
  }
}

std::vector<int> Linker::order() const {
  enum Mark : uint8_t { kNew, kOnPath, kDone };
  std::vector<Mark> marks(entries_.size(), kNew);
  std::vector<int> sorted;
  std::vector<std::pair<int, size_t>> path;  // Each with the number of its producers visited.
  const auto enter = [&](int entry) {
    require(marks[entry] != kOnPath, "the graph has a cycle through the node '{}'",
            entries_[entry].definition->name());
    if (marks[entry] == kDone) return;
    marks[entry] = kOnPath;
    path.emplace_back(entry, 0);
  };
  for (int root = 0; root < std::ssize(entries_); ++root) {
    for (enter(root); !path.empty();) {
      auto& [entry, visited] = path.back();
      if (visited < entries_[entry].producers.size()) {
        enter(entries_[entry].producers[visited++]);
      } else {
        marks[entry] = kDone;
        sorted.push_back(entry);
        path.pop_back();
      }
    }
  }
  return sorted;
}

// Gives a null value for a producer that is not built yet, which happens only across a back edge.
Values Linker::resolve(const TensorName& name) const {
  const int index = name.index.value_or(0);
  if (const auto found = remapped_.find({name.node, index}); found != remapped_.end()) {
    return {found->second};
  }
  Values all;
  if (is_external(name)) {
    all = arguments_.find(name.node)->second;
    if (!name.index) return all;
  } else if (Node* node = entries_[entry_named(name.node)].node; node == nullptr) {
    return {Value()};
  } else if (name.output.empty() || node->op->type() == nullptr) {
    if (index < std::ssize(node->outputs)) return {node->output(index)};
  } else {
    for (auto [i, end] = node->op->output_range(name.output); i < end; ++i) {
      all.push_back(node->output(i));
    }
    if (!name.index) return all;
  }
  require(index < std::ssize(all), "'{}' has no output {}", name.node, index);
  return {all[index]};
}

void Linker::connect(Entry& entry) const {
  Node& node = *entry.node;
  node.inputs.clear();
  node.controls.clear();
  for (const std::string& input : entry.definition->input()) {
    const TensorName name(input);
    if (!name.is_control) {
      std::ranges::copy(resolve(name), std::back_inserter(node.inputs));
    } else if (!is_external(name)) {
      node.controls.push_back(&node_named(name.node));
    }
  }
}

void Linker::bind(Entry& entry) const {
  const proto::NodeDef& definition = *entry.definition;
  std::shared_ptr<BoundOp> op;
  try {
    for (const auto& [name, message] : definition.attr()) {
      if (entry.attrs.find(name) != nullptr) continue;
      const Attr value = from_proto(message);
      entry.attrs.set(name, function_attrs_ ? substituted(value, *function_attrs_) : value);
    }
    if (entry.type == nullptr) {
      fail(Code::kNotFound, "the op {} is not one that Tailrace knows", definition.op());
    }
    std::vector<DType> dtypes;
    for (const Value& input : entry.node->inputs)
      dtypes.push_back(input ? input.dtype() : kInvalid);
    deduce_attrs(entry.type->signature(), dtypes, {}, entry.attrs);
    op = std::make_shared<BoundOp>(*entry.type, entry.attrs);
  } catch (const Error& error) {
    op = std::make_shared<BoundOp>(definition.op(), entry.attrs, error, entry.outputs_used);
  }
  entry.attrs = {};
  entry.op = op.get();
  entry.node->op = std::move(op);
  entry.node->outputs = entry.op->unknown_outputs();
}

void Linker::finish(Entry& entry) const {
  try {
    entry.node->check_inputs();
  } catch (const Error& error) {
    entry.op->reject(error);
  }
  entry.node->infer_leniently();
}

Nodes Linker::link() {
  const auto each = [&](const std::vector<int>& entries, const auto& action) {
    for (const int index : entries) {
      try {
        action(index, entries_[index]);
      } catch (const Error&) {
        rethrow_within(fmt::format("node '{}'", entries_[index].definition->name()));
      }
    }
  };
  std::vector<int> all(entries_.size());
  for (int i = 0; i < std::ssize(all); ++i) all[i] = i;
  each(all, [&](int index, Entry&) { find_producers(index); });

  Nodes nodes;
  std::vector<int> loop_heads;
  each(order(), [&](int index, Entry& entry) {
    entry.node = nodes.emplace_back(std::make_unique<Node>()).get();
    entry.node->name = entry.definition->name();
    entry.node->device = entry.definition->device();
    connect(entry);
    bind(entry);
    if (std::ranges::count(entry.node->inputs, Value()) > 0) {
      loop_heads.push_back(index);
      assume_same_rank(*entry.node);
    } else {
      finish(entry);
    }
    apply_noted_shapes(*entry.node);
  });
  each(loop_heads, [&](int, Entry& entry) {
    const std::vector<Fact> assumed = entry.node->outputs;
    connect(entry);
    finish(entry);
    entry.node->outputs = assumed;
  });
  return nodes;
}

}  // namespace tailrace
