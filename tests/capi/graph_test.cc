#include <array>

#include "capi/client.h"

namespace client {
namespace {

struct Graphs : Client {
  void import(const std::string& text) {
    const TF_Buffer buffer{text.data(), text.size(), nullptr};
    results.reset(TF_GraphImportGraphDefWithResults(graph.get(), &buffer, options.get(), status));
  }
  std::string exported() {
    const Buffer buffer(TF_NewBuffer());
    TF_GraphToGraphDef(graph.get(), buffer.get(), status);
    return bytes_of(*buffer);
  }
  // Doubles `start` until it is 100 or more.
  TF_Output doubling_loop(TF_Output start) {
    TF_WhileParams loop = TF_NewWhile(graph.get(), &start, 1, status);
    loop.cond_output = add_to(loop.cond_graph, "Less", "less",
                              {loop.cond_inputs[0], constant("limit", {100}, loop.cond_graph)});
    loop.body_outputs[0] =
        add_to(loop.body_graph, "Add", "twice", {loop.body_inputs[0], loop.body_inputs[0]});
    loop.name = "loop";
    TF_Output end{};
    TF_FinishWhile(&loop, status, &end);
    return end;
  }

  Owned<TF_ImportGraphDefOptions, TF_DeleteImportGraphDefOptions> options{
      TF_NewImportGraphDefOptions()};
  Owned<TF_ImportGraphDefResults, TF_DeleteImportGraphDefResults> results;
};

constexpr auto kNegation = R"(
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
    node { name: "first" op: "NoOp" }
    node { name: "y" op: "Neg" input: "x" input: "^first" })";

TEST_F(Graphs, AFailedOperationLeavesItsNameFree) {
  const TF_Output x = placeholder("x");
  add("Add", "sum", {x});
  EXPECT_TRUE(failed(TF_INVALID_ARGUMENT, "it takes 2 inputs"));
  add("Add", "sum", {x, {x.oper, 3}});
  EXPECT_TRUE(failed(TF_OUT_OF_RANGE, "no output 3"));
  const Graph other(TF_NewGraph());
  add("Add", "sum", {x, placeholder("x", TF_FLOAT, other.get())});
  EXPECT_TRUE(failed(TF_INVALID_ARGUMENT, "belongs to another graph"));
  add("Add", "sum", {x, x});
  EXPECT_TRUE(ok());
}

TEST_F(Graphs, WhatOnlyAKernelRefusesFailsOnlyARun) {
  const TF_Output hashed =
      add("StringToHashBucketStrong", "hashed", {placeholder("s", TF_STRING)}, [](auto* d) {
        TF_SetAttrInt(d, "num_buckets", 2);
        TF_SetAttrIntList(d, "key", nullptr, 0);
      });
  EXPECT_TRUE(ok());
  run(hashed);
  EXPECT_TRUE(failed(TF_INVALID_ARGUMENT, "key must have 2 elements"));
}

TEST_F(Graphs, ListsOfAttributesReadBack) {
  const std::array<int64_t, 2> matrix = {2, -1};
  const TF_Output node = add("NoOp", "node", {}, [&](auto* d) {
    const std::array<const int64_t*, 2> dims = {nullptr, matrix.data()};
    TF_SetAttrShapeList(d, "_shapes", dims.data(), std::array{-1, 2}.data(), 2);
    TF_SetAttrStringList(d, "_texts", std::array<const void*, 2>{"a\0b", ""}.data(),
                         std::array<size_t, 2>{3, 0}.data(), 2);
  });
  const TF_AttrMetadata metadata = TF_OperationGetAttrMetadata(node.oper, "_shapes", status);
  EXPECT_EQ(std::tuple(metadata.type, metadata.list_size, metadata.total_size),
            std::tuple(TF_ATTR_SHAPE, 2, 2));
  std::array<int64_t*, 2> dims{};
  std::array<int, 2> ranks{};
  std::array<int64_t, 2> storage{};
  TF_OperationGetAttrShapeList(node.oper, "_shapes", dims.data(), ranks.data(), 2, storage.data(),
                               2, status);
  EXPECT_EQ(ranks, (std::array{-1, 2}));
  EXPECT_EQ(storage, matrix);

  std::array<void*, 2> texts{};
  std::array<size_t, 2> lengths{};
  std::string bytes(3, 'x');
  TF_OperationGetAttrStringList(node.oper, "_texts", texts.data(), lengths.data(), 2, bytes.data(),
                                2, status);
  EXPECT_TRUE(failed(TF_INVALID_ARGUMENT, "2 bytes are too few"));
  TF_OperationGetAttrStringList(node.oper, "_texts", texts.data(), lengths.data(), 2, bytes.data(),
                                3, status);
  EXPECT_EQ(bytes, std::string("a\0b", 3));
  TF_OperationGetAttrInt(node.oper, "_texts", storage.data(), status);
  EXPECT_EQ(TF_GetCode(status), TF_INVALID_ARGUMENT);
}

TEST_F(Graphs, ImportsRenameMapAndReport) {
  import(kNegation);
  import(kNegation);
  EXPECT_TRUE(failed(TF_INVALID_ARGUMENT, "already has an operation"));

  const TF_Output earlier = add("NoOp", "earlier", {});
  TF_ImportGraphDefOptionsSetUniquifyNames(options.get(), 1);
  TF_ImportGraphDefOptionsAddInputMapping(options.get(), "x", 0, named("y"));
  TF_ImportGraphDefOptionsAddInputMapping(options.get(), "absent", 1, named("y"));
  TF_ImportGraphDefOptionsRemapControlDependency(options.get(), "first", earlier.oper);
  TF_ImportGraphDefOptionsAddControlDependency(options.get(), named("first").oper);
  TF_ImportGraphDefOptionsAddReturnOutput(options.get(), "y", 0);
  import(kNegation);
  ASSERT_TRUE(ok());
  int count = 0;
  TF_Output* outputs = nullptr;
  TF_ImportGraphDefResultsReturnOutputs(results.get(), &count, &outputs);
  EXPECT_STREQ(TF_OperationName(outputs[0].oper), "y_1");
  EXPECT_EQ(run(outputs[0], {{named("x"), {3}}}), Floats{3});
  std::array<TF_Operation*, 2> controls{};
  EXPECT_EQ(TF_OperationGetControlInputs(outputs[0].oper, controls.data(), 2), 2);
  EXPECT_EQ(controls, (std::array{earlier.oper, named("first").oper}));
  const char** names = nullptr;
  int* indices = nullptr;
  TF_ImportGraphDefResultsMissingUnusedInputMappings(results.get(), &count, &names, &indices);
  ASSERT_EQ(count, 1);
  EXPECT_STREQ(names[0], "absent");
}

TEST_F(Graphs, AFailedImportAddsNothing) {
  TF_ImportGraphDefOptionsAddInputMapping(options.get(), "x", 0, placeholder("text", TF_STRING));
  import(kNegation);
  EXPECT_TRUE(failed(TF_INVALID_ARGUMENT, "'x:0' is float32, so it cannot be mapped"));
  EXPECT_EQ(named("y").oper, nullptr);
  import(std::string("\x08\x01\x12\x00", 4));
  EXPECT_TRUE(failed(TF_INVALID_ARGUMENT, "this is a SavedModel"));
}

TEST_F(Graphs, LoopsRunDifferentiateAndImportTwice) {
  TF_Output x = placeholder("x");
  TF_Output y = doubling_loop(x);
  ASSERT_TRUE(ok());
  EXPECT_EQ(run(y, {{x, {3}}}), Floats{192});

  TF_ImportGraphDefOptionsSetUniquifyNames(options.get(), 1);
  TF_ImportGraphDefOptionsAddInputMapping(options.get(), "x", 0, add("Sqrt", "root", {y}));
  import(exported());
  EXPECT_EQ(run(named("loop/Exit_1"), {{x, {9}}}), Floats{192});

  TF_Output dx{};
  TF_AddGradients(graph.get(), &y, 1, &x, 1, nullptr, status, &dx);
  ASSERT_TRUE(ok());
  EXPECT_EQ(run(dx, {{x, {3}}}), Floats{64});
}

TEST_F(Graphs, AnUnfinishedLoopIsRefusedAndFreed) {
  TF_Output x = placeholder("x");
  const TF_WhileParams loop = TF_NewWhile(graph.get(), &x, 1, status);
  TF_FinishWhile(&loop, status, &x);
  EXPECT_TRUE(failed(TF_INVALID_ARGUMENT, "cond_output is not set"));
}

TEST_F(Graphs, AnIntegerOpWithoutAGradientIsAnError) {
  TF_Output x = placeholder("x");
  TF_Output place = add("ArgMax", "place", {x, placeholder("axis", TF_INT32)});
  TF_Output dx{};
  TF_AddGradients(graph.get(), &place, 1, &x, 1, nullptr, status, &dx);
  EXPECT_TRUE(failed(TF_NOT_FOUND, "(ArgMax) has no gradient"));
  for (const auto& [type, input] : {std::pair("StopGradient", place), std::pair("Shape", x)}) {
    TF_Output stopped = add(type, type, {input});
    TF_AddGradients(graph.get(), &stopped, 1, &x, 1, nullptr, status, &dx);
    EXPECT_TRUE(ok());
    EXPECT_EQ(dx.oper, nullptr);
  }
}

TEST_F(Graphs, FunctionsTakeAttributes) {
  const Graph body(TF_NewGraph());
  const TF_Output x = placeholder("x", TF_FLOAT, body.get());
  const TF_Output y = add_to(body.get(), "LeakyRelu", "y", {x},
                             [](auto* d) { TF_SetAttrPlaceholder(d, "alpha", "slope"); });
  const Function made(TF_GraphToFunction(body.get(), "leaky", 0, -1, nullptr, 1, &x, 1, &y, nullptr,
                                         nullptr, nullptr, status));
  ASSERT_TRUE(ok());
  const Buffer definition(TF_NewBuffer());
  TF_FunctionToFunctionDef(made.get(), definition.get(), status);
  const Function copy(TF_FunctionImportFunctionDef(definition->data, definition->length, status));
  TF_GraphCopyFunction(graph.get(), copy.get(), nullptr, status);
  EXPECT_EQ(run(add("leaky", "call", {constant("c", {-4, 4})},
                    [](auto* d) { TF_SetAttrFloat(d, "slope", 0.5); })),
            (Floats{-2, 4}));
}

TEST_F(Graphs, ConstantsAreEvaluated) {
  const TF_Output large =
      add("Identity", "same", {add("Neg", "negated", {constant("c", Floats(100, 2))})});
  TF_Tensor* value = nullptr;
  EXPECT_EQ(TF_TryEvaluateConstant(graph.get(), large, &value, status), 1);
  EXPECT_EQ(take_floats(value), Floats(100, -2));
  EXPECT_EQ(TF_TryEvaluateConstant(graph.get(), add("Add", "sum", {large, placeholder("x")}),
                                   &value, status),
            0);
  EXPECT_TRUE(ok());
}

TEST_F(Graphs, SessionsHeedChanges) {
  const TF_Output y = add("LeakyRelu", "y", {constant("a", {-10})});
  const TF_Output z = add("Neg", "z", {y});
  EXPECT_EQ(run(z), Floats{2});
  TF_UpdateEdge(graph.get(), constant("b", {-20}), {y.oper, 0}, status);
  EXPECT_EQ(run(z), Floats{4});
  TF_Buffer one{"\x25\x00\x00\x80\x3f", 5, nullptr};
  TF_SetAttr(graph.get(), y.oper, "alpha", &one, status);
  EXPECT_EQ(run(z), Floats{20});
  TF_Tensor* value = nullptr;
  TF_TryEvaluateConstant(graph.get(), z, &value, status);
  EXPECT_EQ(take_floats(value), Floats{20});
  TF_ClearAttr(graph.get(), y.oper, "alpha", status);
  EXPECT_EQ(run(z), Floats{4});
  TF_UpdateEdge(graph.get(), z, {y.oper, 0}, status);
  EXPECT_TRUE(failed(TF_INVALID_ARGUMENT, "cycle"));
  TF_GraphSetTensorShape(graph.get(), z, std::array<int64_t, 1>{3}.data(), 1, status);
  EXPECT_TRUE(failed(TF_INVALID_ARGUMENT, "cannot have shape [3]"));
}

TEST_F(Graphs, ApiDefsTakeOverrides) {
  const Buffer ops(TF_GetAllOpList());
  const Owned<TF_ApiDefMap, TF_DeleteApiDefMap> map(TF_NewApiDefMap(ops.get(), status));
  const auto put = [&](const std::string& text) {
    TF_ApiDefMapPut(map.get(), text.data(), text.size(), status);
  };
  put("op { graph_op_name: 'Absent' }\nop { graph_op_name: 'Neg' in_arg { name: 'x' rename_to: "
      "'value' }\n"
      "  description: <<END\nGives \"-`x`\",\n\\ and no more.\nEND\n}");
  ASSERT_TRUE(ok());
  put("op { graph_op_name: 'Neg' description: 'Lost.' attr { name: 'absent' } }");
  EXPECT_TRUE(failed(TF_INVALID_ARGUMENT, "no argument or attribute 'absent'"));
  const Buffer api(TF_ApiDefMapGet(map.get(), "Neg", 3, status));
  EXPECT_NE(bytes_of(*api).find("Gives \"-`value`\",\n\\ and no more."), std::string::npos);
}

}  // namespace
}  // namespace client
