#include "tailrace/model.h"

#include <gtest/gtest.h>

#include "base/file.h"
#include "model/survey.h"
#include "support/errors.h"
#include "support/sketch.h"
#include "support/temporary_folder.h"

// The models were written by TensorFlow; see data/models/make.py.

namespace tailrace {
namespace {

NamedTensors call(const Model& model, const char* signature, float x) {
  return model.run({{"x", Tensor::scalar(x)}}, {}, {.signature = signature});
}

struct SavedModel : testing::TestWithParam<bool> {
  Model model = Model::load("data/models/programs", {.session = {.optimize = GetParam()}});
};

TEST_P(SavedModel, RunsEveryFormOfCallBranchAndLoop) {
  const Survey found = survey(model.graph());
  for (const char* op : {"PartitionedCall", "StatefulPartitionedCall", "StatelessIf", "If",
                         "StatelessCase", "Case", "StatelessWhile", "While"}) {
    EXPECT_TRUE(found.op_counts.contains(op)) << op;
  }
  EXPECT_TRUE(found.obstacles.empty());
  EXPECT_EQ(call(model, "collatz_steps", 27).at("output_0").item<float>(), 111);
  EXPECT_EQ(call(model, "collatz_steps", 1).at("output_0").item<float>(), 0);
  EXPECT_EQ(call(model, "choose", 0).at("output_0").item<float>(), -1);
  EXPECT_EQ(call(model, "choose", 1).at("output_0").item<float>(), 20);
  EXPECT_EQ(call(model, "choose", 7).at("output_0").item<float>(), 3);
  EXPECT_EQ(floats(call(model, "squares", 5).at("output_0")), std::vector({0.F, 4.F, 16.F}));
}

TEST_P(SavedModel, KeepsSideEffectsInOrder) {
  NamedTensors results = call(model, "effects_in_order", 4);
  EXPECT_EQ(results.at("before").item<float>(), 10);
  EXPECT_EQ(results.at("after").item<float>(), 32);
  // They happen even if no fetch depends on them.
  model.run({{"x", Tensor::scalar(2.F)}}, {"before"}, {.signature = "effects_in_order"});
  EXPECT_EQ(call(model, "choose", 1).at("output_0").item<float>(), 10 + 66);
}

TEST_P(SavedModel, FillsItsTablesFromItsAssets) {
  const Tensor ids =
      model.run({{"words", Tensor::of<String>({2}, {"two", "six"})}}, {}, {.signature = "look_up"})
          .at("ids");
  EXPECT_EQ(to_string(ids), "int64[2] {2, -1}");
}

TEST_P(SavedModel, NamesTheChoices) {
  EXPECT_TRUE(fails(Code::kNotFound, "'choose', 'collatz_steps'", [&] { model.run({}); }));
  EXPECT_TRUE(fails(Code::kInvalidArgument, "the input 'x' is missing",
                    [&] { model.run({}, {}, {.signature = "choose"}); }));
  EXPECT_TRUE(fails(Code::kNotFound, "it has {serve}", [] {
    Model::load("data/models/programs/saved_model.pb", {.tags = {"train"}});
  }));
}

INSTANTIATE_TEST_SUITE_P(Optimized, SavedModel, testing::Bool());

TEST(Model, RestoresAMetaGraphOrAGraphFromACheckpoint) {
  const TemporaryFolder folder;
  const Model meta = Model::load("data/models/linear.meta");
  write_file(folder / "graph.pbtxt", meta.graph().to_graph_def_text());
  const Model plain = Model::load(folder / "graph.pbtxt", {.checkpoint = "data/models/linear"});
  for (const Model& model : {meta, plain}) {
    EXPECT_EQ(model.signature().inputs.size(), 1);
    const NamedTensors results = model.run({{"x", Tensor::of<float>({1, 2}, {3, 4})}});
    ASSERT_EQ(results.size(), 1);
    EXPECT_EQ(results.at("y").item<float>(), 11.5);
  }
  EXPECT_TRUE(fails(Code::kInvalidArgument, "'x' takes float32[?,2], but is given float32[3]",
                    [&] { meta.run({{"x", Tensor(DType::kFloat32, {3})}}); }));
}

TEST(Model, SaysWhatIsWrongWithAFile) {
  const TemporaryFolder folder;
  const auto refuses = [&](const char* text, const char* name, const std::string& contents) {
    write_file(folder / name, contents);
    return fails(Code::kInvalidArgument, text, [&] { Model::load(folder / name); });
  };
  const std::string graph = read_file("../examples/demo/fashion.pb");
  EXPECT_TRUE(fails(Code::kNotFound, "absent.pb", [&] { Model::load(folder / "absent.pb"); }));
  EXPECT_TRUE(refuses("is empty", "a.pb", ""));
  EXPECT_TRUE(refuses("truncated", "a.pb", graph.substr(0, graph.size() / 2)));
  EXPECT_TRUE(refuses("GraphDef", "a.pb", "hello, world\n"));
  EXPECT_TRUE(refuses("Lite", "a.pb", "1234TFL3...."));
  EXPECT_TRUE(refuses("an image", "a.pb", read_file("../examples/demo/bag.png")));
  EXPECT_TRUE(refuses("a SavedModel", "a.pb", read_file("data/models/programs/saved_model.pb")));
  EXPECT_TRUE(refuses(".meta file", "a.index", read_file("data/models/linear.index")));
  write_file(folder / "alone.meta", read_file("data/models/linear.meta"));
  EXPECT_TRUE(fails(Code::kNotFound, "no checkpoint", [&] { Model::load(folder / "alone.meta"); }));
}

TEST(Model, RefusesAFunctionThatCallsItself) {
  Graph graph;
  graph.import_graph_def(R"(
    node { name: "call" op: "again" }
    library { function {
      signature { name: "again" output_arg { name: "y" type: DT_FLOAT } }
      node_def { name: "inner" op: "again" }
      ret { key: "y" value: "inner:y:0" } } })");
  Session session(graph);
  EXPECT_TRUE(
      fails(Code::kUnimplemented, "recursion", [&] { fetch(session, graph.output("call")); }));
}

}  // namespace
}  // namespace tailrace
