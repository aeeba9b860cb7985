#include <algorithm>

#include "compile/fusion/fusion.h"
#include "ops/nn/activation.h"

namespace tailrace {
namespace {

/// A packed matrix has whole panels, so one with fewer columns than this is mostly padding.
constexpr int64_t kFewestPackedColumns = 4;

bool is_add(const Node& node) { return node.type() == "AddV2" || node.type() == "Add"; }

bool has_channels_last(const Node& node) {
  return node.attrs().get_or<std::string>("data_format", "NHWC") == "NHWC";
}

Values list_of(Value optional) { return optional ? Values{optional} : Values{}; }

// What follows a product: activation(product * scale + bias + residual). Any part may be missing.
class Epilogue {
 public:
  // The product has at least `rank` dimensions. Only weights that are derived can take a scale.
  Epilogue(const Fusion& fusion, Node& product, int rank, int64_t channels, bool can_scale)
      : group{&product}, fusion_(fusion), rank_(rank), channels_(channels), can_scale_(can_scale) {
    while (take_next(&Epilogue::take_affine)) {
    }
    take_next(&Epilogue::take_residual);
    take_next(&Epilogue::take_activation);
  }

  // The fused op of this type, with the epilogue's own inputs and attributes added.
  Value fused(std::string_view type, Value input, Value weights, Attrs attrs) const {
    attrs.set("activation", activation_);
    attrs.set("alpha", alpha_);
    return op(type, {input, weights, list_of(bias_), list_of(residual_)}, attrs);
  }

  Group group;
  Value scale;

 private:
  // `other` is the second operand of a node with two.
  using Take = bool (Epilogue::*)(Node& node, Value other);

  bool take_next(Take take) {
    Node* next = fusion_.draft.sole_consumer(*group[0]);
    // Longer than any layer's, and a bound on the time that can_merge takes.
    constexpr size_t kLongestGroup = 16;
    if (next == nullptr || next == fusion_.draft.results || group.size() >= kLongestGroup)
      return false;
    Group longer = group;
    longer.insert(longer.begin(), next);
    const Value other = next->inputs[0].node == group[0] ? next->inputs.back() : next->inputs[0];
    if (!fusion_.can_merge(longer) || !(this->*take)(*next, other)) return false;
    group = std::move(longer);
    return true;
  }

  bool take_affine(Node& node, Value other) {
    const std::string& type = node.type();
    const bool comes_first = node.inputs[0].node == group[0];
    if (type == "FusedBatchNorm" || type == "FusedBatchNormV2" || type == "FusedBatchNormV3" ||
        type == "BatchNormWithGlobalNormalization") {
      return take_batch_norm(node);
    }
    if (type == "BiasAdd" || type == "BiasAddV1") {
      // A first bias may be any value, since the fused op checks its shape.
      return comes_first && has_channels_last(node) &&
             (!bias_ || (is_vector(other) && is_bias_derived())) && add(other);
    }
    if (!is_bias_derived() || !is_per_channel(other)) return false;
    if (is_add(node)) return add(as_vector(other));
    if (type == "Sub" && comes_first) return add(-as_vector(other));
    if (type == "Mul" && can_scale_) return multiply(as_vector(other));
    return type == "RealDiv" && comes_first && can_scale_ && multiply(1.0 / as_vector(other));
  }

  bool take_batch_norm(Node& node) {
    const Values& x = node.inputs;
    if (!can_scale_ || !is_bias_derived() || rank_ != 4 || x[0].node != group[0] ||
        !std::all_of(x.begin() + 1, x.end(), [&](Value value) { return is_vector(value); })) {
      return false;
    }
    const Attrs& attrs = node.attrs();
    if (node.type() == "BatchNormWithGlobalNormalization") {
      const Value inverse = op("Rsqrt", {x[2] + attrs.get<float>("variance_epsilon")});
      return add(-x[1]) &&
             multiply(attrs.get<bool>("scale_after_normalization") ? inverse * x[4] : inverse) &&
             add(x[3]);
    }
    return !attrs.get<bool>("is_training") && has_channels_last(node) && add(-x[3]) &&
           multiply(op("Rsqrt", {x[4] + attrs.get<float>("epsilon")}) * x[1]) && add(x[2]);
  }

  bool take_residual(Node& node, Value other) {
    if (is_add(node)) residual_ = other;
    return is_add(node);
  }

  bool take_activation(Node& node, Value /*other*/) {
    if (!activation_of(node.type())) return false;
    activation_ = node.type();
    if (activation_ == "LeakyRelu") alpha_ = node.attrs().get<float>("alpha");
    return true;
  }

  bool add(Value term) {
    bias_ = bias_ ? bias_ + term : term;
    return true;
  }
  bool multiply(Value factor) {
    scale = scale ? scale * factor : factor;
    if (bias_) bias_ = bias_ * factor;
    return true;
  }

