// Attention, which the planner makes of two products, a softmax and the transposes around them:
//
//     y = softmax(q k * scale + mask) v
//
// Each of `q_axes`, `k_axes` and `v_axes` is the permutation that makes its input such a batch of
// matrices, and `y_axes` the one that makes the output of such a batch.

#include "simd/attention.h"

#include <algorithm>

#include "graph/op.h"
#include "tensor/strided_copy.h"

namespace tailrace {
namespace {

// A batch of matrices within a tensor.
class Matrices {
 public:
  // `axes` are those of the tensor that stand for the batch's, with -1 for one that it lacks.
  Matrices(const Shape& stored, const Ints& axes) {
    const Ints dense = strides_of(stored);
    for (const int64_t axis : axes) {
      strides_.push_back(axis < 0 || stored[static_cast<int>(axis)] == 1 ? 0 : dense[axis]);
    }
    is_transposed_ = axes.back() >= 0 && axes.back() != stored.rank() - 1;
  }

  int64_t offset(const Shape& batch, int64_t index) const {
    int64_t sum = 0;
    for (int i = batch.rank() - 1; i >= 0; index /= batch[i--])
      sum += index % batch[i] * strides_[i];
    return sum;
  }
  int64_t stride() const { return strides_.end()[is_transposed_ ? -1 : -2]; }
  simd::Matrix at(const float* data, const Shape& batch, int64_t index) const {
    return {data == nullptr ? nullptr : data + offset(batch, index), stride(), is_transposed_};
  }

 private:
  Ints strides_;
  bool is_transposed_;
};

struct Attention : Op {
  static constexpr auto signature =
      "_Attention(q: float32, k: float32, v: float32, mask: masks * float32) -> (y: float32); "
      "masks: int >= 0; scale: float; q_axes: list(int); k_axes: list(int); v_axes: list(int); "
      "y_axes: list(int)";
  float scale = attr<float>("scale");
  std::array<Ints, 3> axes{attr<Ints>("q_axes"), attr<Ints>("k_axes"), attr<Ints>("v_axes")};
  Ints y_axes = attr<Ints>("y_axes");
  int rank = static_cast<int>(y_axes.size());

  void check() const {
    const auto fits = [&](const Ints& order) {
      permuted(Shape::unknown(rank), order);
      return order.back() == rank - 1 || order[rank - 2] == rank - 1;
    };
    require(
        rank >= 2 && std::ranges::all_of(axes, fits) && fits(y_axes) && y_axes.back() == rank - 1,
        "a matrix must include its tensor's last axis");
  }

  Shape batch_of(const Site& site, int input) const {
    return permuted(with_rank(site.input(input).shape, rank, "an operand"), axes[input]);
  }
  static Shape product_shape(const Shape& a, const Shape& b) {
    merge_dims(a[-1], b[-2], "the matrices' inner dimensions");
    return broadcast(subshape(a, 0, -2), subshape(b, 0, -2)) + Shape{a[-2], b[-1]};
  }
  Shape scores_shape(const Site& site) const {
    return product_shape(batch_of(site, 0), batch_of(site, 1));
  }
  Shape result_shape(const Site& site, const Fact* mask) const {
    const Shape masked = broadcast(scores_shape(site), mask != nullptr ? mask->shape : Shape());
    return product_shape(with_rank(masked, rank, "the masked scores"), batch_of(site, 2));
  }
  Shape shape(const Site& site, const Fact& /*q*/, const Fact& /*k*/, const Fact& /*v*/,
              const Fact* mask) const {
    return permuted(result_shape(site, mask), y_axes);
  }

  Tensor step_by_step(Tensors inputs) const {
    const auto batch = [&](int i) { return transposed(inputs[i], axes[i]); };
    Tensor scores =
        evaluate("Mul", {evaluate("BatchMatMulV2", {batch(0), batch(1)}), Tensor::scalar(scale)});
    if (inputs.size() > 3) scores = evaluate("AddV2", {std::move(scores), inputs[3]});
    return transposed(
        evaluate("BatchMatMulV2", {evaluate("Softmax", {std::move(scores)}), batch(2)}), y_axes);
  }

  Kernel kernel(const Site& site, const Fact& q, const Fact& k, const Fact& v,
                const Fact* mask) const {
    const Shape scores = scores_shape(site);
    const Shape result = result_shape(site, mask);
    const Shape batch = subshape(result, 0, -2);
    const Shape added = mask != nullptr ? mask->shape : scores;
    const simd::AttentionShape size{batch.elements(), scores[-2], scores[-1], batch_of(site, 0)[-1],
                                    result[-1]};
    if (result.elements() == 0 || size.keys == 0 || size.depth == 0 || result[-2] != size.queries ||
        added.rank() == 0 || added[-1] != size.keys) {
      return [this](Call& c) { c.set_output(0, step_by_step(c.inputs())); };
    }
    Ints mask_axes(rank);
    Ints stored_axes(rank);
    for (int i = 0; i < rank; ++i) {
      mask_axes[i] = std::max(i + added.rank() - rank, -1);
      stored_axes[y_axes[i]] = i;
    }
    const std::array<Matrices, 5> all{{{q.shape, axes[0]},
                                       {k.shape, axes[1]},
                                       {v.shape, axes[2]},
                                       {added, mask_axes},
                                       {site.shape(), stored_axes}}};
    return [=, this](Call& c) {
      const float* data[] = {c.in<float>(0), c.in<float>(1), c.in<float>(2),
                             c.inputs().size() > 3 ? c.in<float>(3) : nullptr};
      float* y = c.out<float>();
      simd::attend(size, scale, [&](int64_t head) {
        const auto input = [&](int i) { return all[i].at(data[i], batch, head); };
        return simd::AttentionHead{input(0),
                                   input(1),
                                   input(2),
                                   input(3),
                                   {y + all[4].offset(batch, head), all[4].stride()}};
      });
    };
  }
};

}  // namespace

OpTable attention_ops() { return table<Attention>; }

}  // namespace tailrace
