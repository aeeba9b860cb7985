#include <future>

#include "runtime/pipeline.h"

namespace tailrace {
namespace {

using namespace std::chrono_literals;

TEST_F(Pipeline, Sources) {
  EXPECT_EQ(all_of(range(-1, 5, -2)), "5 3 1");
  EXPECT_EQ(all_of(range(0)), "");
  EXPECT_EQ(all_of(slices(Tensor::of<int64_t>({2, 2}, {1, 2, 3, 4}))), "1,2 3,4");
  EXPECT_EQ(all_of(node("TensorDataset", {{"components", list({numbers({1, 2})})}}).output()),
            "1,2");
  EXPECT_EQ(all_of(node("ListDataset", {{"tensors", list({number(1), number(2)})}}).output()),
            "1 2");
  dtypes = {kInt64, kInt64, kInt64};
  const Inputs sparse = {
      {"indices", graph.constant(Tensor::of<int64_t>({3, 2}, {0, 1, 0, 3, 2, 0}))},
      {"values", numbers({7, 8, 9})},
      {"dense_shape", numbers({3, 4})}};
  EXPECT_EQ(all_of(node("SparseTensorSliceDataset", sparse).output()), "1,3|7,8|4 ||4 0|9|4");
}

TEST_F(Pipeline, FunctionsTakeTheirCapturesAfterTheElement) {
  const Inputs three = {{"other_arguments", list({number(3)})}, {"batch_size", number(2)}};
  const Attrs functions = {{"f", FunctionName{"add"}}, {"predicate", FunctionName{"less"}}};
  const Output input = slices(Tensor::vector(Ints{1, 5, 2}));
  for (const char* type :
       {"MapDataset", "ExperimentalMapDataset", "ParallelMapDataset", "ParallelMapDatasetV2"})
    EXPECT_EQ(all_of(after(input, type, three, functions)), "4 8 5") << type;
  for (const char* type : {"MapAndBatchDataset", "ExperimentalMapAndBatchDataset"})
    EXPECT_EQ(all_of(after(input, type, three, functions)), "4,8 5") << type;
  for (const char* type : {"FilterDataset", "ParallelFilterDataset"})
    EXPECT_EQ(all_of(after(input, type, three, functions)), "1 2") << type;
  for (const char* type : {"TakeWhileDataset", "ExperimentalTakeWhileDataset"})
    EXPECT_EQ(all_of(after(input, type, three, functions)), "1") << type;
  const Output sum =
      after(input, "ReduceDataset", {{"initial_state", list({number(100)})}}, functions);
  EXPECT_EQ(spelled(session.run({}, {sum})[0]), "108");
  EXPECT_TRUE(fails(Code::kInvalidArgument, "takes 2 tensors, not 1",
                    [&] { all_of(after(input, "MapDataset", {}, functions)); }));
}

TEST_F(Pipeline, ScanCarriesItsState) {
  graph.import_graph_def(R"(library { function {
      signature { name: "step" input_arg { name: "sum" type: DT_INT64 } input_arg { name: "x" type: DT_INT64 }
                  output_arg { name: "next" type: DT_INT64 } output_arg { name: "y" type: DT_INT64 } }
      node_def { name: "n" op: "AddV2" input: ["sum", "x"] }
      ret { key: "next" value: "n:z:0" } ret { key: "y" value: "sum" } } })");
  for (const char* type : {"ScanDataset", "ExperimentalScanDataset"}) {
    const Output sums = after(range(4), type, {{"initial_state", list({number(10)})}},
                              {{"f", FunctionName{"step"}}});
    EXPECT_EQ(all_of(sums), "10 10 11 13");
  }
}

