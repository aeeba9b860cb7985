// The block LSTM, for one step and for a whole sequence. With the peepholes in brackets:
//
//     i, ci, f, o = [x, h] w + b
//     i = sigmoid(i [+ cs wci])    ci = tanh(ci)    f = sigmoid(f + forget_bias [+ cs wcf])
//     cs' = clip(ci i + cs f)      co = tanh(cs')   o = sigmoid(o [+ cs' wco])    h' = co o

#include <algorithm>

#include "graph/builder.h"
#include "ops/nn/recurrent.h"
#include "simd/reduce.h"

namespace tailrace {
namespace {

// The inputs, after the length that only the sequence ops have. The gradient ops go on with the
// forward op's outputs, and end with the gradients of cs and h.
enum Input : uint8_t { kX, kCsPrev, kHPrev, kW, kWci, kWcf, kWco, kB, kSaved };
enum Output : uint8_t { kI, kCs, kF, kO, kCi, kCo, kH, kOutputs };

struct Variant {
  /// 1 if the op takes a sequence.
  int first;
  /// The places of the two gates whose order differs between versions.
  int64_t ci_gate;
  int64_t f_gate;
};

constexpr Variant kCell{0, 1, 2};
constexpr Variant kSequence{1, 1, 2};
constexpr Variant kSequenceV2{1, 2, 1};

CellSize checked_size(const Site& site, int first) {
  if (first == 1) with_rank(site.input(0).shape, 0, "seq_len_max");
  const Shape x = with_rank(site.input(first + kX).shape, 2 + first, "x");
  CellSize size(x, with_rank(site.input(first + kCsPrev).shape, 2, "cs_prev"));
  const int64_t biases = with_rank(site.input(first + kB).shape, 1, "b")[0];
  if (size.cells == kUnknown && biases != kUnknown) size.cells = biases / 4;
  check_shapes(site, first + kCsPrev, first + kW, size.state());
  check_shapes(site, first + kW, first + kWci, size.weights(4));
  check_shapes(site, first + kWci, first + kB, {size.cells});
  check_shapes(site, first + kB, first + kSaved, {size.gates(4)[1]});
  check_shapes(site, first + kSaved, site.inputs().size(), with_dim(x, -1, size.cells));
  return size;
}

// One run of any of the ops.
class Lstm {
 public:
  Lstm(Call& call, const Variant& variant, bool peeps)
      : c_(call),
        variant_(variant),
        size_(call.input(variant.first + kX).shape(), call.input(variant.first + kCsPrev).shape()),
        area_(size_.batch * size_.cells),
        width_(4 * size_.cells),
        steps_(variant.first == 0 ? 1 : to_int(call.input(0))),
        peeps_(peeps) {
    const int64_t longest = variant.first == 0 ? 1 : call.input(1).dim(0);
    require(steps_ >= 0 && steps_ <= longest, "seq_len_max must be from 0 to {}, but is {}",
            longest, steps_);
    for (int i = 0; i < call.num_outputs(); ++i) fill_zeros(call.output(i));
    if (area_ == 0) steps_ = 0;
  }

