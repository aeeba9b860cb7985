// Bad and greedy graphs get a status, and the Session goes on working.

#include <gtest/gtest.h>

#include <filesystem>

#include "base/allowance.h"
#include "support/errors.h"
#include "support/temporary_folder.h"
#include "tailrace/control_flow.h"
#include "tailrace/saving.h"
#include "tensor/tensors.h"

namespace tailrace {
namespace {

namespace fs = std::filesystem;

constexpr int kMegabyte = 1 << 20;

struct Guarded : testing::Test {
  // Behind a default, so that only a run sees the value.
  static Output hidden(const Input& value) {
    return build("PlaceholderWithDefault", {value}, {{"shape", Shape::unknown()}}).output();
  }
  static Output megabytes(int count) {
    return build("Fill", {hidden({count, kMegabyte / 4}), 1.0}).output();
  }
  void run(const Operation& operation) { session.run({}, {}, {operation}); }
  testing::AssertionResult refuses(Code code, std::string_view text, const Operation& operation) {
    auto result = fails(code, text, [&] { run(operation); });
    EXPECT_EQ(session.run({}, {hidden(2) + 3})[0].item<int32_t>(), 5);
    return result;
  }
  void limit(const Limits& limits) { session = Session(graph, {.limits = limits}); }

  Graph graph;
  GraphScope scope{graph};
  Session session{graph};
};

TEST_F(Guarded, BadValuesGiveAStatus) {
  constexpr int kHuge = std::numeric_limits<int32_t>::max();
  constexpr Code kBad = Code::kInvalidArgument;
  EXPECT_TRUE(
      refuses(kBad, "too many", build("Fill", {hidden({kHuge, kHuge, kHuge, kHuge, kHuge}), 1})));
  EXPECT_TRUE(
      refuses(Code::kResourceExhausted, "machine", build("Fill", {hidden({kHuge, kMegabyte}), 1})));
  EXPECT_TRUE(refuses(kBad, "rank", build("MatMul", {hidden(1.0), hidden(1.0)})));
  EXPECT_TRUE(refuses(kBad, "9", build("GatherV2", {{1, 2}, hidden(9), 0})));
  EXPECT_TRUE(refuses(kBad, "zero", build("FloorDiv", {1, hidden(0)})));
}

// f0 calls f1, and so on. The last calls `callee`, or nothing.
std::string chain_of_calls(int length, const std::string& callee = "") {
  const auto call = [](const std::string& function) {
    return fmt::format(R"(op: "PartitionedCall" input: "x"
      attr {{ key: "f" value {{ func {{ name: "{}" }} }} }}
      attr {{ key: "Tin" value {{ list {{ type: DT_INT32 }} }} }}
      attr {{ key: "Tout" value {{ list {{ type: DT_INT32 }} }} }})",
                       function);
  };
  std::string text = fmt::format(R"(node {{ name: "call" {} }} library {{)", call("f0"));
  for (int i = 0; i < length; ++i) {
    const std::string next = i + 1 < length ? fmt::format("f{}", i + 1) : callee;
    text += fmt::format(R"(function {{ signature {{ name: "f{}"
      input_arg {{ name: "x" type: DT_INT32 }} output_arg {{ name: "y" type: DT_INT32 }} }}
      node_def {{ name: "n" {} }} ret {{ key: "y" value: "n:output:0" }} }})",
                        i, next.empty() ? R"(op: "Identity" input: "x")" : call(next));
  }
  return text + R"(} node { name: "x" op: "Const" attr { key: "dtype" value { type: DT_INT32 } }
    attr { key: "value" value { tensor { dtype: DT_INT32 int_val: 4 } } } })";
}

TEST_F(Guarded, RecursionGivesAStatus) {
  graph.import_graph_def(chain_of_calls(2, "f0"));
  EXPECT_TRUE(refuses(Code::kUnimplemented, "recursion", graph.operation("call")));
}

TEST_F(Guarded, CallsNestAsDeepAsTheLimit) {
  graph.import_graph_def(chain_of_calls(300));
  EXPECT_TRUE(refuses(Code::kUnimplemented, "call_depth", graph.operation("call")));
  limit({.call_depth = 300});
  EXPECT_EQ(session.run({}, {graph.output("call")})[0].item<int32_t>(), 4);
}

TEST_F(Guarded, ALongChainOfCallsSparesTheStack) {
  graph.import_graph_def(chain_of_calls(3000));
  limit({.call_depth = 1000});
  EXPECT_TRUE(refuses(Code::kUnimplemented, "call_depth", graph.operation("call")));
}

