#include <gtest/gtest.h>

#include "base/file.h"
#include "formats/checkpoint.h"
#include "support/errors.h"
#include "support/sketch.h"
#include "support/temporary_folder.h"
#include "tailrace/tailrace.h"

namespace tailrace {
namespace {

using enum DType;
using train::Optimizer;

Output apply(const char* type, const std::vector<Input>& inputs) {
  return build(type, inputs).output();
}

// data/models/make.py has TensorFlow take the same steps, and saves its variables.
void expect_tensorflows_steps(const char* name, const std::function<Optimizer()>& make) {
  const Checkpoint wanted(std::string("data/models/optimizers/") + name);
  for (const bool use_resource : {false, true}) {
    const Graph graph;
    const GraphScope scope(graph);
    const Variable dense({1., -2.}, "dense", {.use_resource = use_resource});
    const Variable sparse({1., 2., 3.}, "sparse", {.use_resource = use_resource});
    const Output rows =
        use_resource
            ? build("ResourceGather", {sparse.handle(), {2, 0, 2}}, {{"dtype", kFloat32}}).output()
            : apply("GatherV2", {sparse, {2, 0, 2}, 0});
    const Output loss = apply("Sum", {rows * rows, 0}) * apply("L2Loss", {dense});
    const Operation step = make().minimize(loss, {.global_step = train::global_step(graph)});
    Session session(graph);
    session.run({}, {}, {global_variables_initializer(graph)});
    for (int i = 0; i < 3; ++i) session.run({}, {}, {step});

    EXPECT_EQ(global_variables(graph).size(), wanted.entries().size()) << name;
    for (const Variable& variable : global_variables(graph)) {
      const auto got = floats(variable.eval(session).cast(kFloat32));
      const auto theirs = floats(wanted.read(variable.name()).cast(kFloat32));
      for (size_t i = 0; i < got.size(); ++i) {
        EXPECT_NEAR(got[i], theirs.at(i), 1e-5 * std::abs(theirs[i]))
            << name << " " << variable.name();
      }
    }
  }
}

TEST(Optimizer, HasTensorFlowsSlotsAndArithmetic) {
  expect_tensorflows_steps("sgd", [] { return Optimizer::sgd(0.01); });
  expect_tensorflows_steps("momentum",
                           [] { return Optimizer::momentum(0.01, 0.9, {.use_nesterov = true}); });
  expect_tensorflows_steps("adagrad", [] { return Optimizer::adagrad(0.1); });
  expect_tensorflows_steps("adadelta", [] { return Optimizer::adadelta(0.1); });
  expect_tensorflows_steps("rms_prop", [] { return Optimizer::rms_prop(0.1, {.momentum = 0.5}); });
  expect_tensorflows_steps("centered", [] { return Optimizer::rms_prop(0.1, {.centered = true}); });
  expect_tensorflows_steps("adam", [] { return Optimizer::adam(0.1); });
  expect_tensorflows_steps("ftrl", [] { return Optimizer::ftrl(0.1, {.l1 = 0.1, .l2 = 0.2}); });
}

struct Training : testing::Test {
  Graph graph;
  GraphScope as_current{graph};
  Session session{graph};
  TemporaryFolder folder;