  void forward(float forget_bias, float clip) const {
    Call::Scratch scratch = c_.scratch(kFloat32, steps_ * area_ * 4);
    float* gates = scratch.tensor.data<float>();
    project(in(kX), in(kW), {steps_ * size_.batch, width_, size_.inputs}, gates, {in(kB)});
    for (int64_t t = 0; t < steps_; ++t, gates += area_ * 4) {
      c_.check_interrupt();
      const auto out = [&](Output which) { return c_.out<float>(which) + (t * area_); };
      const auto activate = [&](Output which, int64_t gate, float bias, Input peephole,
                                const float* cs) {
        gather_gate(gates + (gate * size_.cells), bias, peeps_ ? cs : nullptr, in(peephole),
                    out(which));
        simd::unary(which == kCi ? simd::UnaryOp::kTanh : simd::UnaryOp::kSigmoid, out(which),
                    out(which), area_);
      };
      const float* cs_prev = t == 0 ? in(kCsPrev) : out(kCs) - area_;
      project(t == 0 ? in(kHPrev) : out(kH) - area_, state_weights(),
              {size_.batch, width_, size_.cells}, gates, {nullptr, gates, width_});
      activate(kI, 0, 0, kWci, cs_prev);
      activate(kCi, variant_.ci_gate, 0, kWci, nullptr);
      activate(kF, variant_.f_gate, forget_bias, kWcf, cs_prev);
      float* cs = out(kCs);
      const float* i = out(kI);
      const float* ci = out(kCi);
      const float* f = out(kF);
      for (int64_t at = 0; at < area_; ++at) {
        cs[at] = (ci[at] * i[at]) + (cs_prev[at] * f[at]);
        if (clip > 0) cs[at] = std::clamp(cs[at], -clip, clip);
      }
      simd::unary(simd::UnaryOp::kTanh, cs, out(kCo), area_);
      activate(kO, 3, 0, kWco, cs);
      simd::binary(simd::BinaryOp::kMul, simd::Operands::kVectorVector, out(kCo), out(kO), out(kH),
                   area_);
    }
  }

  void backward_cell() const {
    if (steps_ == 0) return;
    const std::vector<float> nothing(area_);
    step_back(0, nothing.data(), c_.out<float>(0), c_.out<float>(1), 2);
  }

  void backward_sequence() const {
    if (steps_ == 0) return;
    const auto [batch, inputs, cells] = size_;
    Call::Scratch scratch = c_.scratch(kFloat32, steps_ * area_ * 4);
    float* d_gates = scratch.tensor.data<float>();
    float* d_h = c_.out<float>(2);
    for (int64_t t = steps_ - 1; t >= 0; --t) {
      c_.check_interrupt();
      step_back(t, d_h, c_.out<float>(1), d_gates + (t * area_ * 4), 4);
      project(d_gates + (t * area_ * 4), state_weights(), {batch, cells, width_}, d_h, {}, true);
    }
    const int64_t rows = steps_ * batch;
    project(d_gates, in(kW), {rows, inputs, width_}, c_.out<float>(0), {}, true);
    float* d_w = c_.out<float>(3);
    float* d_state = d_w + (inputs * width_);
    simd::gemm({inputs, width_, rows}, {in(kX), inputs, true}, {d_gates, width_}, {d_w, width_});
    simd::gemm({cells, width_, batch}, {in(kHPrev), cells, true}, {d_gates, width_},
               {d_state, width_});
    simd::gemm({cells, width_, rows - batch}, {saved(kH, 0), cells, true},
               {d_gates + (area_ * 4), width_}, {d_state, width_}, {nullptr, d_state, width_});
    simd::reduce(simd::Reduction::kSum, d_gates, c_.out<float>(7), 1, rows, width_);
  }

 private:
  const float* in(Input which) const { return c_.in<float>(variant_.first + which); }
  const float* state_weights() const { return in(kW) + (size_.inputs * width_); }
  const float* saved(Output which, int64_t t) const {
    return c_.in<float>(variant_.first + kSaved + which) + (t * area_);
  }

  void gather_gate(const float* gate, float bias, const float* cs, const float* peephole,
                   float* y) const {
    for (int64_t row = 0; row < size_.batch; ++row, gate += width_, y += size_.cells) {
      for (int64_t j = 0; j < size_.cells; ++j) y[j] = gate[j] + bias;
      for (int64_t j = 0; cs != nullptr && j < size_.cells; ++j) {
        y[j] += cs[(row * size_.cells) + j] * peephole[j];
      }
    }
  }

