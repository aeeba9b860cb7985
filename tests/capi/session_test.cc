#include <array>

#include "capi/client.h"
#include "support/temporary_folder.h"
#include "tailrace/c_extras.h"
#include "tailrace/saving.h"

namespace client {
namespace {

struct Sessions : Client {
  void load(const std::string& folder) {
    TF_DeleteSession(opened, status);
    graph.reset(TF_NewGraph());
    const char* tag = "serve";
    opened = TF_LoadSessionFromSavedModel(nullptr, nullptr, folder.c_str(), &tag, 1, graph.get(),
                                          nullptr, status);
  }
  Floats call(const char* signature, const char* input, const char* output) {
    const Tensor fed = floats({2});
    TF_Tensor* value = fed.get();
    TF_Tensor* result = nullptr;
    TR_SessionRunSignature(opened, signature, &input, &value, 1, &output, &result, 1, status);
    return take_floats(result);
  }

  tailrace::TemporaryFolder folder;
};

TEST_F(Sessions, ATargetIsLocalOrAnAddress) {
  const Owned<TF_SessionOptions, TF_DeleteSessionOptions> options(TF_NewSessionOptions());
  TF_SetTarget(options.get(), "local");
  TF_Session* local = TF_NewSession(graph.get(), options.get(), status);
  EXPECT_NE(local, nullptr);
  TF_DeleteSession(local, status);

  TF_SetTarget(options.get(), "no port");
  TF_SetConfig(options.get(), "", 0, status);
  EXPECT_EQ(TF_NewSession(graph.get(), options.get(), status), nullptr);
  EXPECT_NE(TF_GetCode(status), TF_OK);
}

TEST_F(Sessions, ATraceNamesTheKernels) {
  const TF_Output x = placeholder("x");
  const TF_Output y = add("Neg", "negated", {x});
  const Tensor fed = floats({1});
  TF_Tensor* value = fed.get();
  TF_Tensor* result = nullptr;
  const TF_Buffer full_trace{"\x08\x03", 2, nullptr};
  const Buffer metadata(TF_NewBuffer());
  TF_SessionRun(session(), &full_trace, &x, &value, 1, &y, &result, 1, nullptr, 0, metadata.get(),
                status);
  EXPECT_EQ(take_floats(result), Floats{-1});
  EXPECT_NE(bytes_of(*metadata).find("negated"), std::string::npos);
}

TEST_F(Sessions, TheOlderKindExtendsItsGraphAndRunsInStages) {
  TF_DeprecatedSession* older = TF_NewDeprecatedSession(nullptr, status);
  for (const std::string text :
       {"node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }",
        "node { name: 'y' op: 'Neg' input: 'x' }"}) {
    TF_ExtendGraph(older, text.data(), text.size(), status);
  }
  const char* input = "x:0";
  const char* output = "y";
  const Tensor fed = floats({5});
  TF_Tensor* value = fed.get();
  TF_Tensor* result = nullptr;
  TF_Run(older, nullptr, &input, &value, 1, &output, &result, 1, nullptr, 0, nullptr, status);
  EXPECT_EQ(take_floats(result), Floats{-5});

  const char* handle = nullptr;
  TF_PRunSetup(older, &input, 1, &output, 1, nullptr, 0, &handle, status);
  TF_PRun(older, handle, &input, &value, 1, nullptr, nullptr, 0, nullptr, 0, status);
  TF_PRun(older, std::string(handle).c_str(), nullptr, nullptr, 0, &output, &result, 1, nullptr, 0,
          status);
  EXPECT_EQ(take_floats(result), Floats{-5});
  TF_DeletePRunHandle(handle);
  TF_DeleteDeprecatedSession(older, status);
}

TEST_F(Sessions, AModelIsSavedListedAndRunBySignature) {
  const TF_Output variable = add("VarHandleOp", "w", {}, [](auto* d) {
    TF_SetAttrType(d, "dtype", TF_FLOAT);
    TF_SetAttrShape(d, "shape", nullptr, 0);
  });
  const TF_Output assign = add("AssignVariableOp", "assign", {variable, constant("seven", {7})});
  const TF_Output read = add("ReadVariableOp", "read", {variable},
                             [](auto* d) { TF_SetAttrType(d, "dtype", TF_FLOAT); });
  const TR_NamedOutput input{"amount", placeholder("x")};
  const TR_NamedOutput output{"price", add("Mul", "y", {input.output, read})};
  TF_SessionRun(session(), nullptr, nullptr, nullptr, 0, nullptr, nullptr, 0, &assign.oper, 1,
                nullptr, status);
  const TR_Signature signature{"quote", &input, 1, &output, 1};
  TR_SessionSave(session(), (folder / "first").c_str(), &signature, 1, status);
  ASSERT_TRUE(ok());

  load(folder / "first");
  TR_SessionSave(opened, (folder / "second").c_str(), nullptr, 0, status);
  load(folder / "second");
  ASSERT_TRUE(ok());
  int count = 0;
  const TR_Signature* listed = TR_SessionSignatures(opened, &count);
  ASSERT_EQ(count, 1);
  EXPECT_STREQ(listed->outputs[0].name, "price");
  EXPECT_EQ(listed->outputs[0].output.oper, named("y").oper);
  EXPECT_EQ(call(nullptr, "amount", "price"), Floats{14});
  call("other", "amount", "price");
  EXPECT_TRUE(failed(TF_NOT_FOUND, "it has 'quote'"));

  const TF_Output gone = named("seven");
  EXPECT_GT(TR_GraphRemoveUnused(graph.get(), &listed->outputs[0].output.oper, 1, status), 2);
  EXPECT_EQ(named("assign").oper, nullptr);
  EXPECT_EQ(call("quote", "amount", "price"), Floats{14});
  run(gone);
  EXPECT_TRUE(failed(TF_FAILED_PRECONDITION, "'seven' was removed"));
}

TEST_F(Sessions, AnInputThatIsLeftOutGetsItsDefault) {
  tailrace::Graph source;
  const tailrace::Output a = source.placeholder(tailrace::DType::kFloat32);
  const tailrace::Output b = source.placeholder(tailrace::DType::kFloat32);
  const tailrace::Signature signature{
      {{"a", a}, {"b", b}}, {{"sum", a + b}}, {{"b", tailrace::Tensor::scalar(40.F)}}};
  export_saved_model(tailrace::Session(source), folder / "model", {{"add", signature}});
  load(folder / "model");
  EXPECT_EQ(call("add", "a", "sum"), Floats{42});
}

TEST_F(Sessions, AContextCallsReplacesAndForgetsFunctions) {
  const Owned<TFE_Context, TFE_DeleteContext> context(TFE_NewContext(nullptr, status));
  const Handle three(TFE_NewTensorHandle(floats({3}).get(), status));
  const TF_Output x = placeholder("x");
  for (const auto& [type, wanted] : {std::pair("Neg", -3.F), std::pair("Square", 9.F)}) {
    const TF_Output y = add(type, type, {x});
    const Function function(TF_GraphToFunction(graph.get(), "f", 0, 1, &y.oper, 1, &x, 1, &y,
                                               nullptr, nullptr, nullptr, status));
    TFE_ContextAddFunction(context.get(), function.get(), status);
    const Owned<TFE_Op, TFE_DeleteOp> op(TFE_NewOp(context.get(), "f", status));
    TFE_OpAddInput(op.get(), three.get(), status);
    std::array<TFE_TensorHandle*, 2> results{};
    int count = 2;
    TFE_Execute(op.get(), results.data(), &count, status);
    ASSERT_EQ(count, 1) << TF_Message(status);
    EXPECT_EQ(take_floats(TFE_TensorHandleResolve(Handle(results[0]).get(), status)),
              Floats{wanted});
    TFE_ContextRemoveFunction(context.get(), "f", status);
    EXPECT_EQ(TFE_ContextHasFunction(context.get(), "f"), 0);
  }
}

TEST_F(Sessions, AnEagerOpsInputsDecideItsTypesAndLengths) {
  const Owned<TFE_Context, TFE_DeleteContext> context(TFE_NewContext(nullptr, status));
  const Handle one(TFE_NewTensorHandle(floats({1}).get(), status));
  std::array list = {one.get(), one.get(), one.get()};
  const Owned<TFE_Op, TFE_DeleteOp> op(TFE_NewOp(context.get(), "IdentityN", status));
  TFE_OpAddInputList(op.get(), list.data(), 3, status);
  const TF_DataType overruled = TF_INT32;
  TFE_OpSetAttrTypeList(op.get(), "T", &overruled, 1);
  EXPECT_EQ(TFE_OpGetOutputLength(op.get(), "output", status), 3);
  int count = 2;
  TFE_Execute(op.get(), list.data(), &count, status);
  EXPECT_TRUE(failed(TF_INVALID_ARGUMENT, "gives 3 results, but there is room for 2"));
}

}  // namespace
}  // namespace client
