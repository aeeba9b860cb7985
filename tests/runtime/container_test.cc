// What op cases cannot say about containers: gradients through several ops, and sharing.

#include <gtest/gtest.h>

#include "support/errors.h"
#include "support/sketch.h"
#include "tailrace/gradients.h"

namespace tailrace {
namespace {

using Floats = std::vector<float>;
using Outputs = std::vector<Output>;
constexpr DType kFloat = DType::kFloat32;

class Containers : public testing::Test {
 protected:
  Output integer(int value) { return g.graph.constant(Tensor::scalar(value)); }
  Output ints(const std::vector<int>& values) { return g.graph.constant(Tensor::vector(values)); }
  Output lengths() { return g.graph.constant(Tensor::vector<int64_t>({1, 2})); }
  Output element(int index) { return g("GatherV2", {x, integer(index), integer(0)}); }
  Output list(const std::string& action, std::vector<Argument> inputs) {
    return g(("TensorList" + action).c_str(), std::move(inputs), {{"element_dtype", kFloat}});
  }

  Floats value_of(const Output& y) {
    return floats(Session(g.graph).run({{x, Tensor::vector<float>({1, 2, 3})}}, {y})[0]);
  }
  /// The gradient of the sum of the squares of all elements of `ys`, at x = {1, 2, 3}.
  Output gradient_of_squares(Outputs ys) {
    for (Output& y : ys) y = g("Square", {y});
    return gradients(ys, {x})[0];
  }
  Floats slopes(const Outputs& ys) { return value_of(gradient_of_squares(ys)); }