  // `later_h` and `d_cs` are what the later steps have sent back, and `d_cs` is brought up to date.
  // The peepholes' gradients are added to three outputs from `first_peephole` on.
  void step_back(int64_t t, const float* later_h, float* d_cs, float* d_gates,
                 int first_peephole) const {
    const int last = c_.inputs().size() - 1;
    const float* cs_grad = c_.in<float>(last - 1) + (t * area_);
    const float* h_grad = c_.in<float>(last) + (t * area_);
    const float* cs_prev = t == 0 ? in(kCsPrev) : saved(kCs, t - 1);
    const float* i = saved(kI, t);
    const float* f = saved(kF, t);
    const float* o = saved(kO, t);
    const float* ci = saved(kCi, t);
    const float* co = saved(kCo, t);
    const int64_t cells = size_.cells;
    for (int64_t row = 0, at = 0; row < size_.batch; ++row, d_gates += width_) {
      for (int64_t j = 0; j < cells; ++j, ++at) {
        const float d_h = h_grad[at] + later_h[at];
        const float d_o = d_h * co[at] * o[at] * (1 - o[at]);
        float d_state = (d_h * o[at] * (1 - (co[at] * co[at]))) + cs_grad[at] + d_cs[at];
        if (peeps_) d_state += d_o * in(kWco)[j];
        const float d_i = d_state * ci[at] * i[at] * (1 - i[at]);
        const float d_f = d_state * cs_prev[at] * f[at] * (1 - f[at]);
        d_gates[j] = d_i;
        d_gates[(variant_.ci_gate * cells) + j] = d_state * i[at] * (1 - (ci[at] * ci[at]));
        d_gates[(variant_.f_gate * cells) + j] = d_f;
        d_gates[(3 * cells) + j] = d_o;
        d_cs[at] = d_state * f[at];
        if (!peeps_) continue;
        d_cs[at] += (d_i * in(kWci)[j]) + (d_f * in(kWcf)[j]);
        c_.out<float>(first_peephole)[j] += d_i * cs_prev[at];
        c_.out<float>(first_peephole + 1)[j] += d_f * cs_prev[at];
        c_.out<float>(first_peephole + 2)[j] += d_o * saved(kCs, t)[at];
      }
    }
  }

  Call& c_;
  Variant variant_;
  CellSize size_;
  int64_t area_;
  int64_t width_;
  int64_t steps_;
  bool peeps_;
};

struct LstmOp : Op {
  static constexpr DTypes computes_in = kFloat32;
  bool peeps = attr<bool>("use_peephole");

  // Only cs and h take gradients. `saved` outputs are handed to the gradient op.
  Values backward(Backprop& b, std::string_view type, int saved) const {
    std::vector<Operand> inputs;
    for (const Value& x : b.xs(0, b.num_inputs())) inputs.emplace_back(x);
    for (int i = 0; i < saved; ++i) inputs.emplace_back(b.y(i));
    inputs.emplace_back(b.dy(kCs));
    inputs.emplace_back(b.dy(kH));
    return op_node(type, inputs, attrs_named({"use_peephole"})).all_outputs();
  }
};

template <const Variant& kVariant>
struct Forward : LstmOp {
  static Shape shape(const Site& site) {
    const CellSize size = checked_size(site, kVariant.first);
    return kVariant.first == 0 ? size.state() : Shape{site.input(1).shape[0]} + size.state();
  }
  void run(Call& c) const {
    Lstm(c, kVariant, peeps).forward(attr<float>("forget_bias", 0), attr<float>("cell_clip"));
  }
  Grads gradient(Backprop& b) const {
    const bool is_v2 = &kVariant == &kSequenceV2;
    Grads grads(1);
    for (const Value& d : backward(b, is_v2 ? "BlockLSTMGradV2" : "BlockLSTMGrad", kOutputs)) {
      grads.emplace_back(d);
    }
    return grads;
  }
};

struct LSTMBlockCell : Forward<kCell> {
  static constexpr auto signature =
      "LSTMBlockCell(x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, wco: T, b: T) -> (i: T, "
      "cs: T, f: T, o: T, ci: T, co: T, h: T); forget_bias: float = 1; cell_clip: float = 3; "
      "use_peephole: bool = false; T: type in [float16, float32]";

