#include <algorithm>
#include <cmath>
#include <numeric>

#include "compile/fusion/fusion.h"
#include "ops/linalg/equation.h"

namespace tailrace {
namespace {

// A value, and the permutation that makes it a batch of matrices.
struct Side {
  Value value;
  Ints axes;
};

// result = (left right), with its axes permuted.
struct Product {
  Side left;
  Side right;
  Ints axes;
};

Ints in_order(int rank, bool swaps_last_two = false) {
  Ints axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  if (swaps_last_two) std::swap(axes[rank - 1], axes[rank - 2]);
  return axes;
}

// Where each of `wanted` stands in `labels`; nothing unless they are the same distinct ones.
Ints places(const std::string& labels, const std::string& wanted) {
  Ints found;
  for (const char label : wanted) {
    if (label == Equation::kEllipsis || labels.size() != wanted.size() ||
        std::ranges::count(labels, label) != 1 || std::ranges::count(wanted, label) != 1) {
      return {};
    }
    found.push_back(static_cast<int64_t>(labels.find(label)));
  }
  return found;
}

// With `weights`, that operand's axes are in order; without, the result's are.
std::optional<Product> einsum_product(const Node& node, const Node* weights) {
  const Equation equation(node.attrs().get<std::string>("equation"), 2);
  const auto& [inputs, output] = equation;
  if (output.size() < 2) return {};
  const int first = (weights != nullptr ? node.inputs[0].node == weights
                                        : inputs[0].find(output.end()[-2]) != std::string::npos)
                        ? 0
                        : 1;
  const std::string& leading = weights != nullptr ? inputs[first] : output;
  const size_t inner = inputs[first].find_first_not_of(output);
  const size_t column = output.find_first_not_of(inputs[first]);
  if (inner == std::string::npos || column == std::string::npos || leading.size() != output.size())
    return {};
  const std::string rows = leading.substr(0, leading.size() - 1);
  const std::string batch = leading.substr(0, leading.size() - 2);
  Product product{{node.inputs[first], places(inputs[first], rows + inputs[first][inner])},
                  {node.inputs[1 - first],
                   places(inputs[1 - first], batch + inputs[first][inner] + output[column])},
                  places(rows + output[column], output)};
  if (product.left.axes.empty() || product.right.axes.empty() || product.axes.empty()) return {};
  return product;
}

std::optional<Product> product_in(const Node& node, const Node* weights = nullptr) {
  const auto is_float = [](Value x) { return x.dtype() == kFloat32; };
  if (node.op->defect() || node.inputs.size() != 2 || !std::ranges::all_of(node.inputs, is_float))
    return {};
  if (node.type() == "Einsum") return einsum_product(node, weights);
  const int rank = node.inputs[0].shape().rank();
  if (!node.type().starts_with("BatchMatMul") || node.outputs[0].dtype != kFloat32 || rank < 2 ||
      node.inputs[1].shape().rank() != rank) {
    return {};
  }
  return Product{{node.inputs[0], in_order(rank, node.attrs().get<bool>("adj_x"))},
                 {node.inputs[1], in_order(rank, node.attrs().get<bool>("adj_y"))},
                 in_order(rank)};
}

// Grows from a softmax in both directions.
class Attention {
 public:
  Attention(const Fusion& fusion, Node& softmax) : fusion_(fusion), group_{&softmax} {}