TEST_F(Pipeline, InterleaveTakesBlocksInTurn) {
  const Inputs inputs = {{"other_arguments", list({number(0), number(1)})},
                         {"cycle_length", number(2)},
                         {"block_length", number(2)}};
  const Attrs f = {{"f", FunctionName{"count_to"}}};
  const Output lengths = slices(Tensor::vector(Ints{5, 0, 3, 1}));
  EXPECT_EQ(all_of(after(lengths, "FlatMapDataset", inputs, f)), "0 1 2 3 4 0 1 2 0");
  for (const char* type :
       {"InterleaveDataset", "ParallelInterleaveDataset", "ParallelInterleaveDatasetV2",
        "ParallelInterleaveDatasetV3", "ParallelInterleaveDatasetV4",
        "LegacyParallelInterleaveDatasetV2", "ExperimentalParallelInterleaveDataset"})
    EXPECT_EQ(all_of(after(lengths, type, inputs, f)), "0 1 2 3 0 1 4 2 0") << type;
}

TEST_F(Pipeline, Batches) {
  const Inputs twos = {{"batch_size", number(2)}, {"drop_remainder", yes()}};
  const Output ragged = after(range(5), "BatchDataset", twos);
  EXPECT_EQ(all_of(ragged), "0,1 2,3 4");
  for (const char* type : {"BatchDatasetV2", "ParallelBatchDataset"})
    EXPECT_EQ(all_of(after(range(5), type, twos)), "0,1 2,3");
  for (const char* type : {"UnbatchDataset", "ExperimentalUnbatchDataset"})
    EXPECT_EQ(all_of(after(ragged, type)), "0 1 2 3 4");
  const auto padded = [&](const char* type, int64_t length) {
    return all_of(after(ragged, type,
                        {{"batch_size", number(3)},
                         {"padded_shapes", list({numbers({length})})},
                         {"padding_values", list({number(9)})}}));
  };
  EXPECT_EQ(padded("PaddedBatchDataset", -1), "0,1,2,3,4,9");
  EXPECT_EQ(padded("PaddedBatchDatasetV2", 3), "0,1,9,2,3,9,4,9,9");
  EXPECT_TRUE(fails(Code::kDataLoss, "larger than", [&] { padded("PaddedBatchDataset", 1); }));
  EXPECT_TRUE(fails(Code::kInvalidArgument, "cannot batch",
                    [&] { all_of(after(ragged, "BatchDataset", {{"batch_size", number(3)}})); }));
  EXPECT_TRUE(
      fails(Code::kInvalidArgument, "batch_size", [&] { all_of(after(ragged, "BatchDataset")); }));
}

TEST_F(Pipeline, Windows) {
  const Inputs sliding = {
      {"window_size", number(2)}, {"window_shift", number(3)}, {"window_stride", number(2)}};
  for (const char* type : {"SlidingWindowDataset", "ExperimentalSlidingWindowDataset"})
    EXPECT_EQ(all_of(after(range(7), type, sliding)), "0,2 3,5");

  graph.import_graph_def(R"(library { function {
      signature { name: "same" input_arg { name: "x" type: DT_VARIANT } output_arg { name: "y" type: DT_VARIANT } }
      ret { key: "y" value: "x" } } })");
  const Output windows = after(range(7), "WindowDataset",
                               {{"size", number(2)}, {"shift", number(3)}, {"stride", number(2)}},
                               {{"output_types", std::vector{kVariant}}});
  EXPECT_EQ(all_of(after(windows, "FlatMapDataset", {}, {{"f", FunctionName{"same"}}})),
            "0 2 3 5 6");

  for (const char* type : {"GroupByWindowDataset", "ExperimentalGroupByWindowDataset"}) {
    const Output groups = after(range(9, 1), type,
                                {{"key_func_other_arguments", list({number(3)})},
                                 {"window_size_func_other_arguments", list({number(2)})}},
                                {{"key_func", FunctionName{"mod"}},
                                 {"reduce_func", FunctionName{"window"}},
                                 {"window_size_func", FunctionName{"second"}}});
    EXPECT_EQ(all_of(groups), "1 4 2 5 3 6 7 8");
  }
}