  Grads gradient(Backprop& b) const {
    const Values d = backward(b, "LSTMBlockCellGrad", kH);
    const Value both = op("MatMul", {d[1], b.x(kW)}, {{"transpose_b", true}});
    const Value sizes = op("Pack", {Values{dim_of(b.x(kX), 1), dim_of(b.x(kHPrev), 1)}});
    const Values parts = multi_op("SplitV", {both, sizes, 1}, {{"num_split", 2}});
    return {parts[0], d[0], parts[1], weights_gradient(b.x(kX), b.x(kHPrev), d[1]),
            d[2],     d[3], d[4],     sum(d[1], 0)};
  }
};

struct BlockLSTM : Forward<kSequence> {
  static constexpr auto signature =
      "BlockLSTM(seq_len_max: int64, x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, wco: T, b: "
      "T) -> (i: T, cs: T, f: T, o: T, ci: T, co: T, h: T); forget_bias: float = 1; cell_clip: "
      "float = 3; use_peephole: bool = false; T: type in [float16, float32]";
};

struct BlockLSTMV2 : Forward<kSequenceV2> {
  static constexpr auto signature =
      "BlockLSTMV2(seq_len_max: int64, x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, wco: T, "
      "b: T) -> (i: T, cs: T, f: T, o: T, ci: T, co: T, h: T); cell_clip: float = 0; use_peephole: "
      "bool = false; T: type in [float16, float32]";
};

struct LSTMBlockCellGrad : LstmOp {
  static constexpr auto signature =
      "LSTMBlockCellGrad(x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, wco: T, b: T, i: T, "
      "cs: T, f: T, o: T, ci: T, co: T, cs_grad: T, h_grad: T) -> (cs_prev_grad: T, dicfo: T, "
      "wci_grad: T, wcf_grad: T, wco_grad: T); use_peephole: bool; T: type in [float16, float32]";

  static Shapes shape(const Site& site) {
    const CellSize size = checked_size(site, 0);
    return {size.state(), size.gates(4), {size.cells}, {size.cells}, {size.cells}};
  }
  void run(Call& c) const { Lstm(c, kCell, peeps).backward_cell(); }
};

struct BlockLSTMGrad : LstmOp {
  static constexpr auto signature =
      "BlockLSTMGrad(seq_len_max: int64, x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, wco: "
      "T, b: T, i: T, cs: T, f: T, o: T, ci: T, co: T, h: T, cs_grad: T, h_grad: T) -> (x_grad: T, "
      "cs_prev_grad: T, h_prev_grad: T, w_grad: T, wci_grad: T, wcf_grad: T, wco_grad: T, b_grad: "
      "T); use_peephole: bool; T: type in [float16, float32]";

  static Shapes shape(const Site& site) {
    const CellSize size = checked_size(site, 1);
    const Shape row{size.cells};
    return {with_rank(site.input(1).shape, 3, "x"),
            size.state(),
            size.state(),
            size.weights(4),
            row,
            row,
            row,
            {size.gates(4)[1]}};
  }
  void run(Call& c) const { Lstm(c, kSequence, peeps).backward_sequence(); }
};

struct BlockLSTMGradV2 : BlockLSTMGrad {
  static constexpr auto signature =
      "BlockLSTMGradV2(seq_len_max: int64, x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, wco: "
      "T, b: T, i: T, cs: T, f: T, o: T, ci: T, co: T, h: T, cs_grad: T, h_grad: T) -> (x_grad: T, "
      "cs_prev_grad: T, h_prev_grad: T, w_grad: T, wci_grad: T, wcf_grad: T, wco_grad: T, b_grad: "
      "T); use_peephole: bool; T: type in [float16, float32]";

  void run(Call& c) const { Lstm(c, kSequenceV2, peeps).backward_sequence(); }
};

}  // namespace

OpTable lstm_ops() {
  return table<LSTMBlockCell, BlockLSTM, BlockLSTMV2, LSTMBlockCellGrad, BlockLSTMGrad,
               BlockLSTMGradV2>;
}

}  // namespace tailrace
