#pragma once

#include "gpu/dnn_plans.h"
#include "gpu/multiply.h"
#include "ops/nn/convolver.h"

namespace tailrace::gpu {

/// One pass of a convolution. It is either one of cuDNN's plans, or a matrix product over the
/// image's patches, which for a 1x1 filter are the image itself. The first time that the process
/// sees such a pass, it times these ways, and keeps the fastest.
class Convolver {
 public:
  /// The one that the pass computes is written. The filter is in TensorFlow's order.
  struct Operands {
    Tensor image;
    Tensor filter;
    Tensor output;
    bool is_filter_fixed = false;
    Epilogue::Inputs epilogue = {};
  };

  /// Nothing is empty. Only a forward pass with the channels last may have an epilogue.
  Convolver(Pass pass, const Convolution& convolution, const Sliding& sliding, DType dtype,
            bool allows_tf32, Epilogue epilogue = {});

  /// Whether the library can count that high.
  bool is_within_limits() const;
  /// False if there is no way to run it here.
  bool operator()(Operands operands);

 private:
  /// A plan with no routine stands for the product.
  std::optional<DnnPlan> fastest_way(Operands& operands);
  void run(const DnnPlan& way, Operands& operands);
  void run_plan(const DnnPlan& plan, Operands& operands);
  void run_product(Operands& operands);
  Tensor patches_of(const Tensor& image) const;
  Words patch_arguments(const Tensor& image, const Tensor& patches, int64_t count,
                        int64_t channels) const;

  Convolution convolution_;
  Epilogue epilogue_;
  DnnConvolution dnn_;
  Images image_;        // Smaller than cuDNN's, where that has the padding written out.
  Layout inside_ = {};  // Of the one in the other.
  bool is_pointwise_ = true;
  Rearranged to_dnn_order_;
  Ints from_dnn_order_;
  std::optional<DnnPlan> way_;
  // Made on first use.
  std::optional<Map> clear_padded_;
  std::optional<Map> copy_image_;
  std::optional<Map> copy_filter_;
};

}  // namespace tailrace::gpu
