// Pools and their gradients, by cuDNN.

#include "ops/nn/pooling.h"

#include "gpu/dnn.h"
#include "gpu/ops/table.h"

namespace tailrace::gpu {
namespace {

struct DnnPool {
  Owned<cudnnPoolingDescriptor_t> window;
  Owned<cudnnTensorDescriptor_t> image;
  Owned<cudnnTensorDescriptor_t> output;
};

// The library takes the padding before the image, and as many outputs as it is asked for.
std::optional<DnnPool> pool_for(const Use& use, const Shape& shape, DType dtype) {
  const PoolOp op{Op{use.attrs()}};
  const PoolRule rule = op.rule(use.site).value();
  const Pool pool = rule.pool(shape);
  if (pool.channels != shape[rule.layout().channel_axis()] || pool.window.batch != shape[0] ||
      pool.window.output_pixels() == 0 || shape.elements() > INT32_MAX) {
    return {};
  }
  Images image{{shape[0], pool.channels}, rule.layout().channels_first};
  Images output = image;
  std::vector axes{pool.window.depth, pool.window.height, pool.window.width};
  if (op.spatial_rank == 2) axes.erase(axes.begin());
  std::vector<int> taps;
  std::vector<int> paddings;
  std::vector<int> strides;
  for (const simd::WindowAxis& axis : axes) {
    if (std::max(axis.taps, axis.stride) > INT32_MAX) return {};
    image.dims.push_back(axis.input);
    output.dims.push_back(axis.output);
    taps.push_back(static_cast<int>(axis.taps));
    paddings.push_back(static_cast<int>(axis.pad_before));
    strides.push_back(static_cast<int>(axis.stride));
  }
  cudnnPoolingDescriptor_t made = nullptr;
  check_dnn(cudnnCreatePoolingDescriptor(&made));
  const Owned<cudnnPoolingDescriptor_t> window(made, cudnnDestroyPoolingDescriptor);
  const cudnnPoolingMode_t mode = use.type().starts_with("Max")
                                      ? CUDNN_POOLING_MAX_DETERMINISTIC
                                      : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING;
  check_dnn(cudnnSetPoolingNdDescriptor(made, mode, CUDNN_PROPAGATE_NAN, op.spatial_rank,
                                        taps.data(), paddings.data(), strides.data()));
  return DnnPool{window, image.descriptor(dtype), output.descriptor(dtype)};
}

DeviceKernel forward(const Use& use) {
  const DType dtype = use.dtype();
  const auto pool = kRealTypes.has(dtype) ? pool_for(use, use.input(0).shape, dtype) : std::nullopt;
  if (!pool) return {};
  DnnCall call([p = *pool, dtype](const Word* words) {
    return cudnnPoolingForward(dnn(), p.window.get(), dnn_factor(dtype, true), p.image.get(),
                               pointer_in(words[0]), dnn_factor(dtype, false), p.output.get(),
                               pointer_in(words[1]));
  });
  return [call](DeviceCall& c) mutable {
    call(c, {address_of(c.on_device(0)), address_of(c.output())});
  };
}

DeviceKernel backward(const Use& use) {
  const DType dtype = use.dtype();
  const bool is_max = use.type().starts_with("Max");
  if (!kRealTypes.has(dtype) || (is_max && use.input(0).dtype != dtype)) return {};
  const auto pool = pool_for(use, use.shape(), dtype);
  if (!pool) return {};
  DnnCall call([p = *pool, dtype](const Word* words) {
    return cudnnPoolingBackward(dnn(), p.window.get(), dnn_factor(dtype, true), p.output.get(),
                                pointer_in(words[0]), p.output.get(), pointer_in(words[1]),
                                p.image.get(), pointer_in(words[2]), dnn_factor(dtype, false),
                                p.image.get(), pointer_in(words[3]));
  });
  return [call, is_max](DeviceCall& c) mutable {
    const Word dy = address_of(c.on_device(is_max ? 2 : 1));
    const Word dx = address_of(c.output());
    // An average's gradient reads neither the output nor the image.
    call(c, {is_max ? address_of(c.on_device(1)) : dy, dy, is_max ? address_of(c.on_device(0)) : dx,
             dx});
  };
}

}  // namespace

void add_pools(OpList& list) {
  list.add({"AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D", "MaxPoolV2"}, forward);
  list.add({"AvgPoolGrad", "AvgPool3DGrad", "MaxPoolGrad", "MaxPool3DGrad", "MaxPoolGradV2"},
           backward);
}

}  // namespace tailrace::gpu
