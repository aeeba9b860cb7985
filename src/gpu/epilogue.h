#pragma once

#include "gpu/map.h"

namespace tailrace::gpu {

/// What follows a product or a convolution: y = activation(y + bias + residual).
class Epilogue {
 public:
  /// Null where there is none.
  struct Inputs {
    const Tensor* bias = nullptr;
    const Tensor* residual = nullptr;
  };

  /// One that does nothing.
  Epilogue() = default;
  /// That of one of the planner's fused ops, whose residual must not enlarge the product.
  explicit Epilogue(const Site& site);

  Inputs inputs_of(const DeviceCall& c) const;
  void apply(const Inputs& inputs, Tensor& y) const;

  // cuBLASLt can do the part up to a ReLU.

  bool has_bias() const { return bias_ >= 0; }
  bool has_residual() const { return residual_ >= 0; }
  bool is_relu() const { return activation_ == "Relu"; }
  /// Whether there is such a part, and the residual has an element for each of the product's.
  bool suits_library() const { return (has_bias() || has_residual()) && !spreads_residual_; }
  void apply_rest(Tensor& y) const;

  /// Tells apart epilogues that could cost differently.
  Word kind() const;

 private:
  Map map_of(std::vector<Map::Term> terms, std::string_view sum) const;

  int bias_ = -1;
  int residual_ = -1;
  Shape shape_;
  Shape residual_shape_;
  bool spreads_residual_ = false;
  std::string activation_;
  float alpha_ = 0;
  // Compiled only if they are used.
  mutable std::optional<Map> whole_;
  mutable std::optional<Map> rest_;
};

}  // namespace tailrace::gpu