TEST_F(Guarded, DeeplyNestedMessagesAreRefused) {
  std::string text = "node { ";
  for (int i = 0; i < 100'000; ++i) text += "attr { value { func { ";
  EXPECT_TRUE(fails(Code::kInvalidArgument, "too deep", [&] { graph.import_graph_def(text); }));
}

struct Link : Object {
  std::string describe() const override { return "a link"; }
  Tensor next;
};

TEST(Handles, ALongChainIsFreedWithoutRecursion) {
  Tensor chain = handle_tensor(kVariant, std::make_shared<Link>());
  const std::weak_ptr<Object> last = chain.item<Handle>();
  for (int i = 0; i < 200'000; ++i) {
    auto link = std::make_shared<Link>();
    link->next = std::move(chain);
    chain = handle_tensor(kVariant, std::move(link));
  }
  chain = {};
  EXPECT_TRUE(last.expired());
}

TEST_F(Guarded, RankAndImageSizeHaveLimits) {
  const Operation negate = build("Neg", {hidden(Tensor(kFloat32, {1, 1, 1}))});
  const Operation decode = build("DecodePng", {hidden(read_file("data/formats/rgb.png"))});
  run(group({negate, decode}));
  limit({.image_values = 10, .rank = 2});
  EXPECT_TRUE(refuses(Code::kInvalidArgument, "the limit rank is 2", negate));
  EXPECT_TRUE(refuses(Code::kInvalidArgument, "the limit image_values is 10", decode));
  EXPECT_TRUE(fails(Code::kInvalidArgument, "at most 254", [&] { limit({.rank = 255}); }));
  Limits limits;
  EXPECT_TRUE(fails(Code::kInvalidArgument, "memory_bytes", [&] { set_limit(limits, "ram", 1); }));
}

TEST_F(Guarded, MemoryIsCountedWhileItIsInUse) {
  constexpr Code kFull = Code::kResourceExhausted;
  limit({.memory_bytes = int64_t{10} * kMegabyte});
  EXPECT_TRUE(refuses(kFull, "the limit memory_bytes is 10485760", megabytes(11).operation));
  // The idle buffers of earlier plans make way.
  for (int size = 4; size < 10; ++size) run(megabytes(size).operation);
  const Output six = megabytes(6);
  std::vector<Tensor> held = session.run({}, {six});
  EXPECT_TRUE(refuses(kFull, "memory_bytes", six.operation));
  held.clear();
  held = session.run({}, {six});
  session = Session(graph);
  EXPECT_EQ(held[0].data<float>()[0], 1);
}

TEST(WorkingMemory, MeetsTheLimitInTheEngineAlone) {
  const Tensor bytes(kInt8, {kMegabyte});
  const Allowance allowance({.memory_bytes = kMegabyte}, true);
  const Allowance::Scope allowed(allowance);
  EXPECT_TRUE(fails(Code::kResourceExhausted, "memory_bytes", [&] { to_ints(bytes); }));
  EXPECT_EQ(std::vector<char>(size_t{2} * kMegabyte).back(), 0);
}

TEST_F(Guarded, StateAndTextCountAsMemory) {
  limit({.memory_bytes = int64_t{10} * kMegabyte});
  const Output queue =
      build("FIFOQueueV2", {}, {{"component_types", std::vector{kFloat32}}}).output();
  const Operation enqueue = build("QueueEnqueueV2", {queue, std::vector{megabytes(4)}});
  run(enqueue);
  EXPECT_TRUE(fails(Code::kResourceExhausted, "memory_bytes", [&] {
    for (int i = 0; i < 2; ++i) run(enqueue);
  }));

  const Outputs doubled =
      while_loop([](const Outputs&) { return to_output(true); },
                 [](const Outputs& text) { return Outputs{text[0] + text[0]}; }, {"ab"});
  EXPECT_TRUE(refuses(Code::kResourceExhausted, "memory_bytes", doubled[0].operation));
}

TEST_F(Guarded, NoOpTouchesFilesUnlessAllowed) {
  const TemporaryFolder folder;
  const std::string text = folder / "text";
  write_file(text, "a\n");
  const Attrs strings{{"output_types", std::vector{kString}}, {"output_shapes", Shapes(1)}};
  const Tensor names = Tensor::of<String>({1}, {"v"});
  const Tensor slices(kString, {1});
  const Output table =
      build("HashTableV2", {}, {{"key_dtype", kString}, {"value_dtype", kInt64}}).output();
  const Output lines = build("TextLineDataset", {text, "", 0}).output();
  const std::vector<Operation> touching{
      build("ReadFile", {text}),
      build("WriteFile", {folder / "new", "a"}),
      build("MatchingFiles", {folder / "*"}),
      build("SaveV2", {folder / "saved", names, slices, std::vector{to_output(1)}}),
      build("RestoreV2", {folder / "saved", names, slices}, {{"dtypes", std::vector{kInt32}}}),
      build("MergeV2Checkpoints",
            {Tensor::of<String>({1}, {String(folder / "saved")}), folder / "merged"}),
      build("InitializeTableFromTextFileV2", {table, text},
            {{"key_index", -2}, {"value_index", -1}}),
      build("DatasetToSingleElement", {lines}, strings)};

  session = Session(graph, {.allow_files = false});
  for (const Operation& operation : touching) {
    EXPECT_TRUE(refuses(Code::kPermissionDenied, "allows no files", operation)) << operation.type();
  }
  EXPECT_EQ(folder.names(), std::vector<std::string>{"text"});
  session = Session(graph);
  for (const Operation& operation : touching) run(operation);
}

struct Stranger : Guarded {
  Stranger() { write_file(folder / "secret", "a\n"); }
  void export_with(const ExportOptions& options) {
    export_saved_model(session, model, {{"one", {{}, {{"y", to_output(1)}}}}}, options);
  }
  Model load(bool allow_files = true) const {
    return Model::load(model, {.session = {.allow_files = allow_files}});
  }

  TemporaryFolder folder;
  std::string model = folder / "model";
};

TEST_F(Stranger, AModelReadsItsOwnFilesAndIsSavedThoughFilesAreNotAllowed) {
  const LoadOptions closed{.session = {.allow_files = false}};
  Model::load("data/models/programs", closed).save(model);
  const Tensor words = Tensor::of<String>({1}, {"two"});
  EXPECT_EQ(load(false).run({{"words", words}}, {}, {"look_up"}).at("ids").item<int64_t>(), 2);
  Model::load("data/models/linear.meta", closed).save(model);
}

TEST_F(Stranger, LoadingWritesNothing) {
  export_with({.init_op = build("WriteFile", {model + "/planted", "a"})});
  EXPECT_TRUE(fails(Code::kPermissionDenied, "while it loads", [&] { load(); }));
  EXPECT_FALSE(fs::exists(model + "/planted"));
}

TEST_F(Stranger, WithoutFilesLoadingReadsNothingOutsideTheModel) {
  for (const std::string path : {"/../secret", "/link", "/missing/../link", "-twin/file"}) {
    export_with({.init_op = build("ReadFile", {model + path})});
    fs::create_symlink("../secret", model + "/link");
    EXPECT_TRUE(fails(Code::kPermissionDenied, "allows no files", [&] { load(false); })) << path;
  }
}

TEST_F(Stranger, AnAssetCannotLeaveTheFolderThroughALink) {
  export_with({.assets = {to_output(folder / "secret")}});
  const Model loaded = load();
  fs::remove(model + "/assets/secret");
  fs::create_symlink("../../secret", model + "/assets/secret");
  EXPECT_TRUE(fails(Code::kInvalidArgument, "outside the model's folder", [&] { load(); }));
  EXPECT_TRUE(fails(Code::kInvalidArgument, "outside", [&] { loaded.save(folder / "copy"); }));
  fs::remove_all(model + "/assets");
  fs::create_directory_symlink("..", model + "/assets");
  EXPECT_TRUE(fails(Code::kInvalidArgument, "outside the model's folder", [&] { load(); }));
}

TEST_F(Stranger, AModelMayBeAllLinksIntoADownloadCache) {
  const fs::path source = "data/models/programs";
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(source)) {
    if (!file.is_regular_file()) continue;
    const fs::path blob = folder / "blobs" / file.path().filename();
    const fs::path link = model / file.path().lexically_relative(source);
    write_file(blob, read_file(file.path()));
    fs::create_directories(link.parent_path());
    fs::create_symlink(blob, link);
  }
  EXPECT_TRUE(load(false).signatures().contains("look_up"));
}

TEST_F(Stranger, AHugeConstantInASmallFileMeetsTheLimit) {
  write_file(folder / "graph.pbtxt", R"(node { name: "c" op: "Const"
    attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "value" value { tensor {
      dtype: DT_FLOAT tensor_shape { dim { size: 1000000000 } } float_val: 1 } } } })");
  EXPECT_TRUE(fails(Code::kResourceExhausted, "memory_bytes", [&] {
    Model::load(folder / "graph.pbtxt", {.session = {.limits = {.memory_bytes = kMegabyte}}})
        .run({}, {"c"});
  }));
}

}  // namespace
}  // namespace tailrace
