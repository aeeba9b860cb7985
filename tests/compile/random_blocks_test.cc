// The rewrites that span several layers, on seeded random graphs: each agrees with the plain plan,
// also when a value inside it is fetched, and gives the same bits on any number of threads.

#include <algorithm>

#include "compile/layers.h"

namespace tailrace {
namespace {

struct Block : Layers {
  using Layers::Layers;

  Output fed(const Shape& shape) {
    feeds.emplace_back(input(), values(shape));
    return feeds.back().first;
  }
  /// As fed, with a shape that the planner knows.
  Output shaped(const Shape& shape) { return reshaped(fed(shape), shape); }
  Output reshaped(const Output& x, const Shape& shape) {
    return (*this)("Reshape", {x, graph.constant(from_ints(shape.dims(), kInt32))});
  }
  Output kept(const Output& x) { return inside.emplace_back(x); }
  Output activated(const Output& x) {
    const char* types[] = {"Relu6", "LeakyRelu", "Tanh", "Identity"};
    return kept(pick(5) == 0 ? swish(x) : (*this)(types[pick(4)], {x}));
  }

  /// Returns the steps.
  std::string check(const Output& y) {
    TwinSessions sessions(graph);
    EXPECT_TRUE(sessions.agree(feeds, {y}));
    EXPECT_TRUE(sessions.agree(feeds, {y, inside[pick(static_cast<int>(inside.size()))]}));
    EXPECT_TRUE(identical(Session(graph, {.threads = 1}).run(feeds, {y})[0],
                          Session(graph, {.threads = 5}).run(feeds, {y})[0]));
    std::vector<Output> inputs;
    for (const auto& feed : feeds) inputs.push_back(feed.first);
    return steps(inputs, {y});
  }