  void fuse() {
    Node& softmax = *group_[0];
    Node* mixer = fusion_.draft.sole_consumer(softmax);
    std::optional<Product> mix = mixer != nullptr ? product_in(*mixer, &softmax) : std::nullopt;
    std::optional<Product> scores = scores_behind(softmax.inputs[0]);
    if (!mix || !scores) return;
    const Ints plain = in_order(static_cast<int>(mix->axes.size()));
    if (mix->left.value.node != &softmax || mix->left.axes != plain || scores->axes != plain)
      return;
    group_.insert(group_.begin(), mixer);
    // An Einsum refuses a mask of higher rank, as the fused op does.
    if (mixer->type() != "Einsum" && softmax.output().shape().rank() != std::ssize(plain)) return;

    for (Side* side : {&scores->left, &scores->right}) take_scale(side->value);
    for (Side* side : {&scores->left, &scores->right, &mix->right}) take_transpose(*side);
    if (Node* next = fusion_.draft.sole_consumer(*mixer)) {
      const Ints axes = permuted_by(*next, mix->axes, true);
      if (!axes.empty() && axes.back() == plain.back()) {
        mix->axes = axes;
        group_.insert(group_.begin(), next);
      }
    }
    if (!fusion_.can_merge(group_)) return;
    if (!fusion_.is_on_host(softmax) && !(is_narrow(scores->left) && is_narrow(mix->right))) return;
    fusion_.merge(
        group_, op("_Attention", {scores->left.value, scores->right.value, mix->right.value, mask_},
                   {{"scale", scale_},
                    {"q_axes", scores->left.axes},
                    {"k_axes", scores->right.axes},
                    {"v_axes", mix->right.axes},
                    {"y_axes", mix->axes}}));
  }

 private:
  // On a GPU, the separate ops serve wider heads and more axes.
  static bool is_narrow(const Side& side) {
    const int64_t width = side.value.shape()[static_cast<int>(side.axes.back())];
    return side.axes.size() <= 4 && width != kUnknown && width <= kWidestHeadOnDevice;
  }

  bool is_private(Value value) const {
    return !fusion_.draft.is_derived(value) && !value.node->op->defect() &&
           fusion_.draft.sole_consumer(*value.node) != nullptr;
  }

  // Steps back over a multiplication or division by a constant.
  void take_scale(Value& value) {
    const Node& node = *value.node;
    if ((node.type() != "Mul" && node.type() != "RealDiv") || !is_private(value)) return;
    for (int i = node.type() == "Mul" ? 0 : 1; i < 2; ++i) {
      const Tensor factor = fusion_.known(node.inputs[i]);
      if (factor.dtype() != kFloat32 || factor.rank() != 0) continue;
      const float scale =
          node.type() == "Mul" ? scale_ * factor.item<float>() : scale_ / factor.item<float>();
      if (!std::isnormal(scale)) return;
      scale_ = scale;
      group_.push_back(value.node);
      value = node.inputs[1 - i];
      return;
    }
  }

  std::optional<Product> scores_behind(Value value) {
    Node& node = *value.node;
    if ((node.type() == "AddV2" || node.type() == "Add") && mask_.empty() && is_private(value)) {
      const size_t members = group_.size();
      for (int i = 0; i < 2; ++i) {
        group_.resize(members);
        group_.push_back(&node);
        scale_ = 1;
        mask_ = {node.inputs[1 - i]};
        if (auto product = scores_behind(node.inputs[i])) return product;
      }
      return {};
    }
    take_scale(value);
    group_.push_back(value.node);
    return is_private(value) ? product_in(*value.node) : std::nullopt;
  }

  // `axes` with a Transpose after or before them; nothing if the node is no such thing.
  Ints permuted_by(const Node& node, const Ints& axes, bool comes_after) const {
    if (node.type() != "Transpose" || node.op->defect()) return {};
    const Tensor known = fusion_.known(node.inputs[1]);
    if (known.rank() != 1 || known.size() != std::ssize(axes)) return {};
    const Ints order = to_ints(known);
    if (!std::ranges::is_permutation(order, axes)) return {};
    Ints both;
    for (size_t i = 0; i < axes.size(); ++i)
      both.push_back(comes_after ? axes[order[i]] : order[axes[i]]);
    return both;
  }

  void take_transpose(Side& side) {
    const Ints axes = permuted_by(*side.value.node, side.axes, false);
    const int64_t last = std::ssize(axes) - 1;
    if (axes.empty() || (axes[last] != last && axes[last - 1] != last) || !is_private(side.value))
      return;
    group_.push_back(side.value.node);
    side = {side.value.node->inputs[0], axes};
  }

  const Fusion& fusion_;
  Group group_;
  float scale_ = 1;
  Values mask_;
};

}  // namespace

void fuse_attention(const Fusion& fusion, Node& node) {
  if (node.type() == "Softmax" && node.output().dtype() == kFloat32) Attention(fusion, node).fuse();
}

}  // namespace tailrace
