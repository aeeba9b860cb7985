#include "cli/command.h"

namespace tailrace {
namespace {

// One op that cannot run is in a function, one after the call, and one off to the side.
constexpr auto kMissingOps = R"(
  node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
  node { name: "call" op: "f" input: "x" }
  node { name: "a\"b" op: "Outer" input: "call" }
  node { name: "aside" op: "Unused" }
  library { function {
    signature { name: "f" input_arg { name: "a" type: DT_FLOAT } output_arg { name: "b" type: DT_FLOAT } }
    node_def { name: "in" op: "PyFunc" input: "a"
               attr { key: "token" value { s: "t" } }
               attr { key: "Tin" value { list { type: DT_FLOAT } } }
               attr { key: "Tout" value { list { type: DT_FLOAT } } } }
    ret { key: "b" value: "in:output:0" } } })";

TEST_F(Cli, InspectsAModel) {
  EXPECT_TRUE(has(output_of("inspect $DEMO/fashion.pb"),
                  {"input   image          float32[?,28,28,1]",
                   "output  probabilities  float32[?,10]", "2 Conv2D", "It can run."}));
  const std::string linear = "inspect data/models/linear.meta --json";
  EXPECT_TRUE(has(output_of(linear),
                  {R"("flops": 4,)", R"({"name": "w", "dtype": "float32", "shape": [2, 1]})"}));
  EXPECT_TRUE(has(output_of(linear + " --shape x=10,2"), {R"("flops": 40,)"}));
}

TEST_F(Cli, ListsAllMissingOpsAtOnce) {
  write_file(folder / "model.pbtxt", kMissingOps);
  const std::string text = output_of("inspect $T/model.pbtxt");
  const std::string signature = text.substr(0, text.find("\nops:"));
  EXPECT_TRUE(has(signature, {"It cannot run", "PyFunc in 'call/in'", "Outer in 'a\"b'"}));
  EXPECT_FALSE(has(signature, {"Unused"}));
  EXPECT_TRUE(
      has(output_of("inspect $T/model.pbtxt --json"), {R"("can_run": false)", R"(["a\"b"])"}));
  const Outcome run = tailrace("run $T/model.pbtxt --feed x=1");
  EXPECT_TRUE(has(run.err, {"PyFunc", "Outer"}));
  EXPECT_EQ(run.exit_code, 5);
}

TEST_F(Cli, InspectsACheckpointByAnyOfItsNames) {
  const std::string v2 = output_of("inspect data/models/linear");
  EXPECT_TRUE(has(v2, {"V2 checkpoint", "w  float32[2,1]", "graph: data/models/linear.meta"}));
  for (const char* end : {".index", ".data-00000-of-00001"}) {
    EXPECT_EQ(output_of(std::string("inspect data/models/linear") + end), v2);
  }
  const std::string v1 = output_of("inspect data/formats/v1");
  EXPECT_TRUE(has(v1, {"V1 checkpoint"}));
  EXPECT_EQ(output_of("inspect data/formats/v1-00001-of-00002"), v1);
  EXPECT_EQ(output_of("inspect data/models --tensor w"), "w: float32[2,1]\n[[1],\n [2]]\n");
  EXPECT_EQ(output_of("inspect data/models/programs --tensor Variable --json"),
            "{\"Variable\": 10.0}\n");
  expect_failure("inspect data/models/optimizers", "several checkpoints", 4);
  expect_failure("inspect data/models/linear --tensor v", "no tensor 'v'", 3);
  expect_failure("run data/formats/v1", "holds no graph", 4);
}

TEST_F(Cli, FreezesUnderTheSignaturesNames) {
  for (const std::string signature : {"choose", "collatz_steps", "squares"}) {
    const std::string model = "data/models/programs --signature " + signature;
    EXPECT_TRUE(has(output_of("freeze " + model + " -o $T/frozen.pbtxt"),
                    {"input   x", "output  output_0"}));
    EXPECT_FALSE(has(read_file(folder / "frozen.pbtxt"), {"op: \"_"}));
    for (const char* feed : {" --feed x=0", " --feed x=1", " --feed x=7"}) {
      EXPECT_EQ(output_of(std::string("run $T/frozen.pbtxt") + feed),
                output_of("run " + model + feed));
    }
  }
  expect_failure("freeze data/models/programs --signature look_up -o $T/no.pb",
                 "the table 'hash_table", 1);
  expect_failure("freeze data/models/programs --signature effects_in_order -o $T/no.pb",
                 "the variable 'Variable", 1);
  EXPECT_FALSE(is_file(folder / "no.pb"));

  output_of("freeze data/models/linear --input matmul --fetch y -o $T/end.pb");
  EXPECT_EQ(output_of("run $T/end.pb --feed 'matmul=[[2]]' --json"), "{\"y\": [[2.5]]}\n");
}

TEST_F(Cli, NeverOverwritesItsInput) {
  namespace fs = std::filesystem;
  fs::copy("data/models", folder / "m", fs::copy_options::recursive);
  fs::create_symlink(folder / "m/programs/saved_model.pb", folder / "soft.pb");
  fs::create_hard_link(folder / "m/programs/saved_model.pb", folder / "hard.pb");
  for (const std::string output : {"soft.pb", "hard.pb", "m/new/../programs/saved_model.pb",
                                   "m/programs/variables/variables.index"}) {
    expect_failure("freeze $T/m/programs --signature choose -o $T/" + output, "would overwrite", 4);
  }
  expect_failure("freeze $T/m/linear.meta -o $T/m/linear.data-00000-of-00001", "would overwrite",
                 4);
  EXPECT_EQ(read_file(folder / "m/programs/saved_model.pb"),
            read_file("data/models/programs/saved_model.pb"));
}

TEST_F(Cli, DrawsWorkAndNotPlumbing) {
  const std::string dot = output_of("draw data/models/programs --signature collatz_steps");
  EXPECT_TRUE(has(dot, {"(loop)", "style=dashed", "style=dotted", "hexagon", "FloorMod"}));
  for (const char* hidden : {"PartitionedCall", "Switch", "Enter", "Const", "Identity"}) {
    EXPECT_FALSE(has(dot, {hidden})) << dot;
  }
  EXPECT_TRUE(has(output_of("draw $DEMO/fashion.pb --time --shape image=3,28,28,1"),
                  {"3×28×28×1", "3×10", " ms, "}));
  expect_failure("draw $DEMO/fashion.pb -o $T/a.jpg", ".svg, .png or .dot", 2);
  const Outcome bare = tailrace("draw $DEMO/fashion.pb -o $T/a.svg", "PATH=$T");
  EXPECT_TRUE(has(bare.err, {"Graphviz"}));
  EXPECT_EQ(bare.exit_code, 3);
}

TEST_F(Cli, DrawsNamesAsText) {
  if (std::system("dot -V 2>/dev/null") != 0) GTEST_SKIP() << "needs Graphviz";
  write_file(folder / "model.pbtxt", R"(
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
    node { name: "<b>&amp;\"\\N\033\377" op: "Neg" input: "x" })");
  output_of("draw $T/model.pbtxt -o $T/model.svg");
  EXPECT_TRUE(
      has(read_file(folder / "model.svg"), {R"(>&lt;b&gt;&amp;amp;&quot;\N\x1b\xff</text>)"}));
}

}  // namespace
}  // namespace tailrace