  void initialize() { session.run({}, {}, {global_variables_initializer(graph)}); }
};

TEST_F(Training, ClipsGradients) {
  const Variable a(0.);
  const Variable b(0.);
  const auto gradients = train::compute_gradients(3 * a - 4 * b);
  initialize();
  const auto values = [&](const std::vector<train::VariableGradient>& both) {
    return std::pair(fetch(session, both[0].gradient.values),
                     fetch(session, both[1].gradient.values));
  };
  EXPECT_EQ(fetch(session, train::global_norm(gradients)), 5);
  EXPECT_EQ(values(train::clip_by_global_norm(gradients, 2.5)), std::pair(1.5F, -2.F));
  EXPECT_EQ(values(train::clip_by_norm(gradients, 3.5)), std::pair(3.F, -3.5F));
  EXPECT_EQ(values(train::clip_by_value(gradients, -1, 2)), std::pair(2.F, -1.F));
}

TEST_F(Training, FollowsSchedules) {
  const Variable step = train::global_step(graph);
  step.load(session, Tensor::scalar(int64_t{15}));
  EXPECT_FLOAT_EQ(fetch(session, train::exponential_decay(8, step, 10, 0.25)), 1);
  EXPECT_FLOAT_EQ(fetch(session, train::exponential_decay(8, step, 10, 0.25, true)), 2);
  EXPECT_FLOAT_EQ(fetch(session, train::inverse_time_decay(8, step, 5, 1)), 2);
  EXPECT_FLOAT_EQ(fetch(session, train::polynomial_decay(9, step, 30, 1, 2)), 3);
  EXPECT_FLOAT_EQ(fetch(session, train::cosine_decay(8, step, 30, 0.5)), 6);
  EXPECT_FLOAT_EQ(fetch(session, train::piecewise_constant(step, {5, 15}, {3, 2, 1})), 2);
}

TEST_F(Training, KeepsMovingAverages) {
  const Variable v(4., "v");
  train::MovingAverage averages(0.75);
  const Operation update = averages.apply({v});
  initialize();
  v.load(session, Tensor::scalar(8.F));
  session.run({}, {}, {update});
  EXPECT_EQ(averages.average(v).name(), "v/ExponentialMovingAverage");
  EXPECT_EQ(averages.average(v).eval(session).item<float>(), 5);
}

TEST_F(Training, SavesKeepsTheLatestAndRestores) {
  const Variable v(0., "v");
  const Variable wide({1., 2.}, "wide");
  initialize();
  EXPECT_FALSE(latest_checkpoint(folder / ""));
  for (int step = 1; step <= 3; ++step) {
    v.load(session, Tensor::scalar(static_cast<float>(step)));
    Saver(SaverOptions{.max_to_keep = 2}).save(session, folder / "model", step);
  }
  EXPECT_EQ(folder.names().size(), 5) << "two checkpoints and the state file";
  ASSERT_EQ(latest_checkpoint(folder / ""), folder / "model-3");

  using Renamed = std::map<std::string, Variable>;
  const Variable copy(0., "copy");
  Saver(Renamed{{"v", copy}}).restore(session, folder / "model-2");
  EXPECT_EQ(copy.eval(session).item<float>(), 2);
  EXPECT_TRUE(fails(Code::kInvalidArgument, "has it as float32 of shape [2]", [&] {
    Saver(Renamed{{"v", copy}, {"wide", v}}).restore(session, folder / "model-3");
  }));
  EXPECT_TRUE(
      fails(Code::kNotFound, "copy", [&] { Saver().restore(session, folder / "model-3"); }));
  EXPECT_EQ(copy.eval(session).item<float>(), 2) << "a failed restore changes nothing";
}

TEST_F(Training, GoesOnFromAMetaGraph) {
  const Variable v(3., "v", {.use_resource = true});
  add_to_collection(graph, "train_op", Optimizer::momentum(0.25, 1).minimize(v * v));
  initialize();
  const size_t count = graph.operations().size();
  export_meta_graph(graph, Saver().save(session, folder / "model") + ".meta");
  EXPECT_EQ(graph.operations().size(), count);

  Graph copy;
  const Saver saver = import_meta_graph(copy, folder / "model.meta");
  Session other(copy);
  saver.restore(other, folder / "model");
  other.run({}, {}, {std::get<Operation>(get_collection(copy, "train_op").at(0))});
  EXPECT_EQ(trainable_variables(copy).at(0).eval(other).item<float>(), 1.5);
  EXPECT_EQ(find_variable(Model::load(folder / "model.meta").graph(), "v/Momentum")->shape(),
            Shape());
}

TEST_F(Training, ExportsASavedModelWithAssets) {
  write_file(folder / "words.txt", "zero\none\n");
  const Output path = to_output(folder / "words.txt");
  const Operation table =
      build("HashTableV2", {}, {{"key_dtype", kString}, {"value_dtype", kInt64}});
  add_to_collection(graph, collections::kTableInitializers,
                    build("InitializeTableFromTextFileV2", {table, path},
                          {{"key_index", -2}, {"value_index", -1}}));
  const Output word = graph.placeholder(kString);
  const Variable scores({5., 7.});
  const Output score =
      apply("GatherV2",
            {scores, apply("LookupTableFindV2", {table, word, Tensor::scalar(int64_t{0})}), 0});
  const auto save = [&](const std::string& to) {
    export_saved_model(session, to, {{"score", {{{"word", word}}, {{"score", score}}}}},
                       {.assets = {path}});
  };
  EXPECT_TRUE(fails(Code::kFailedPrecondition, "uninitialized", [&] { save(folder / "model"); }));
  EXPECT_EQ(folder.names().size(), 1) << "nothing is left of a failed export";
  initialize();
  save(folder / "model");
  save(folder / "model");
  EXPECT_TRUE(fails(Code::kAlreadyExists, "not a SavedModel", [&] { save(folder / ""); }));
  try_remove(folder / "words.txt");
  EXPECT_EQ(Model::load(folder / "model")
                .run({{"word", Tensor::scalar("one")}})
                .at("score")
                .item<float>(),
            7);
}

TEST_F(Training, FineTunesAndFreezesASavedModel) {
  const Model model = Model::load("data/models/programs");
  const Signature& choose = model.signature("choose");
  const Output x = choose.inputs.at("x");
  const Output y = choose.outputs.at("output_0");
  const Feeds one = {{x, Tensor::scalar(1.F)}};
  model.session().run(one, {}, {Optimizer::sgd(4).minimize(y)});
  model.save(folder / "tuned");

  const Model tuned = Model::load(folder / "tuned");
  EXPECT_EQ(tuned.signatures().size(), model.signatures().size());
  EXPECT_EQ(
      tuned.run({{"x", one[0].second}}, {}, {.signature = "choose"}).at("output_0").item<float>(),
      16);

  const Graph frozen = freeze(tuned.session(), {tuned.graph().output(y.name())});
  EXPECT_TRUE(all_variables(frozen).empty());
  Session other(frozen);
  EXPECT_EQ(fetch(other, frozen.output(y.name()), {{frozen.output(x.name()), one[0].second}}), 16);
  const auto refuses = [&](const char* text, const char* signature, const char* output) {
    return fails(Code::kFailedPrecondition, text,
                 [&] { freeze(tuned.session(), {tuned.output(output, signature)}); });
  };
  EXPECT_TRUE(refuses("the variable 'Variable_1'", "effects_in_order", "after"));
  EXPECT_TRUE(refuses("the table", "look_up", "ids"));
}

TEST_F(Training, FreezesAGraphUnderItsOwnNames) {
  const Model model = Model::load("data/models/linear.meta");
  const Graph frozen = freeze(model.session(), {model.output("y")});
  EXPECT_EQ(frozen.operation("w").type(), "Const");
  Session other(frozen);
  EXPECT_EQ(
      fetch(other, frozen.output("y"), {{frozen.output("x"), Tensor::of<float>({1, 2}, {3, 4})}}),
      11.5);
}

TEST_F(Training, InitializersHaveTheirDistributions) {
  set_random_seed(graph, 1);
  const auto mean_square = [&](const Initializer& initializer) {
    return fetch(session,
                 apply("Mean", {apply("Square", {initializer({3, 40, 80}, kFloat32)}), {0, 1, 2}}));
  };
  EXPECT_NEAR(mean_square(initializers::glorot_uniform()), 2. / (120 + 240), 3e-4);
  EXPECT_NEAR(mean_square(initializers::he_normal()), 2. / 120, 1e-3);
  EXPECT_NEAR(mean_square(initializers::normal(2, 1)), 5, 0.2);
  EXPECT_NEAR(mean_square(initializers::orthogonal(2)), 4. / 120, 1e-6);
  const Output drawn = initializers::uniform(0, 1)({}, kFloat32);
  Session other(graph);
  EXPECT_EQ(fetch(session, drawn), fetch(other, drawn));
}

}  // namespace
}  // namespace tailrace
