// A graph's import from, and export to, a GraphDef.

#include <algorithm>

#include "formats/message.h"
#include "formats/tensor_proto.h"
#include "graph/attr_proto.h"
#include "graph/graph_state.h"
#include "graph/linker.h"
#include "tailrace/graph.pb.h"

namespace tailrace {
namespace {

// The version of the format in TensorFlow 2.19, whose ops ours follow.
constexpr int kProducer = 2129;
// Up to this version, a placeholder of unknown shape was written as a scalar.
constexpr int kLastProducerWithoutScalars = 21;

// The attributes that are not read as they stand. They leave the message, so that an export writes
// them from the node.
Attrs take_special_attrs(proto::NodeDef& node, int producer, const std::string& prefix) {
  Attrs attrs;
  for (auto& [name, value] : *node.mutable_attr()) {
    try {
      if (!value.tensor().tensor_content().empty()) {
        attrs.set(name, take_from_proto(*value.mutable_tensor()));
      } else if (producer <= kLastProducerWithoutScalars && node.op() == "Placeholder" &&
                 name == "shape" && value.shape().dim_size() == 0) {
        attrs.set(name, Shape::unknown());
      } else if (!prefix.empty() && name == "frame_name") {
        attrs.set(name, prefix + value.s());
      } else if (!prefix.empty() && name == "_class") {
        constexpr std::string_view kColocated = "loc:@";
        for (std::string& group : *value.mutable_list()->mutable_s()) {
          if (group.starts_with(kColocated)) group.insert(kColocated.size(), prefix);
        }
      }
    } catch (const Error&) {
      continue;  // The linker meets the same fault, and makes it the node's defect.
    }
  }
  for (const auto& [name, value] : attrs) node.mutable_attr()->erase(name);
  return attrs;
}

}  // namespace

void export_node(const Node& node, proto::NodeDef& message) {
  if (node.source) message = *node.source;
  message.set_name(node.name);
  message.set_op(node.type());
  message.set_device(node.device);
  message.clear_input();
  for (const Value& input : node.inputs) {
    message.add_input(input.index == 0 ? input.node->name : name_of(input));
  }
  for (const Node* control : node.controls) message.add_input("^" + control->name);
  for (const auto& [name, value] : node.attrs()) {
    if (!message.attr().contains(name)) to_proto(value, (*message.mutable_attr())[name]);
  }
}

GraphState::GraphState() = default;
GraphState::~GraphState() = default;

std::shared_ptr<proto::GraphDef> parse_graph_def(std::string_view bytes) {
  // A SavedModel begins with its schema version, 1, and then its first MetaGraph.
  if (bytes.starts_with("\x08\x01\x12") || bytes.starts_with("saved_model_schema_version")) {
    invalid("this is a SavedModel, not a GraphDef; load its folder as a SavedModel instead");
  }
  auto message = std::make_shared<proto::GraphDef>();
  parse_binary_or_text(bytes, *message, "GraphDef");
  return message;
}

void GraphState::import(const std::shared_ptr<proto::GraphDef>& message,
                        const ImportOptions& options) {
  const int producer = message->versions().producer();
  std::string prefix = options.prefix;
  if (!prefix.empty() && !prefix.ends_with('/')) prefix += '/';

  FunctionLibrary library = library_;
  for (const proto::FunctionDef& function : message->library().function()) {
    library.add({message, &function});
  }
  Linker linker(library, nullptr);
  for (const auto& [name, output] : options.input_map) linker.remap(name, value_of(output));
  for (proto::NodeDef& node : *message->mutable_node()) {
    linker.declare(node, take_special_attrs(node, producer, prefix));
  }
  Nodes nodes = linker.link();
  for (const proto::NodeDef& node : message->node()) {
    linker.node_named(node.name()).source = {message, &node};
  }
  for (const auto& node : nodes) {
    node->name.insert(0, prefix);
    if (node->device.empty()) node->device = options.default_device;
  }
  add(std::move(nodes));
  library_ = std::move(library);

  const int oldest = remainder_ ? std::min(remainder_->versions().producer(), producer) : producer;
  if (!remainder_) remainder_ = std::make_unique<proto::GraphDef>();
  // The nodes and functions are held aside, at their addresses, while the rest is copied.
  proto::GraphDef aside;
  const auto swap_aside = [&] {
    aside.mutable_node()->Swap(message->mutable_node());
    aside.mutable_library()->mutable_function()->Swap(
        message->mutable_library()->mutable_function());
  };
  swap_aside();
  remainder_->MergeFrom(*message);
  swap_aside();
  remainder_->mutable_versions()->set_producer(oldest);
}

void GraphState::export_remainder_to(proto::GraphDef& message) const {
  if (remainder_) {
    message = *remainder_;
  } else {
    message.mutable_versions()->set_producer(kProducer);
  }
}

void GraphState::note_gradient(const std::string& function, const std::string& gradient) {
  auto remainder = std::make_unique<proto::GraphDef>();
  export_remainder_to(*remainder);
  for (const auto& noted : remainder->library().gradient()) {
    if (noted.function_name() != function) continue;
    require(noted.gradient_func() == gradient, "the function '{}' already has the gradient '{}'",
            function, noted.gradient_func());
    return;
  }
  auto& note = *remainder->mutable_library()->add_gradient();
  note.set_function_name(function);
  note.set_gradient_func(gradient);
  remainder_ = std::move(remainder);
}

void GraphState::export_to(proto::GraphDef& message) const {
  // Before the constants are copied, which would take long and double their memory.
  size_t constant_bytes = 0;
  for (const auto& node : nodes_) {
    if (node->type() != "Const" || node->op->defect()) continue;
    const auto& value = node->op->attrs().get<Tensor>("value");
    if (is_plain(value.dtype())) constant_bytes += value.bytes().size();
  }
  if (constant_bytes > std::numeric_limits<int32_t>::max()) {
    fail(Code::kResourceExhausted,
         "the graph's constants take {} bytes, which is past protobuf's limit of 2 GB; keep large "
         "values in variables, which checkpoints hold, or feed them",
         constant_bytes);
  }
  export_remainder_to(message);
  for (const auto& node : nodes_) export_node(*node, *message.add_node());
  proto::FunctionDefLibrary& library = *message.mutable_library();
  for (const auto& function : library_.functions())
    *library.add_function() = function->definition();
}

std::string Graph::to_graph_def() const {
  const auto lock = state_->lock();
  proto::GraphDef message;
  state_->export_to(message);
  return serialize(message);
}

std::string Graph::to_graph_def_text() const {
  const auto lock = state_->lock();
  proto::GraphDef message;
  state_->export_to(message);
  return to_text_format(message);
}

void Graph::import_graph_def(std::string_view graph_def, const ImportOptions& options) {
  const auto message = parse_graph_def(graph_def);
  const auto lock = state_->lock();
  state_->import(message, options);
}

}  // namespace tailrace
