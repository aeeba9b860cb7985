// TR_SetLimit and TR_SetAllowFiles. tests/host/limits_test.cc has what each limit bounds.

#include <array>

#include "capi/client.h"
#include "support/temporary_folder.h"
#include "tailrace/c_extras.h"
#include "tailrace/saving.h"

namespace client {
namespace {

// The model has an op that takes 4 MB, one that reads a file, and one that does neither.
struct Restricted : Client {
  Restricted() {
    using namespace tailrace;
    tailrace::Graph model;
    const GraphScope scope(model);
    const Output x = model.placeholder(DType::kFloat32, Shape::unknown(), "x");
    build("Sum", {build("Fill", {{1024, 1024}, x}).output(), {0, 1}}, {}, "greedy");
    build("StringToNumber", {build("ReadFile", {folder / "number"}).output()}, {}, "nosy");
    const Output modest = build("Neg", {x}, {}, "modest").output();
    write_file(folder / "number", "7");
    export_saved_model(Session(model), folder / "model", {{"f", {{{"x", x}}, {{"y", modest}}}}});
  }

  void load() {
    TF_DeleteSession(opened, status);
    graph.reset(TF_NewGraph());
    const char* tag = "serve";
    opened = TF_LoadSessionFromSavedModel(options.get(), nullptr, (folder / "model").c_str(), &tag,
                                          1, graph.get(), nullptr, status);
    ASSERT_TRUE(ok());
  }
  void reopen() {
    TF_DeleteSession(opened, status);
    opened = TF_NewSession(graph.get(), options.get(), status);
  }
  Floats fetch(const char* name) { return run(named(name), {{named("x"), {1}}}); }
  void expect_refusal(const char* name, TF_Code code, const std::string& text) {
    EXPECT_EQ(fetch(name), Floats{});
    EXPECT_TRUE(failed(code, text));
    EXPECT_EQ(fetch("modest"), Floats{-1});
  }

  tailrace::TemporaryFolder folder;
  Owned<TF_SessionOptions, TF_DeleteSessionOptions> options{TF_NewSessionOptions()};
};

TEST_F(Restricted, ALimitHoldsInLoadedAndNewSessionsUntilItIsLifted) {
  TR_SetLimit(options.get(), "memory_bytes", 1'000'000, status);
  ASSERT_TRUE(ok());
  load();
  expect_refusal("greedy", TF_RESOURCE_EXHAUSTED, "the limit memory_bytes is 1000000");
  reopen();
  expect_refusal("greedy", TF_RESOURCE_EXHAUSTED, "the limit memory_bytes is 1000000");
  TR_SetLimit(options.get(), "memory_bytes", 0, status);
  reopen();
  EXPECT_EQ(fetch("greedy"), Floats{1024 * 1024});
}

TEST_F(Restricted, FilesAreClosedToLoadedAndNewSessionsUntilTheyAreAllowed) {
  TR_SetAllowFiles(options.get(), 0);
  load();
  expect_refusal("nosy", TF_PERMISSION_DENIED, "allows no files");
  reopen();
  expect_refusal("nosy", TF_PERMISSION_DENIED, "allows no files");
  TR_SetAllowFiles(options.get(), 1);
  reopen();
  EXPECT_EQ(fetch("nosy"), Floats{7});
}

TEST_F(Restricted, ALaterConfigLiftsNothing) {
  TR_SetAllowFiles(options.get(), 0);
  TR_SetLimit(options.get(), "rank", 1, status);
  TF_SetConfig(options.get(), "\x10\x01", 2, status);
  load();
  expect_refusal("nosy", TF_PERMISSION_DENIED, "allows no files");
  expect_refusal("greedy", TF_INVALID_ARGUMENT, "the limit rank is 1");
}

TEST_F(Restricted, ABadLimitIsRefusedAndChangesNothing) {
  TR_SetLimit(options.get(), "memory_bytes", 1'000'000, status);
  TR_SetLimit(options.get(), "memory_bytes", -1, status);
  EXPECT_TRUE(failed(TF_INVALID_ARGUMENT, "cannot be -1"));
  TR_SetLimit(options.get(), "call_depth", int64_t{1} << 32U, status);
  EXPECT_TRUE(failed(TF_INVALID_ARGUMENT, "at most 1000"));
  for (const char* name : std::array<const char*, 2>{"ram", nullptr}) {
    TR_SetLimit(options.get(), name, 1, status);
    EXPECT_TRUE(failed(TF_INVALID_ARGUMENT, "there are memory_bytes"));
  }
  load();
  expect_refusal("greedy", TF_RESOURCE_EXHAUSTED, "memory_bytes");
}

}  // namespace
}  // namespace client