  bool is_bias_derived() const { return !bias_ || is_vector(bias_); }
  // Whether it is derived, and the same for every row or pixel.
  bool is_per_channel(Value value) const {
    const Shape& shape = value.shape();
    return fusion_.draft.is_derived(value) && value.dtype() == kFloat32 && channels_ != kUnknown &&
           shape.is_known() && shape.rank() <= rank_ &&
           (shape.elements() == 1 || (shape.elements() == channels_ && shape[-1] == channels_));
  }
  bool is_vector(Value value) const {
    return is_per_channel(value) && value.shape() == Shape{channels_};
  }
  Value as_vector(Value value) const {
    if (is_vector(value)) return value;
    return op("BroadcastTo", {op("Reshape", {value, Ints{-1}}), Ints{channels_}});
  }

  const Fusion& fusion_;
  int rank_;
  int64_t channels_;
  bool can_scale_;
  Value bias_;
  Value residual_;
  std::string activation_;
  float alpha_ = 0;
};

bool is_fixed(const Fusion& fusion, Value weights, int rank) {
  const Shape& shape = weights.shape();
  return fusion.draft.is_derived(weights) && shape.rank() == rank && shape.is_known() &&
         shape.elements() > 0;
}

void fuse_product(const Fusion& fusion, Node& node, bool is_batch) {
  const bool transposes_a = node.attrs().get<bool>(is_batch ? "adj_x" : "transpose_a");
  const bool transposes_b = node.attrs().get<bool>(is_batch ? "adj_y" : "transpose_b");
  Value weights = node.inputs[1];
  if (is_batch && (transposes_a || weights.shape().rank() != 2)) return;
  const int64_t columns = with_rank(weights.shape(), 2, "b")[transposes_b ? 0 : 1];
  const bool can_scale = is_fixed(fusion, weights, 2) && columns >= kFewestPackedColumns;
  const bool packs = can_scale && fusion.is_on_host(node);
  const Epilogue epilogue(fusion, node, std::max(node.output().shape().rank(), 2), columns,
                          can_scale);
  if (!packs && epilogue.group.size() == 1) return;

  Attrs attrs{{"packed_from", packs ? weights.shape() : Shape::unknown()},
              {"transpose_b", transposes_b}};
  if (packs) {
    weights = op("_PackMatrix", {weights, list_of(epilogue.scale)}, attrs);
  } else if (epilogue.scale) {
    weights = weights * op("Reshape", {epilogue.scale, transposes_b ? Ints{-1, 1} : Ints{1, -1}});
  }
  attrs.set("transpose_a", transposes_a);
  attrs.set("is_batch", is_batch);
  fusion.merge(epilogue.group, epilogue.fused("_FusedProduct", node.inputs[0], weights, attrs));
}

void fuse_convolution(const Fusion& fusion, Node& node, bool is_depthwise) {
  if (!has_channels_last(node) || node.attrs().get<Ints>("dilations").size() != 4) return;
  Value filter = node.inputs[1];
  const Shape shape = with_rank(filter.shape(), 4, "the filter");
  const bool can_scale = is_fixed(fusion, filter, 4);
  // Packing depends on the groups, which follow from the image's channels.
  const int64_t channels = with_rank(node.inputs[0].shape(), 4, "the input")[3];
  const int64_t groups = can_scale ? std::max<int64_t>(channels / shape[2], 1) : 1;
  const bool packs = can_scale && fusion.is_on_host(node) && !is_depthwise &&
                     channels != kUnknown && (groups == 1 || shape[2] > 1);
  const Epilogue epilogue(fusion, node, 4, is_depthwise ? mul_dims(shape[2], shape[3]) : shape[3],
                          can_scale);
  if (!packs && epilogue.group.size() == 1) return;

  Attrs attrs{{"packed_from", packs ? shape : Shape::unknown()},
              {"groups", groups},
              {"strides", node.attrs().at("strides")},
              {"dilations", node.attrs().at("dilations")}};
  if (packs) {
    filter = op("_PackFilter", {filter, list_of(epilogue.scale)}, attrs);
  } else if (epilogue.scale) {
    filter = filter * op("Reshape", {epilogue.scale, Ints{-1, shape[3]}});
  }
  attrs.set("padding", node.attrs().at("padding"));
  attrs.set("explicit_paddings", node.attrs().at("explicit_paddings"));
  attrs.set("is_depthwise", is_depthwise);
  fusion.merge(epilogue.group, epilogue.fused("_FusedConvolution", node.inputs[0], filter, attrs));
}

}  // namespace

void fuse_epilogue(const Fusion& fusion, Node& node) {
  if (node.inputs.size() != 2 || node.inputs[0].dtype() != kFloat32 ||
      node.inputs[1].dtype() != kFloat32 || node.output().dtype() != kFloat32) {
    return;
  }
  const std::string& type = node.type();
  if (type == "MatMul") fuse_product(fusion, node, false);
  if (type == "BatchMatMulV2" || type == "BatchMatMulV3") fuse_product(fusion, node, true);
  if (type == "Conv2D") fuse_convolution(fusion, node, false);
  if (type == "DepthwiseConv2dNative") fuse_convolution(fusion, node, true);
}

}  // namespace tailrace
