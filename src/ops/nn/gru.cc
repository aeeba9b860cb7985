// The block GRU cell:
//
//     r, u = sigmoid([x, h] w_ru + b_ru)    c = tanh([x, h r] w_c + b_c)    h' = c + u (h - c)

#include "ops/nn/recurrent.h"

namespace tailrace {
namespace {

CellSize checked_size(const Site& site) {
  CellSize size(with_rank(site.input(0).shape, 2, "x"),
                with_rank(site.input(1).shape, 2, "h_prev"));
  size.batch = merge_dims(size.batch, site.input(1).shape[0], "the batch sizes of x and h_prev");
  check_shapes(site, 2, 3, size.weights(2));
  check_shapes(site, 3, 4, size.weights(1));
  check_shapes(site, 4, 5, {size.gates(2)[1]});
  check_shapes(site, 5, 6, {size.cells});
  check_shapes(site, 6, site.inputs().size(), size.state());
  return size;
}

struct GRUBlockCell : Op {
  static constexpr auto signature =
      "GRUBlockCell(x: T, h_prev: T, w_ru: T, w_c: T, b_ru: T, b_c: T) -> (r: T, u: T, c: T, h: "
      "T); T: type in [float32]";

  static Shape shape(const Site& site) { return checked_size(site).state(); }
  static void run(Call& call, const Tensor& x, const Tensor& h_prev) {
    const CellSize size(x.shape(), h_prev.shape());
    const int64_t cells = size.cells;
    float* r = call.out<float>(0);
    float* u = call.out<float>(1);
    float* c = call.out<float>(2);
    float* h = call.out<float>(3);
    if (h_prev.size() == 0) return;
    const auto layer = [&](const float* state, int which, int64_t n, simd::UnaryOp function,
                           float* y) {
      const float* w = call.in<float>(2 + which);
      project(x.data<float>(), w, {size.batch, n, size.inputs}, y, {call.in<float>(4 + which)});
      project(state, w + (size.inputs * n), {size.batch, n, cells}, y,
              {nullptr, y, n, simd::Activation::of(function)});
    };
    Call::Scratch gates = call.scratch(kFloat32, 2 * h_prev.size());
    float* ru = gates.tensor.data<float>();
    const float* before = h_prev.data<float>();
    layer(before, 0, 2 * cells, simd::UnaryOp::kSigmoid, ru);
    for (int64_t row = 0; row < size.batch; ++row, ru += 2 * cells) {
      std::copy_n(ru, cells, r + (row * cells));
      std::copy_n(ru + cells, cells, u + (row * cells));
    }
    for (int64_t i = 0; i < h_prev.size(); ++i) h[i] = before[i] * r[i];
    layer(h, 1, cells, simd::UnaryOp::kTanh, c);
    for (int64_t i = 0; i < h_prev.size(); ++i) h[i] = c[i] + (u[i] * (before[i] - c[i]));
  }
  // Only the new state takes a gradient.
  static Grads gradient(Backprop& b) {
    const Values d = multi_op("GRUBlockCellGrad", {b.x(0), b.x(1), b.x(2), b.x(3), b.x(4), b.x(5),
                                                   b.y(0), b.y(1), b.y(2), b.dy(3)});
    return {d[0],
            d[1],
            weights_gradient(b.x(0), b.x(1), d[3]),
            weights_gradient(b.x(0), b.x(1) * b.y(0), d[2]),
            sum(d[3], 0),
            sum(d[2], 0)};
  }
};

struct GRUBlockCellGrad : Op {
  static constexpr auto signature =
      "GRUBlockCellGrad(x: T, h_prev: T, w_ru: T, w_c: T, b_ru: T, b_c: T, r: T, u: T, c: T, d_h: "
      "T) -> (d_x: T, d_h_prev: T, d_c_bar: T, d_r_bar_u_bar: T); T: type in [float32]";

  static Shapes shape(const Site& site) {
    const CellSize size = checked_size(site);
    return {{size.batch, size.inputs}, size.state(), size.state(), size.gates(2)};
  }
  static void run(Call& call, const Tensor& x, const Tensor& h_prev, const Tensor& w_ru,
                  const Tensor& w_c) {
    const auto [batch, inputs, cells] = CellSize(x.shape(), h_prev.shape());
    const float* h = h_prev.data<float>();
    const float* r = call.in<float>(6);
    const float* u = call.in<float>(7);
    const float* c = call.in<float>(8);
    const float* d_new = call.in<float>(9);
    float* d_x = call.out<float>(0);
    float* d_h = call.out<float>(1);
    float* d_c = call.out<float>(2);
    float* d_ru = call.out<float>(3);

    for (int64_t i = 0; i < h_prev.size(); ++i)
      d_c[i] = d_new[i] * (1 - u[i]) * (1 - (c[i] * c[i]));
    project(d_c, w_c.data<float>(), {batch, inputs, cells}, d_x, {}, true);
    project(d_c, w_c.data<float>() + (inputs * cells), {batch, cells, cells}, d_h, {}, true);
    for (int64_t i = 0; i < h_prev.size(); ++i) {
      float* gate = d_ru + i + (i / cells * cells);
      gate[0] = d_h[i] * h[i] * r[i] * (1 - r[i]);
      gate[cells] = d_new[i] * (h[i] - c[i]) * u[i] * (1 - u[i]);
      d_h[i] = (d_h[i] * r[i]) + (d_new[i] * u[i]);
    }
    project(d_ru, w_ru.data<float>(), {batch, inputs, 2 * cells}, d_x, {nullptr, d_x, inputs},
            true);
    project(d_ru, w_ru.data<float>() + (inputs * 2 * cells), {batch, cells, 2 * cells}, d_h,
            {nullptr, d_h, cells}, true);
  }
};

}  // namespace

OpTable gru_ops() { return table<GRUBlockCell, GRUBlockCellGrad>; }

}  // namespace tailrace
