// GraphDefs and SavedModels: imported, run and exported again.

#include <google/protobuf/message.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "formats/message.h"
#include "fuzz/targets.h"
#include "tailrace/control_flow.h"
#include "tailrace/gradients.h"
#include "tailrace/meta_graph.pb.h"
#include "tailrace/model.h"
#include "tailrace/saving.h"

namespace tailrace::fuzz {
namespace {

namespace pb = google::protobuf;

struct Field {
  pb::Message* message;
  const pb::FieldDescriptor* descriptor;
  int index;  // -1 unless it is repeated.
};

void list_fields(pb::Message& message, std::vector<Field>& fields) {
  const pb::Reflection& reflection = *message.GetReflection();
  std::vector<const pb::FieldDescriptor*> present;
  reflection.ListFields(message, &present);
  for (const pb::FieldDescriptor* field : present) {
    const int count = field->is_repeated() ? reflection.FieldSize(message, field) : 0;
    for (int i = field->is_repeated() ? 0 : -1; i < count; ++i) {
      fields.push_back({&message, field, i});
      if (field->message_type() == nullptr) continue;
      list_fields(i < 0 ? *reflection.MutableMessage(&message, field)
                        : *reflection.MutableRepeatedMessage(&message, field, i),
                  fields);
    }
  }
}

std::string text_in(const Field& field) {
  const auto& [message, descriptor, index] = field;
  return index < 0 ? message->GetReflection()->GetString(*message, descriptor)
                   : message->GetReflection()->GetRepeatedString(*message, descriptor, index);
}

const pb::Message& message_in(const Field& field) {
  const auto& [message, descriptor, index] = field;
  return index < 0 ? message->GetReflection()->GetMessage(*message, descriptor)
                   : message->GetReflection()->GetRepeatedMessage(*message, descriptor, index);
}

// `peer` is another field of the same kind, whose value this one may take.
void change(const Field& field, const Field& peer, Random& random) {
  const auto& [message, descriptor, index] = field;
  const pb::Reflection& reflection = *message->GetReflection();
  const auto set = [&](auto single, auto repeated, auto value) {
    field.index < 0 ? (reflection.*single)(field.message, field.descriptor, value)
                    : (reflection.*repeated)(field.message, field.descriptor, field.index, value);
  };
  using R = pb::Reflection;
  const int64_t number = odd_integer(2, random);
  switch (below(6, random) == 0 ? pb::FieldDescriptor::CPPTYPE_BOOL : descriptor->cpp_type()) {
    case pb::FieldDescriptor::CPPTYPE_INT32:
      return set(&R::SetInt32, &R::SetRepeatedInt32, static_cast<int32_t>(number));
    case pb::FieldDescriptor::CPPTYPE_INT64:
      return set(&R::SetInt64, &R::SetRepeatedInt64, number);
    case pb::FieldDescriptor::CPPTYPE_FLOAT:
      return set(&R::SetFloat, &R::SetRepeatedFloat, static_cast<float>(odd_real(random)));
    case pb::FieldDescriptor::CPPTYPE_ENUM:
      return set(&R::SetEnumValue, &R::SetRepeatedEnumValue,
                 static_cast<int>(below(25, random) + (below(8, random) == 0 ? 100 : 0)));
    case pb::FieldDescriptor::CPPTYPE_STRING: {
      std::string text = text_in(peer);
      if (below(8, random) == 0) text = "^" + text;
      if (below(8, random) == 0) text += ":" + std::to_string(number);
      if (below(4, random) == 0) mutate_bytes(text = text_in(field), random);
      return set(&R::SetString, &R::SetRepeatedString, text);
    }
    case pb::FieldDescriptor::CPPTYPE_MESSAGE: {
      const std::string bytes = serialize(message_in(peer));
      return parse_binary(bytes,
                          index < 0 ? *reflection.MutableMessage(message, descriptor)
                                    : *reflection.AddMessage(message, descriptor),
                          "field");
    }
    default:
      if (index < 0) return reflection.ClearField(message, descriptor);
      reflection.SwapElements(message, descriptor, index,
                              reflection.FieldSize(*message, descriptor) - 1);
      reflection.RemoveLast(message, descriptor);
  }
}

template <class Message>
void mutate_message(std::string& bytes, Random& random) {
  try {
    Message message;
    parse_binary(bytes, message, "message");
    std::vector<Field> fields;
    list_fields(message, fields);
    if (fields.empty() || below(30, random) == 0) return mutate_bytes(bytes, random);
    Field field = fields[below(fields.size(), random)];
    // Edges and ops are few among the fields, and are what makes a graph.
    for (int tries = below(2, random) == 0 ? 30 : 0; tries > 0; --tries) {
      if (field.descriptor->name() == "input" || field.descriptor->name() == "op") break;
      field = fields[below(fields.size(), random)];
    }
    std::erase_if(fields, [&](const Field& each) { return each.descriptor != field.descriptor; });
    change(field, fields[below(fields.size(), random)], random);
    bytes = serialize(message);
  } catch (const Error&) {
    mutate_bytes(bytes, random);
  }
}

Tensor feed_for(const Output& input) {
  Shape shape;
  for (const int64_t dim : input.shape()) shape.push_back(dim == kUnknown ? 2 : dim);
  return {input.dtype(), shape};
}

void run_graph(std::string_view bytes) {
  Graph graph;
  graph.import_graph_def(bytes);
  graph.to_graph_def();
  Feeds feeds;
  std::vector<Operation> ends;
  for (const Operation& operation : graph.operations()) {
    if (operation.type().starts_with("Print")) return;
    const std::vector<Output> outputs = operation.outputs();
    if (operation.type() == "Placeholder" && operation.defect().empty()) {
      feeds.emplace_back(outputs[0], feed_for(outputs[0]));
    }
    const auto is_unused = [](const Output& output) { return output.consumers().empty(); };
    if (std::ranges::all_of(outputs, is_unused) && operation.control_outputs().empty()) {
      ends.push_back(operation);
    }
  }
  Session session(graph, confined());
  std::optional<Error> failure;
  for (const Operation& end : ends) {
    try {
      session.run(feeds, end.outputs(), {end});
    } catch (const Error& error) {
      failure = error;
      if (error.code() == Code::kDeadlineExceeded) break;
    }
  }
  if (failure) throw Error(*failure);
}

std::string loop_graph() {
  const Graph graph;
  const GraphScope scope(graph);
  const Output x = to_output(Tensor::of<float>({2}, {1, 2}));
  const Outputs ends =
      while_loop([](const Outputs& v) { return v[0] < 3; },
                 [&](const Outputs& v) {
                   return Outputs{v[0] + 1, cond(
                                                v[0] < 1, [&] { return Outputs{v[1] * x}; },
                                                [&] { return Outputs{v[1] + x}; })[0]};
                 },
                 {0, x});
  gradients({ends[1]}, {x});
  return graph.to_graph_def();
}

// Every layer that the planner fuses.
std::string network_graph() {
  Graph graph;
  const GraphScope scope(graph);
  const auto weights = [](const Shape& shape) { return Tensor(DType::kFloat32, shape); };
  const Attrs window{{"strides", std::vector<int64_t>{1, 1, 1, 1}}, {"padding", "SAME"}};
  const Tensor channels = weights({4});
  Output x = graph.placeholder(DType::kFloat32, {kUnknown, 6, 6, 3});
  x = build("Pad", {x, Tensor::of<int32_t>({4, 2}, {0, 0, 1, 1, 1, 1, 0, 0})}).output();
  x = build("Conv2D", {x, weights({3, 3, 3, 4})}, window).output();
  x = build("FusedBatchNormV3", {x, channels, channels, channels, channels},
            {{"is_training", false}})
          .output();
  const Output shortcut = build("Relu6", {x}).output();
  x = build("DepthwiseConv2dNative", {shortcut, weights({3, 3, 4, 1})}, window).output();
  x = build("Conv2D", {x, weights({1, 1, 4, 4})}, window).output();
  x = build("BiasAdd", {x, channels}).output() + shortcut;
  x = build("Mean", {x, {1, 2}}).output();
  x = build("MatMul", {x, weights({4, 4})}).output() * channels + 1.0;
  build("Softmax", {build("Tanh", {x}).output()});
  return graph.to_graph_def();
}

// Has a variable, an asset and an init op, and loads in a fraction of the time of TensorFlow's.
const std::string& small_saved_model() {
  static const std::string kBytes = [] {
    Graph graph;
    const GraphScope scope(graph);
    const std::filesystem::path words = scratch_file("words.txt", "one\ntwo\n");
    const Output asset = to_output(words.string());
    const Output x = graph.placeholder(DType::kFloat32, {kUnknown});
    const Variable v(2.0, "v", {.use_resource = true});
    Session session(graph, {.threads = 1});
    session.run({}, {}, {global_variables_initializer(graph)});
    const std::filesystem::path folder = words.parent_path() / "small";
    export_saved_model(session, folder, {{"scale", {{{"x", x}}, {{"y", x * v}}}}},
                       {.assets = {asset}, .init_op = build("ReadFile", {asset})});
    return read_file(folder / "saved_model.pb");
  }();
  return kBytes;
}

Inputs saved_models() {
  return {test_files("data/models/programs/saved_model.pb").at(0), small_saved_model()};
}

Inputs graphs() {
  Inputs all = case_graphs();
  proto::SavedModel model;
  parse_binary(saved_models().at(0), model, "SavedModel");
  proto::MetaGraphDef meta;
  parse_binary(test_files("data/models/linear.meta").at(0), meta, "MetaGraphDef");
  // These few have as much to try as all the others.
  for (int copies = 0; copies < 40; ++copies) {
    all.insert(all.end(), {loop_graph(), network_graph()});
  }
  all.insert(all.end(), {serialize(model.meta_graphs(0).graph_def()), serialize(meta.graph_def())});
  for (const std::string& text : test_files("fuzz/*.pbtxt")) {
    proto::GraphDef graph;
    parse_binary_or_text(text, graph, "GraphDef");
    all.insert(all.end(), 40, serialize(graph));
  }
  return all;
}

void run_saved_model(std::string_view bytes) {
  [[maybe_unused]] static const bool kHasTheRest = [] {
    for (const std::string name : {"assets/words.txt", "variables/variables.index",
                                   "variables/variables.data-00000-of-00001"}) {
      scratch_file("model/" + name, test_files("data/models/programs/" + name).at(0));
    }
    return true;
  }();
  // An input goes with the other files of the seed that it resembles.
  const std::string folder = bytes.size() < 2 * small_saved_model().size() ? "small" : "model";
  const Model model =
      Model::load(scratch_file(folder + "/saved_model.pb", bytes), {.session = confined()});
  for (const auto& [name, signature] : model.signatures()) {
    NamedTensors inputs;
    for (const auto& [key, input] : signature.inputs) inputs[key] = feed_for(input);
    model.run(inputs, {}, {.signature = name});
  }
}

}  // namespace

std::vector<Target> model_targets() {
  return {{"graph", run_graph, graphs, mutate_message<proto::GraphDef>, false},
          {"saved_model", run_saved_model, saved_models, mutate_message<proto::SavedModel>, false}};
}

}  // namespace tailrace::fuzz