TEST_F(Pipeline, SelectsAndCombines) {
  const auto count = [&](int64_t n) { return Inputs{{"count", number(n)}}; };
  const auto check = [&](const Output& dataset, const char* elements, int64_t size) {
    EXPECT_EQ(all_of(dataset), elements);
    for (const char* type : {"DatasetCardinality", "ExperimentalDatasetCardinality"})
      EXPECT_EQ(to_int(session.run({}, {after(dataset, type)})[0]), size) << elements;
  };
  check(after(after(range(2), "RepeatDataset", count(-1)), "TakeDataset", count(5)), "0 1 0 1 0",
        5);
  check(after(range(2), "RepeatDataset", count(2)), "0 1 0 1", 4);
  check(after(range(0), "RepeatDataset", count(-1)), "", 0);
  check(after(range(4), "SkipDataset", count(3)), "3", 1);
  check(after(range(4), "SkipDataset", count(-1)), "", 0);
  check(after(range(8), "ShardDataset", {{"num_shards", number(3)}, {"index", number(1)}}), "1 4 7",
        3);
  check(after(range(2), "ConcatenateDataset", {{"another_dataset", range(9, 7)}}), "0 1 7 8", 4);
  for (const char* type : {"UniqueDataset", "ExperimentalUniqueDataset"})
    check(after(slices(Tensor::vector(Ints{3, 1, 3, 2, 1})), type), "3 1 2", -2);
  for (const char* type : {"DirectedInterleaveDataset", "ExperimentalDirectedInterleaveDataset"}) {
    const Inputs inputs = {{"selector_input_dataset", slices(Tensor::vector(Ints{1, 0, 1, 0}))},
                           {"data_input_datasets", list({range(3), range(8, 7)})}};
    check(node(type, inputs).output(), "7 0 1", -2);
  }
  check(after(range(2), "AssertCardinalityDataset", {{"cardinality", number(2)}}), "0 1", 2);
  EXPECT_TRUE(fails(Code::kFailedPrecondition, "but has at least 2", [&] {
    all_of(after(range(2), "AssertCardinalityDataset", {{"cardinality", number(1)}}));
  }));
  for (const char* type :
       {"PrefetchDataset", "OptionsDataset", "OptimizeDataset", "OptimizeDatasetV2", "ModelDataset",
        "FinalizeDataset", "MaxIntraOpParallelismDataset",
        "ExperimentalMaxIntraOpParallelismDataset", "PrivateThreadPoolDataset",
        "ExperimentalPrivateThreadPoolDataset", "NonSerializableDataset"})
    check(after(range(2), type), "0 1", 2);
  for (const char* type : {"WrapDatasetVariant", "UnwrapDatasetVariant"})
    check(node(type, {{"input_handle", range(2)}}).output(), "0 1", 2);
  dtypes = {kInt64, kInt64};
  check(node("ZipDataset", {{"input_datasets", list({range(5), range(9, 7)})}}).output(), "0|7 1|8",
        2);
}

