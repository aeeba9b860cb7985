// Matrix products.

#include <algorithm>

#include "gpu/multiply.h"
#include "gpu/ops/table.h"
#include "ops/linalg/equation.h"

namespace tailrace::gpu {
namespace {

// Brings an operand into the form that the library takes, if it is not in it.
struct Preparation {
  Preparation() = default;
  Preparation(DType dtype, const Shape& to, const Layout& from)
      : box(to), copy(Map::copy(dtype, to, from, Layout::dense(to))) {}

  Tensor operator()(const Tensor& tensor) const {
    if (!copy) return tensor;
    Tensor prepared = device().allocate(tensor.dtype(), box);
    (*copy)(tensor, prepared);
    return prepared;
  }

  Shape box;
  std::optional<Map> copy;
};

DeviceKernel multiplying(const Use& use, bool transposes_a, bool transposes_b,
                         const Epilogue& epilogue = {}) {
  const DType dtype = use.dtype();
  if (!kRealTypes.has(dtype) || use.input(0).dtype != dtype || use.input(1).dtype != dtype)
    return {};
  const Shape& a = use.input(0).shape;
  const Shape& b = use.input(1).shape;
  const Shape batch = broadcast(subshape(a, 0, -2), subshape(b, 0, -2));
  Product p{dtype,
            use.allows_tf32,
            a[transposes_a ? -1 : -2],
            b[transposes_b ? -2 : -1],
            a[transposes_a ? -2 : -1],
            transposes_a,
            transposes_b,
            batch.elements()};
  if (p.batch * p.m * p.n != use.shape().elements()) return {};
  p.repeats_a = p.batch > 1 && product(a, 0, -2) == 1;
  p.repeats_b = p.batch > 1 && product(b, 0, -2) == 1;
  std::array<Preparation, 2> prepare;
  for (int i = 0; i < 2; ++i) {
    const Shape& own = use.input(i).shape;
    const Shape all = batch + subshape(own, -2);
    if (product(own, 0, -2) > 1 && own.elements() != all.elements()) {
      prepare[i] = {dtype, all, Layout::broadcast(own, all.rank())};
    }
  }
  if (p.repeats_b && !transposes_a) {  // The batch is one tall matrix.
    p.m *= std::exchange(p.batch, 1);
    p.repeats_b = false;
  }
  if (!p.is_within_limits()) return {};
  const bool gains_by_flip = p.uses_tensor_cores() && !transposes_b && b.rank() == 2;
  return [=, flipped = Rearranged(b, {1, 0})](DeviceCall& c) mutable {
    const bool flips = gains_by_flip && c.is_fixed(1);
    Product product = p;
    product.transposes_b |= flips;
    multiply(product, prepare[0](c.on_device(0)),
             flips ? flipped.of(c.on_device(1), true) : prepare[1](c.on_device(1)), c.output(),
             epilogue, epilogue.inputs_of(c));
  };
}

DeviceKernel matrix_product(const Use& use) {
  const bool is_fused = use.type() == "_FusedProduct";
  if (is_fused && use.attr<Shape>("packed_from").has_rank()) return {};
  return multiplying(use, use.attr<bool>("transpose_a"), use.attr<bool>("transpose_b"),
                     is_fused ? Epilogue(use.site) : Epilogue());
}

DeviceKernel batch_product(const Use& use) {
  return multiplying(use, use.attr<bool>("adj_x"), use.attr<bool>("adj_y"));
}

using Labels = Equation::Labels;

bool has(const Labels& labels, int64_t label) { return std::ranges::count(labels, label) > 0; }

Labels operator+(Labels a, const Labels& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Shape shape_of(const Labels& labels, const Equation::Sizes& sizes) {
  Shape shape;
  for (const int64_t label : labels) shape.push_back(sizes.at(label));
  return shape;
}

// A tensor of `shape` with the axes `from`, read along the axes `to`.
Layout layout_along(const Shape& shape, const Labels& from, const Labels& to) {
  const Ints strides = Layout::broadcast(shape, shape.rank()).strides;
  Layout layout;
  for (const int64_t label : to) {
    int64_t stride = 0;
    for (size_t i = 0; i < from.size(); ++i) stride += from[i] == label ? strides[i] : 0;
    layout.strides.push_back(stride);
  }
  return layout;
}

// Two operands whose labels are all in the output or in both, as one batch of products.
DeviceKernel einsum(const Use& use) {
  const DType dtype = use.dtype();
  if (use.site.inputs().size() != 2 || !kRealTypes.has(dtype)) return {};
  const Equation equation(use.attr<std::string>("equation"), 2);
  const Shapes shapes{use.input(0).shape, use.input(1).shape};
  const Equation::Sizes sizes = equation.sizes(shapes);
  const std::array labels{Equation::labels(equation.inputs[0], shapes[0].rank()),
                          Equation::labels(equation.inputs[1], shapes[1].rank())};
  const Labels output = Equation::labels(equation.output, use.shape().rank());
  Labels batch;
  Labels rows;
  Labels columns;
  Labels inner;
  for (const int64_t label : output) {
    if (has(batch + rows + columns, label)) return {};
    (!has(labels[0], label) ? columns : has(labels[1], label) ? batch : rows).push_back(label);
  }
  for (const int64_t label : labels[0] + labels[1]) {
    if (has(output, label) || has(inner, label)) continue;
    if (!has(labels[0], label) || !has(labels[1], label)) return {};
    inner.push_back(label);
  }

  const auto size_of_all = [&](const Labels& some) { return shape_of(some, sizes).elements(); };
  Product p{dtype, use.allows_tf32, size_of_all(rows), size_of_all(columns), size_of_all(inner)};
  p.batch = size_of_all(batch);
  if (!p.is_within_limits()) return {};
  std::array<Preparation, 3> prepare;
  const auto arrange = [&](int i, const Labels& first, const Labels& second, bool& transposes) {
    const bool is_whole = shapes[i] == shape_of(labels[i], sizes);
    const Labels wanted = batch + first + second;
    if (is_whole && labels[i] == wanted) return;
    transposes = is_whole && labels[i] == batch + second + first;
    if (transposes) return;
    prepare[i] = {dtype, shape_of(wanted, sizes), layout_along(shapes[i], labels[i], wanted)};
  };
  arrange(0, rows, inner, p.transposes_a);
  arrange(1, inner, columns, p.transposes_b);
  const Labels computed = batch + rows + columns;
  const Shape shape = shape_of(computed, sizes);
  if (computed != output) prepare[2] = {dtype, use.shape(), layout_along(shape, computed, output)};
  return [=](DeviceCall& c) {
    Tensor y = device().allocate(dtype, shape);
    multiply(p, prepare[0](c.on_device(0)), prepare[1](c.on_device(1)), y);
    c.set_output(0, prepare[2](y));
  };
}

}  // namespace

void add_products(OpList& list) {
  list.add({"MatMul", "_FusedProduct"}, matrix_product);
  list.add({"BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}, batch_product);
  list.add({"Einsum"}, einsum);
}

}  // namespace tailrace::gpu
