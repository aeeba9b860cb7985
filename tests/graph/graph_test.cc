#include "tailrace/graph.h"

#include <gtest/gtest.h>

#include <set>
#include <sstream>

#include "graph/registry.h"
#include "support/errors.h"
#include "support/sketch.h"

namespace tailrace {
namespace {

TEST(Graph, KnowsItsOperationsAndEdges) {
  Sketch g;
  const Output x = g.graph.placeholder(kFloat32, {kUnknown, 3}, "x");
  const Operation first = g.node("NoOp");
  const Operation sum = g.graph.add({.type = "AddN",
                                     .inputs = {std::vector{x, x}},
                                     .control_inputs = {first},
                                     .device = "/device:GPU:7"});
  EXPECT_EQ(g.node("NoOp").name(), "NoOp_1");
  EXPECT_EQ(g.graph.operations().size(), 4);
  EXPECT_EQ(g.graph.output("AddN:0"), sum.output());
  EXPECT_EQ(sum.device(), "/device:GPU:7");
  EXPECT_EQ(sum.attrs().get<int64_t>("N"), 2);
  EXPECT_EQ(sum.input_list_size("inputs"), 2);
  EXPECT_EQ(sum.output().shape(), Shape({kUnknown, 3}));
  EXPECT_EQ(sum.control_inputs(), std::vector{first});
  EXPECT_EQ(first.control_outputs(), std::vector{sum});
  ASSERT_EQ(x.consumers().size(), 2);
  EXPECT_EQ(x.consumers()[1].operation, sum);
  EXPECT_EQ(x.consumers()[1].index, 1);
}

TEST(Graph, RefusesAMistakeAndKeepsTheNameFree) {
  Sketch g;
  const Output x = g.graph.placeholder(kFloat32, {2}, "input");
  const Output longer = g.graph.placeholder(kFloat32, {3});
  const Output whole = g.graph.placeholder(kInt32);
  const auto refuses = [&](const char* text, const OperationSpec& spec) {
    return fails(Code::kInvalidArgument, text, [&] { g.graph.add(spec); });
  };
  EXPECT_TRUE(fails(Code::kNotFound, "did you mean 'Relu'", [&] { g("relu", {x}); }));
  EXPECT_TRUE(refuses("takes 2 inputs", {"Mul", "y", {x}}));
  EXPECT_TRUE(refuses("'y' must be float32", {"Mul", "y", {x, whole}}));
  EXPECT_TRUE(refuses("[2] and [3]", {"Mul", "y", {x, longer}}));
  EXPECT_TRUE(refuses("cannot be int32", {"Tanh", "y", {whole}}));
  EXPECT_TRUE(refuses("no attribute named 'a'", {"Neg", "y", {x}, {{"a", 1}}}));
  EXPECT_TRUE(refuses("must be a reference", {"Assign", "y", {x, x}}));
  EXPECT_TRUE(refuses("already has", {"Neg", "input", {x}}));
  EXPECT_TRUE(refuses("another graph", {"Neg", "y", {Sketch().input()}}));
  EXPECT_EQ(g.graph.add({"Neg", "y", {x}}).name(), "y");
  EXPECT_TRUE(fails(Code::kNotFound, "did you mean 'input'", [&] { g.graph.output("inptu:0"); }));
  EXPECT_TRUE(fails(Code::kInvalidArgument, "none is number 1", [&] { g.graph.output("y:1"); }));
}

TEST(Graph, FollowsTheKnownPartsOfAShapeThroughArithmeticOnIt) {
  Sketch g;
  const Output x = g.graph.placeholder(kFloat32, {kUnknown, 4, 6});
  const Operation dims = g.node("Unpack", {g("Shape", {x})}, {{"num", 3}});
  const Output area = g("Mul", {dims.output(1), dims.output(2)});
  const Output flat = g("Reshape", {x, g("Pack", {std::vector{dims.output(0), area}})});
  EXPECT_EQ(flat.shape(), Shape({kUnknown, 24}));
}

constexpr auto kUnsortedGraph = R"(
  node { name: "y" op: "Mul" input: "x" input: "two" input: "^first" }
  node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
         attr { key: "shape" value { shape {} } } }
  node { name: "first" op: "NoOp" device: "/cpu:0" }
  node { name: "two" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } }
         attr { key: "value" value { tensor { dtype: DT_FLOAT float_val: 2 } } } }
  node { name: "strange" op: "NeverHeardOfIt" input: "y" }
  node { name: "after" op: "Neg" input: "strange:1" attr { key: "T" value { type: DT_FLOAT } } }
  node { name: "gpu" op: "NcclBroadcast" input: "y" attr { key: "shape" value { shape {} } } })";

