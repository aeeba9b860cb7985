#pragma once

#include "gpu/dnn.h"

namespace tailrace::gpu {

/// Which of a convolution's three tensors is computed from the other two.
enum class Pass : uint8_t { kForward, kToImage, kToFilter };

/// A convolution as cuDNN takes it, with the same padding on both sides of an axis.
struct DnnConvolution {
  Pass pass;
  DType dtype;
  bool allows_tf32;
  Images image;
  Images filter;
  Images output;
  Ints paddings = {};
  Ints strides = {};
  Ints dilations = {};
};

struct DnnPlan {
  /// Takes the image, the filter, the output and the workspace.
  Routine routine;
  int64_t workspace_bytes = 0;
};

/// cuDNN's likeliest plans that keep the precision asked for. Those that give the same bits every
/// time are preferred. For use during a Queue::Turn.
std::vector<DnnPlan> plans_for(const DnnConvolution& convolution);

}  // namespace tailrace::gpu