  Sketch g;
  Output x = g.input();
  Output any = integer(-1);
};

TEST_F(Containers, AListIsNotChangedByItsOtherUsers) {
  const Output whole = list("FromTensor", {x, any});
  const Output changed = list("SetItem", {whole, integer(0), g.number(7)});
  const Output longer = list("PushBack", {whole, g.number(8)});
  const Output doubled = g("AddN", {Outputs{whole, whole}});
  Outputs parts;
  for (const Output& each : {changed, longer, doubled, whole})
    parts.push_back(list("Stack", {each, any}));
  EXPECT_EQ(value_of(g("ConcatV2", {parts, integer(0)})),
            Floats({7, 2, 3, 1, 2, 3, 8, 2, 4, 6, 1, 2, 3}));
}

TEST_F(Containers, ALongListStoresOnlyWhatIsSet) {
  constexpr int kLast = 1'999'999'999;
  Output far = list("Reserve", {any, integer(kLast + 1)});
  for (const int back : {0, 5, 1})
    far = list("SetItem", {far, integer(kLast - back), element(back % 3)});
  EXPECT_EQ(value_of(list("Gather", {far, ints({kLast - 5, 0, kLast - 1, kLast}), any})),
            Floats({3, 0, 2, 1}));
  const Output spread = list("SetItem", {far, integer(0), element(0)});
  EXPECT_TRUE(fails(Code::kResourceExhausted, "cannot hold",
                    [&] { value_of(list("GetItem", {spread, integer(0), any})); }));
}

TEST_F(Containers, NestingHasALimit) {
  Output nested = x;
  for (int i = 0; i < 200; ++i) nested = g("OptionalFromValue", {Outputs{nested}});
  EXPECT_TRUE(fails(Code::kInvalidArgument, "nest", [&] { value_of(nested); }));
}

TEST_F(Containers, GradientsOfListItems) {
  const Output whole = list("FromTensor", {x, any});
  const auto item = [&](int index) { return list("GetItem", {whole, integer(index), any}); };
  EXPECT_EQ(slopes({item(2), item(0), item(2)}), Floats({2, 0, 12}));
  EXPECT_EQ(slopes({list("Stack", {list("SetItem", {whole, integer(0), element(2)}), any})}),
            Floats({0, 4, 12}));
  const Output grown = g("TensorListSetItem", {whole, integer(4), element(0)},
                         {{"resize_if_index_out_of_bounds", true}});
  EXPECT_EQ(slopes({list("Stack", {grown, any})}), Floats({4, 4, 6}));
  EXPECT_EQ(slopes({list("Stack", {list("PushBack", {whole, element(1)}), any})}),
            Floats({2, 8, 6}));
  const Operation popped = list("PopBack", {whole, any}).operation;
  EXPECT_EQ(slopes({popped.output(1)}), Floats({0, 0, 6}));
  EXPECT_EQ(slopes({list("Stack", {popped.output(0), any})}), Floats({2, 4, 0}));
  EXPECT_EQ(slopes({list("Stack", {g("TensorListResize", {whole, integer(1)}), any})}),
            Floats({2, 0, 0}));
}

TEST_F(Containers, GradientsOfWholeLists) {
  const Output scattered = list("ScatterV2", {x, ints({3, 0, 1}), any, integer(4)});
  EXPECT_EQ(slopes({list("Gather", {scattered, ints({1, 3}), any})}), Floats({2, 0, 6}));
  const Output over = list("ScatterIntoExistingList", {scattered, x, ints({0, 2, 5})});
  EXPECT_EQ(slopes({list("Stack", {over, any})}), Floats({4, 4, 12}));
  const Output parts = list("Split", {x, ints({-1}), lengths()});
  EXPECT_EQ(slopes({list("GetItem", {parts, integer(1), any})}), Floats({0, 4, 6}));
  const Output first = gradient_of_squares({list("Concat", {parts})});
  EXPECT_EQ(value_of(first), Floats({2, 4, 6}));
  EXPECT_EQ(slopes({first}), Floats({8, 16, 24}));
}

TEST_F(Containers, GradientsOfOptionalsAndMaps) {
  const Output optional = g("OptionalFromValue", {Outputs{x, element(0)}});
  const auto component = [&](int index) {
    return g
        .node("OptionalGetValue", {optional},
              {{"output_types", std::vector(2, kFloat)},
               {"output_shapes", std::vector(2, Shape::unknown())}})
        .output(index);
  };
  EXPECT_EQ(slopes({component(0), component(1)}), Floats({4, 4, 6}));

  Output map = g("EmptyTensorMap");
  for (int i = 0; i < 3; ++i) map = g("TensorMapInsert", {map, integer(i % 2), element(i)});
  const auto found = [&](int key) {
    return g("TensorMapLookup", {map, integer(key)}, {{"value_dtype", kFloat}});
  };
  EXPECT_EQ(slopes({found(0), found(1), found(1)}), Floats({0, 8, 6}));
}

TEST_F(Containers, GradientsOfTensorArraysOfEachVersion) {
  for (const std::string version : {"", "V2", "V3"}) {
    SCOPED_TRACE(version);
    Output array;
    const auto fresh = [&](int size) {
      array = g(("TensorArray" + version).c_str(), {integer(size)},
                {{"dtype", kFloat}, {"clear_after_read", false}, {"dynamic_size", true}});
      return g.number(0);
    };
    const auto put = [&](const std::string& action, std::vector<Argument> inputs) {
      inputs.insert(inputs.begin(), array);
      return g(("TensorArray" + action + version).c_str(), inputs);
    };
    const auto get = [&](const std::string& action, std::vector<Argument> inputs) {
      inputs.insert(inputs.begin(), array);
      return g(("TensorArray" + action + version).c_str(), inputs, {{"dtype", kFloat}});
    };

    Output flow = put("Scatter", {ints({2, 0, 1}), x, fresh(3)});
    flow = put("Write", {integer(3), element(1), flow});
    const Outputs reads = {get("Read", {integer(2), flow}), get("Gather", {ints({3, 2}), flow})};
    // Two backward passes in one run keep their sums apart.
    EXPECT_EQ(value_of(g("AddV2", {gradient_of_squares(reads), gradient_of_squares(reads)})),
              Floats({8, 8, 0}));

    flow = put("Split", {x, lengths(), fresh(2)});
    EXPECT_EQ(slopes({get("Read", {integer(1), flow})}), Floats({0, 4, 6}));
    EXPECT_EQ(slopes({gradient_of_squares({get("Concat", {flow})})}), Floats({8, 16, 24}));
    if (version.empty()) {
      flow = put("Unpack", {x, fresh(3)});
      EXPECT_EQ(slopes({get("Pack", {flow})}), Floats({2, 4, 6}));
    }
  }
}

}  // namespace
}  // namespace tailrace