TEST(Import, IsLenientAboutWhatARunDoesNotNeed) {
  Graph graph;
  graph.import_graph_def(kUnsortedGraph);
  EXPECT_FALSE(graph.output("x").shape().has_rank()) << "old files write unknown shapes as []";
  EXPECT_NE(graph.operation("strange").defect(), "");
  Session session(graph);
  const Feeds three = {{graph.output("x"), Tensor::scalar(3.F)}};
  EXPECT_EQ(fetch(session, graph.output("y"), three), 6);
  EXPECT_EQ(fetch(session, graph.output("after"), {{graph.output("strange:1"), three[0].second}}),
            -3);
  EXPECT_TRUE(fails(Code::kNotFound, "node 'strange' (NeverHeardOfIt)",
                    [&] { fetch(session, graph.output("after"), three); }));
  EXPECT_TRUE(fails(Code::kUnimplemented, "does not run the op NcclBroadcast",
                    [&] { fetch(session, graph.output("gpu"), three); }));
}

TEST(Import, TakesAPrefixAnInputMapAndADevice) {
  Sketch g;
  g.graph.import_graph_def(
      kUnsortedGraph,
      {.prefix = "a", .input_map = {{"x:0", g.number(5)}}, .default_device = "/gpu:0"});
  g.graph.import_graph_def(kUnsortedGraph,
                           {.prefix = "b/", .input_map = {{"x", g.graph.output("a/y")}}});
  EXPECT_EQ(g.graph.operation("a/y").device(), "/gpu:0");
  EXPECT_EQ(g.graph.operation("a/first").device(), "/cpu:0");
  Session session(g.graph);
  EXPECT_EQ(fetch(session, g.graph.output("b/y")), 20);
}

TEST(Import, RefusesWhatIsNoGraphAndChangesNothing) {
  Graph graph;
  graph.import_graph_def(R"(node { name: "taken" op: "NoOp" })");
  const auto refuses = [&](const char* text, const std::string& graph_def) {
    return fails(Code::kInvalidArgument, text, [&] { graph.import_graph_def(graph_def); });
  };
  EXPECT_TRUE(refuses("cycle through the node", R"(
      node { name: "a" op: "Neg" input: "b" } node { name: "b" op: "Neg" input: "a" })"));
  EXPECT_TRUE(refuses("no node named 'b'", R"(node { name: "a" op: "Neg" input: "b" })"));
  EXPECT_TRUE(refuses("two nodes are named 'a'", R"(node { name: "a" } node { name: "a" })"));
  EXPECT_TRUE(refuses("already has", R"(node { name: "a" op: "NoOp" } node { name: "taken" })"));
  EXPECT_TRUE(refuses("truncated", graph.to_graph_def().substr(0, 9)));
  EXPECT_TRUE(refuses("SavedModel", std::string("\x08\x01\x12\x00", 4)));
  EXPECT_EQ(graph.operations().size(), 1);
}

TEST(Export, KeepsEveryKindOfAttribute) {
  const Tensor tensor = Tensor::of<int32_t>({2}, {1, 2});
  const FunctionName function{"f", {{"T", kInt8}}};
  const Attrs attrs = {{"_s", "te\xFFxt"},
                       {"_i", -3},
                       {"_f", 0.5},
                       {"_b", true},
                       {"_type", kQUInt8},
                       {"_shape", Shape{kUnknown, 2}},
                       {"_tensor", tensor},
                       {"_func", function},
                       {"_ls", std::vector<std::string>{"a", ""}},
                       {"_li", Ints{}},
                       {"_lf", std::vector{1.F}},
                       {"_lb", std::vector{true, false}},
                       {"_ltype", std::vector{kBool}},
                       {"_lshape", Shapes{Shape::unknown(), {}}},
                       {"_ltensor", std::vector{tensor}},
                       {"_lfunc", std::vector{function}}};
  Graph original;
  original.add({.type = "NoOp", .attrs = attrs});
  for (const std::string& form : {original.to_graph_def(), original.to_graph_def_text()}) {
    Graph copy;
    copy.import_graph_def(form);
    EXPECT_EQ(copy.to_graph_def(), original.to_graph_def());
    for (const auto& [name, value] : attrs) {
      EXPECT_EQ(to_string(copy.operation("NoOp").attrs().at(name)), to_string(value));
    }
  }
}

TEST(Export, KeepsFieldsThatItDoesNotKnow) {
  // A node with a field 6, in a graph with a field 5.
  const std::string node = "\x0A\x01n\x12\x04NoOp\x32\x04kept";
  Graph graph;
  graph.import_graph_def("\x0A" + std::string(1, static_cast<char>(node.size())) + node +
                         "\x2A\x03top");
  EXPECT_NE(graph.to_graph_def().find(node), std::string::npos);
  EXPECT_NE(graph.to_graph_def().find("\x2A\x03top"), std::string::npos);
}

TEST(Registry, HasEachOpOnceWithASignatureThatParses) {
  std::set<std::string_view> names;
  for (const OpTable& table : builtin_op_tables()) {
    for (const OpCode& code : table) {
      const std::string_view name = name_in_signature(code.signature);
      EXPECT_TRUE(names.insert(name).second) << name;
      EXPECT_EQ(op_named(name).signature().name, name);
    }
  }
  std::istringstream declared{std::string(declared_op_signatures())};
  for (std::string line; getline(declared, line);) {
    EXPECT_FALSE(names.contains(name_in_signature(line)))
        << "it runs, so it is not to be declared: " << line;
  }
  for (const OpType* type : public_ops()) EXPECT_EQ(type->signature().name, type->name());
}

}  // namespace
}  // namespace tailrace