  Feeds feeds;
  std::vector<Output> inside;
};

// How many of the seeded graphs have `wanted` among their steps.
int count_fused(unsigned seeds, std::string_view wanted, Output (*build)(Block&)) {
  int count = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(seed);
    Block g(seed);
    count += g.check(build(g)).find(wanted) != std::string::npos ? 1 : 0;
  }
  return count;
}

Output elementwise(Block& g) {
  const int64_t lengths[] = {1, 3, 17, 300, 1100, 0};
  const Shape whole{1 + g.pick(3), 1 + g.pick(12), lengths[g.pick(g.pick(8) == 0 ? 6 : 5)]};
  const auto operand = [&] {
    if (!g.inside.empty() && g.pick(3) > 0)
      return g.inside.end()[-1 - g.pick(std::min<int>(3, g.inside.size()))];
    Shape shape = subshape(whole, g.pick(2) * g.pick(4));
    for (int i = 0; i < shape.rank(); ++i) shape.set(i, g.pick(4) == 0 ? 1 : shape[i]);
    if (shape.rank() == 0 || g.pick(3) > 0) return g.pick(4) == 0 ? g.weights(shape) : g.fed(shape);
    const int axis = -1 - g.pick(shape.rank());
    const Output all = g.fed(with_dim(shape, axis, 3 * shape[axis]));
    return g.node("Split", {g.ints({}, {axis}), all}, {{"num_split", 3}}).output(g.pick(3));
  };
  const char* unary[] = {"Tanh", "Sigmoid", "Relu", "Abs", "Neg", "LeakyRelu", "Erf"};
  const char* binary[] = {"AddV2", "Sub", "Mul", "Maximum", "Minimum"};
  for (int count = 2 + g.pick(30); count > 0; --count) {
    const Output x = operand();
    g.kept(g.pick(3) == 0 ? g(unary[g.pick(7)], {x}) : g(binary[g.pick(5)], {x, operand()}));
  }
  return g.inside.back();
}

Output attention(Block& g) {
  const bool is_einsum = g.pick(3) == 0;
  const int64_t batch = g.pick(10) == 0 ? 0 : 1 + g.pick(2);
  const int64_t heads = 1 + g.pick(3);
  const int64_t queries = 1 + g.pick(70);
  const int64_t keys = 1 + g.pick(150);
  const int64_t depth = 1 + g.pick(20);
  const auto order = [&] {
    std::vector<int32_t> axes{0, 1, 2, 3};
    std::shuffle(axes.begin(), axes.begin() + 3 + g.pick(2), g.random);
    return axes;
  };
  const auto operand = [&](const Shape& shape) {
    if (is_einsum) return g.fed({shape[0], shape[2], shape[1], shape[3]});
    const std::vector<int32_t> axes = order();
    Shape stored = shape;
    for (int i = 0; i < 4; ++i) stored.set(axes[i], shape[i]);
    return g.kept(g("Transpose", {g.shaped(stored), g.ints({4}, axes)}));
  };
  const auto multiply = [&](const Output& a, const Output& b, bool flips, const char* equation) {
    return g.kept(is_einsum ? g("Einsum", {flips ? std::vector{b, a} : std::vector{a, b}},
                                {{"equation", equation}})
                            : g("BatchMatMulV2", {a, b}, {{"adj_y", flips}}));
  };
  Output q = operand({batch, heads, queries, depth});
  if (g.pick(2) == 0) q = g.mul(q, g.number(0.7F));
  const int64_t shared = is_einsum || g.pick(3) > 0 ? heads : 1;
  Output scores = multiply(q, operand({batch, shared, keys, depth}), true, "aecd,abcd->acbe");
  if (g.pick(2) == 0) scores = g("RealDiv", {scores, g.number(3)});
  const Shape masks[] = {{batch, 1, 1, keys}, {queries, keys}, {heads, queries, 1}, {keys}, {}};
  if (g.pick(3) > 0) scores = g.kept(g.add(g.shaped(masks[g.pick(5)]), scores));
  const Output y =
      multiply(g.kept(g("Softmax", {scores})), operand({batch, shared, keys, 1 + g.pick(40)}),
               false, "acbe,aecd->abcd");
  return g("Transpose", {y, g.ints({4}, order())});
}

Output inverted_residual(Block& g) {
  const int64_t inputs = 1 + g.pick(20);
  const int64_t wide = (2 * inputs) + g.pick(50);
  const int64_t taps = 1 + g.pick(5);
  const int64_t stride = 1 + g.pick(2);
  const int64_t rate = stride == 1 ? 1 + g.pick(2) : 1;
  const Output x = g.shaped({1 + g.pick(2), 9 + g.pick(50), 9 + g.pick(30), inputs});
  Output y = g.kept(g.convolve(x, g.weights({1, 1, inputs, wide})));
  if (g.pick(2) == 0) y = g.batch_norm(y, wide).output();
  y = g.activated(y);
  const bool is_same = g.pick(2) == 0;
  if (!is_same) y = g("Pad", {y, g.ints({4, 2}, {0, 0, g.pick(12), 1, 0, g.pick(3), 0, 0})});
  y = g("DepthwiseConv2dNative", {y, g.weights({taps, taps, wide, 1})},
        {{"strides", Ints{1, stride, stride, 1}},
         {"dilations", Ints{1, rate, rate, 1}},
         {"padding", is_same ? "SAME" : "VALID"}});
  return g.activated(g.batch_norm(y, wide).output());
}

Output dense_with_reshapes(Block& g) {
  const int64_t rows = 1 + g.pick(9);
  const Shape rest = g.pick(2) == 0 ? Shape{12} : Shape{3, 4};
  Output y = g.kept(
      g.reshaped(g("MatMul", {g.fed({2 * rows, 5}), g.weights({5, 12})}), Shape{2, rows} + rest));
  const bool is_vector = g.pick(3) == 0;
  y = g.kept(is_vector ? g("BiasAdd", {y, g.weights({rest[-1]})}) : g.add(y, g.weights(rest)));
  return g.activated(y);
}

Output normalized_first(Block& g) {
  const int64_t channels = 1 + g.pick(20);
  const bool is_last = g.pick(2) == 0;
  const Output x = g.shaped(is_last ? Shape{2, 7, 9, channels} : Shape{2, channels, 7, 9});
  const auto vector = [&] { return g.weights({channels}, 1, 2); };
  const Output y = g("FusedBatchNormV3", {x, vector(), vector(), vector(), vector()},
                     {{"is_training", false}, {"data_format", is_last ? "NHWC" : "NCHW"}});
  return g.activated(g.kept(y));
}

// h = tanh(x[i] w + b + h), with the list as a constant of the loop or carried through it.
Output recurrent(Block& g) {
  const int32_t length = g.pick(6);
  const Output x = g.kept(g("Neg", {g.fed({length + g.pick(2), 2, 5})}));
  const Output each = g.ints({2}, {-1, 5});
  const Output list = g("TensorListFromTensor", {x, each});
  const auto enter = [&](const Output& value, bool is_constant) {
    return g("Enter", {value}, {{"frame_name", "loop"}, {"is_constant", is_constant}});
  };
  const auto carry = [&](const Output& value) {
    const Output first = enter(value, false);
    return g.node("Merge", {std::vector{first, first}});
  };
  const auto close = [&](const Operation& head, const Output& next) {
    const GraphState& state = GraphState::of(g.graph);
    GraphState::reconnect(state.node_of(head), 1, state.value_of(g("NextIteration", {next})));
  };
  const Operation count = carry(g.ints({}, {0}));
  const Operation state = carry(g.fed({2, 7}));
  const Output goes_on = g("Less", {count.output(), enter(g.ints({}, {length}), true)});
  const auto fork = [&](const Operation& head) {
    return g.node("Switch", {head.output(), goes_on});
  };
  const Output i = fork(count).output(1);
  const Operation h = fork(state);
  Output elements = enter(list, true);
  if (g.pick(2) == 0) {
    const Operation head = carry(list);
    close(head, elements = g("Identity", {fork(head).output(1)}));
  }
  const Output item =
      g("TensorListGetItem", {elements, i, enter(each, true)}, {{"element_dtype", kFloat32}});
  const bool flips = g.pick(2) == 0;
  Output y = g("MatMul", {item, enter(g.weights(flips ? Shape{7, 5} : Shape{5, 7}), true)},
               {{"transpose_b", flips}});
  if (g.pick(2) == 0) y = g("BiasAdd", {y, enter(g.weights({7}), true)});
  close(state, g("Tanh", {g.add(y, h.output(1))}));
  close(count, g.add(i, enter(g.ints({}, {1}), true)));
  return g("Exit", {h.output(0)});
}

TEST(RandomBlocks, ProductsOfAListsElements) {
  EXPECT_EQ(count_fused(30, "EnsureShape _FusedProduct", recurrent), 30);
}

TEST(RandomBlocks, ElementwiseChains) {
  EXPECT_GT(count_fused(200, "_Elementwise", elementwise), 120);
}

TEST(RandomBlocks, Attention) { EXPECT_EQ(count_fused(120, "_Attention", attention), 120); }

TEST(RandomBlocks, ExpansionsAndDepthwiseConvolutions) {
  EXPECT_EQ(count_fused(60, "_ExpandedDepthwise", inverted_residual), 60);
}

TEST(RandomBlocks, ReshapesInsideADenseLayer) {
  EXPECT_EQ(count_fused(30, "_FusedProduct Reshape", dense_with_reshapes), 30);
  Block g;
  const Output x = g.input();
  const Output rows = g.reshaped(g("MatMul", {x, g.weights({5, 12})}), {2, kUnknown, 3, 4});
  EXPECT_EQ(g.steps({x}, {g.gelu(g.add(rows, g.weights({3, 4})))}), "_FusedProduct Reshape");
}

TEST(RandomBlocks, BatchNormWithoutAConvolution) {
  EXPECT_EQ(count_fused(20, "Reshape _Elementwise", normalized_first), 20);
}

}  // namespace
}  // namespace tailrace