// The orders are TensorFlow's.
TEST_F(Pipeline, SeededShuffles) {
  const Inputs seeded = {
      {"buffer_size", number(4)}, {"seed", number(1)}, {"seed2", number(2)}, {"count", number(2)}};
  const auto twice = [&](const Output& dataset) {
    return all_of(after(dataset, "RepeatDataset", seeded));
  };
  constexpr auto kReshuffled = "0 2 1 4 5 3 3 0 2 1 4 5";
  for (const char* type : {"ShuffleDataset", "ShuffleDatasetV3"}) {
    EXPECT_EQ(twice(after(range(6), type, seeded)), kReshuffled);
    EXPECT_EQ(twice(after(range(6), type, seeded, {{"reshuffle_each_iteration", false}})),
              "3 4 1 5 0 2 3 4 1 5 0 2");
  }
  for (const char* type : {"ShuffleAndRepeatDataset", "ShuffleAndRepeatDatasetV2"})
    EXPECT_EQ(all_of(after(range(6), type, seeded)), kReshuffled);
  for (const char* type : {"AnonymousSeedGenerator", "AnonymousRandomSeedGenerator"}) {
    const Output seeds =
        node(type, {{"seed", number(1)}, {"seed2", number(2)}, {"reshuffle", yes()}}).output(0);
    EXPECT_EQ(twice(after(range(6), "ShuffleDatasetV2",
                          {{"buffer_size", number(4)}, {"seed_generator", seeds}})),
              kReshuffled);
  }
  for (const char* type : {"CacheDataset", "CacheDatasetV2"})
    EXPECT_EQ(twice(after(after(range(6), "ShuffleDataset", seeded), type)),
              "0 2 1 4 5 3 0 2 1 4 5 3");
  for (const char* type : {"RandomDataset", "RandomDatasetV2", "ExperimentalRandomDataset"})
    EXPECT_EQ(all_of(after(node(type, seeded).output(), "TakeDataset", seeded)),
              "3878945999 2364392915");
}

TEST_F(Pipeline, AnErrorCostsOneElement) {
  const Output quotients =
      after(range(3, -1), "MapDataset", {{"other_arguments", list({number(6)})}},
            {{"f", FunctionName{"divide"}}});
  const Operation next = node("IteratorGetNext", {{"iterator", iterator_over(quotients)}});
  EXPECT_TRUE(fails(Code::kInvalidArgument, "divide/n", [&] { rest_of(next); }));
  EXPECT_EQ(rest_of(next), "6 3");
  for (const char* type : {"IgnoreErrorsDataset", "ExperimentalIgnoreErrorsDataset"})
    EXPECT_EQ(all_of(after(quotients, type)), "-6 6 3");
}

TEST_F(Pipeline, AGeneratorEndsAtOutOfRange) {
  graph.import_graph_def(R"(library { function {
      signature { name: "open" input_arg { name: "x" type: DT_RESOURCE } output_arg { name: "y" type: DT_RESOURCE } }
      ret { key: "y" value: "x" } } function {
      signature { name: "next" input_arg { name: "x" type: DT_RESOURCE } output_arg { name: "y" type: DT_INT64 } }
      node_def { name: "n" op: "IteratorGetNext" input: "x"
                 attr { key: "output_types" value { list { type: DT_INT64 } } }
                 attr { key: "output_shapes" value { list { shape {} } } } }
      ret { key: "y" value: "n:components:0" } } })");
  const Attrs functions = {{"init_func", FunctionName{"open"}},
                           {"next_func", FunctionName{"next"}},
                           {"finalize_func", FunctionName{"open"}}};
  const Output source = iterator_over(range(3));
  const Output generated =
      node("GeneratorDataset", {{"init_func_other_args", list({source})}}, functions).output();
  EXPECT_EQ(all_of(generated), "0 1 2");

  run(node("MakeIterator", {{"dataset", generated}, {"iterator", source}}));
  EXPECT_TRUE(fails(Code::kFailedPrecondition, "a function that it calls",
                    [&] { rest_of(node("IteratorGetNext", {{"iterator", source}})); }));
  run(node("DeleteIterator", {{"handle", source}}));
}

