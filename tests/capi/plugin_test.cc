#include <thread>

#include "capi/client.h"
#include "tensorflow/c/kernels.h"
#include "tensorflow/c/ops.h"

namespace client {
namespace {

using Library = Owned<TF_Library, TF_DeleteLibraryHandle>;

struct Plugins : Client {
  void define(const char* name, const std::vector<const char*>& attrs, const char* input,
              bool is_stateful = false) {
    TF_OpDefinitionBuilder* builder = TF_NewOpDefinitionBuilder(name);
    for (const char* attr : attrs) TF_OpDefinitionBuilderAddAttr(builder, attr);
    TF_OpDefinitionBuilderAddInput(builder, input);
    TF_OpDefinitionBuilderAddOutput(builder, "y: float");
    TF_OpDefinitionBuilderSetIsStateful(builder, is_stateful);
    TF_RegisterOpDefinition(builder, status);
  }
};

void give(TF_OpKernelContext* context, float value) {
  const Owned<TF_Status, TF_DeleteStatus> status(TF_NewStatus());
  TF_SetOutput(context, 0, floats({value}).get(), status.get());
}

TEST_F(Plugins, TheExampleLoadsAndRuns) {
  for (int time = 0; time < 2; ++time) {
    const Library library(TF_LoadLibrary(SCALE_PLUGIN, status));
    ASSERT_TRUE(ok());
    EXPECT_NE(bytes_of(TF_GetOpList(library.get())).find("Scale"), std::string::npos);
  }
  const TF_Output doubled = add("Scale", "doubled", {constant("x", {1, 2})});
  EXPECT_EQ(TF_GraphGetTensorNumDims(graph.get(), doubled, status), 1);
  EXPECT_EQ(
      run(add("Scale", "scaled", {doubled}, [](auto* d) { TF_SetAttrFloat(d, "factor", 5); })),
      (Floats{10, 20}));
}

TEST_F(Plugins, WhatCannotBeLoadedSaysWhy) {
  EXPECT_EQ(TF_LoadLibrary(CPP_PLUGIN, status), nullptr);
  EXPECT_TRUE(failed(TF_UNIMPLEMENTED, "needs TensorFlow's C++ library"));
  TF_LoadLibrary("./absent.so", status);
  EXPECT_TRUE(failed(TF_NOT_FOUND, "absent.so"));
}

TEST_F(Plugins, SpecsBecomeTheSignature) {
  define("Specified",
         {"N: int >= 2", "T: {realnumbertype, bool} = DT_HALF", "mode: {'a', \"b c\"} = 'b c'",
          "axes: list(int) = [1, 2]", "types: list({float, int32}) >= 0 = []",
          "s: shape = { dim { size: 3 } }"},
         "xs: N * T");
  ASSERT_TRUE(ok());
  const auto build = [&](const char* name, const std::vector<TF_Output>& xs) {
    return add("Specified", name, {},
               [&](auto* d) { TF_AddInputList(d, xs.data(), static_cast<int>(xs.size())); });
  };
  const TF_Output x = constant("x", {1});
  build("short", {x});
  EXPECT_TRUE(failed(TF_INVALID_ARGUMENT, "'N' must be at least 2"));
  const TF_Output node = build("node", {x, x});
  EXPECT_EQ(TF_OperationGetAttrMetadata(node.oper, "mode", status).total_size, 3);
  EXPECT_EQ(TF_OperationGetAttrMetadata(node.oper, "axes", status).list_size, 2);
  EXPECT_EQ(TF_OperationGetAttrMetadata(node.oper, "types", status).type, TF_ATTR_TYPE);
  run(node);
  EXPECT_TRUE(failed(TF_NOT_FOUND, "no CPU kernel is registered for Specified"));

  define("Misspelt", {"T: {flaot}"}, "x: T");
  EXPECT_TRUE(failed(TF_INVALID_ARGUMENT, "\"T: {flaot}\" of the op Misspelt"));
  define("Neg", {}, "x: float");
  EXPECT_TRUE(failed(TF_ALREADY_EXISTS, "Neg"));
}

TEST_F(Plugins, StateLastsForASessionAndKernelsAreChosenByType) {
  const auto create = [](TF_OpKernelConstruction*) -> void* { return new float(0); };
  const auto destroy = [](void* count) { delete static_cast<float*>(count); };
  const auto count = [](void* state, TF_OpKernelContext* context,
                        TF_AsyncOpKernelDoneCallback* done) {
    std::thread([=] {
      give(context, ++*static_cast<float*>(state));
      TF_RunAsyncOpKernelDoneCallback(done);
    }).detach();
  };
  TF_KernelBuilder* other = TF_NewKernelBuilder(
      "Count", "CPU", nullptr, [](void*, TF_OpKernelContext* c) { give(c, -1); }, nullptr);
  TF_KernelBuilder_TypeConstraint(other, "T", TF_INT32, status);
  TF_RegisterKernelBuilder("other", other, status);
  TF_RegisterKernelBuilder(
      "count", TF_NewAsyncKernelBuilder("Count", "CPU", create, count, destroy), status);
  define("Count", {"T: type"}, "x: T", true);

  const TF_Output x = placeholder("x");
  const TF_Output counted = add("Count", "counted", {x});
  EXPECT_EQ(run(counted, {{x, {0}}}), Floats{1});
  EXPECT_EQ(run(counted, {{x, {0, 0}}}), Floats{2});
  TF_DeleteSession(std::exchange(opened, nullptr), status);
  EXPECT_EQ(run(counted, {{x, {0}}}), Floats{1});
}

TEST_F(Plugins, AKernelThatGivesNothingFailsTheRun) {
  define("Idle", {}, "x: float");
  TF_RegisterKernelBuilder("idle",
                           TF_NewKernelBuilder(
                               "Idle", "CPU", nullptr, [](void*, TF_OpKernelContext*) {}, nullptr),
                           status);
  run(add("Idle", "idle", {constant("x", {1})}));
  EXPECT_TRUE(failed(TF_INTERNAL, "did not give output 0"));
}

}  // namespace
}  // namespace client