TEST_F(Pipeline, Iterators) {
  for (const char* type :
       {"Iterator", "AnonymousIterator", "AnonymousIteratorV2", "AnonymousIteratorV3"}) {
    const Output iterator = node(type).output(0);
    const Operation start = node("MakeIterator", {{"dataset", range(3)}, {"iterator", iterator}});
    const Output name = node("IteratorToStringHandle", {{"resource_handle", iterator}}).output();
    const Output handle = graph.constant(session.run({}, {name}, {start})[0]);
    const auto next = [&](const char* from, const char* get) {
      return node(get, {{"iterator", node(from, {{"string_handle", handle}})}});
    };
    EXPECT_EQ(spelled(session.run(
                  {}, next("IteratorFromStringHandle", "IteratorGetNextSync").outputs())[0]),
              "0");
    const Output optional =
        next("IteratorFromStringHandleV2", "IteratorGetNextAsOptional").output();
    const Operation value = node("OptionalGetValue", {{"optional", optional}});
    EXPECT_EQ(spelled(session.run({}, value.outputs())[0]), "1");
    EXPECT_EQ(rest_of(next("IteratorFromStringHandleV2", "IteratorGetNext")), "2");
    EXPECT_FALSE(session.run({}, node("OptionalHasValue", {{"optional", optional}}).outputs())[0]
                     .item<bool>());
  }
  EXPECT_TRUE(fails(Code::kFailedPrecondition, "run its initializer",
                    [&] { rest_of(node("IteratorGetNext", {{"iterator", node("Iterator")}})); }));
  EXPECT_TRUE(fails(Code::kInvalidArgument, "int64[...] is expected",
                    [&] { all_of(slices(Tensor::vector<float>({1}))); }));
  const auto only = [&](int64_t stop) {
    return spelled(session.run(
        {}, node("DatasetToSingleElement", {{"dataset", range(stop, 4)}}).outputs())[0]);
  };
  EXPECT_EQ(only(5), "4");
  EXPECT_TRUE(fails(Code::kInvalidArgument, "more than one", [&] { only(6); }));
}

TEST_F(Pipeline, AOneShotIteratorStartsOnce) {
  graph.import_graph_def(R"(library { function {
      signature { name: "make" output_arg { name: "y" type: DT_VARIANT } }
      node_def { name: "c" op: "Const" attr { key: "dtype" value { type: DT_INT64 } }
                 attr { key: "value" value { tensor { dtype: DT_INT64 tensor_shape { dim { size: 2 } } int64_val: [4, 5] } } } }
      node_def { name: "n" op: "TensorSliceDataset" input: "c:output:0"
                 attr { key: "Toutput_types" value { list { type: DT_INT64 } } }
                 attr { key: "output_shapes" value { list { shape {} } } } }
      ret { key: "y" value: "n:handle:0" } } })");
  const Operation iterator =
      node("OneShotIterator", {}, {{"dataset_factory", FunctionName{"make"}}});
  EXPECT_EQ(rest_of(node("IteratorGetNext", {{"iterator", iterator}})), "4 5");
  EXPECT_EQ(rest_of(node("IteratorGetNext", {{"iterator", iterator}})), "");
}

TEST_F(Pipeline, ThreadsShareTheElements) {
  const Output sums = after(range(500), "MapDataset", {{"other_arguments", list({number(1)})}},
                            {{"f", FunctionName{"add"}}});
  const Output next = node("IteratorGetNext", {{"iterator", iterator_over(sums)}}).output();
  const auto take_half = [&] {
    int64_t total = 0;
    for (int i = 0; i < 250; ++i) total += to_int(session.run({}, {next})[0]);
    return total;
  };
  auto other = std::async(std::launch::async, take_half);
  const int64_t mine = take_half();
  EXPECT_EQ(mine + other.get(), 500 * 501 / 2);
}

TEST_F(Pipeline, AnEndlessSearchCanBeStopped) {
  const Output none =
      after(range(std::numeric_limits<int64_t>::max()), "FilterDataset",
            {{"other_arguments", list({number(0)})}}, {{"predicate", FunctionName{"less"}}});
  const Operation next =
      node("IteratorGetNext", {{"iterator", iterator_over(after(none, "IgnoreErrorsDataset"))}});
  auto other = std::async(std::launch::async,
                          [&] { return fails(Code::kCancelled, "closed", [&] { run(next); }); });
  EXPECT_TRUE(
      fails(Code::kDeadlineExceeded, "limit", [&] { session.run({}, {}, {next}, {30ms}); }));
  session.close();
  EXPECT_TRUE(other.get());
}

}  // namespace
}  // namespace tailrace
