// Batch normalisation. cuDNN takes the batch's own statistics; with fixed ones it is elementwise.
// The outputs mean what the host's do, so the two directions may run on different devices.

#include "gpu/dnn.h"
#include "gpu/ops/table.h"
#include "gpu/reduction.h"
#include "ops/nn/layout.h"

namespace tailrace::gpu {
namespace {

using Access = Map::Use;

struct BatchNorm {
  explicit BatchNorm(const Use& use)
      : dtype(use.dtype()),
        epsilon(use.attr<float>("epsilon")),
        is_training(use.attr<bool>("is_training")),
        channels_first(ImageLayout(use.attrs()).channels_first) {
    const int axis = channels_first ? 1 : use.shape().rank() - 1;
    box = {product(use.shape(), 0, axis), use.shape()[axis], product(use.shape(), axis + 1)};
    channels = {box[1]};
    count = box[0] * box[2];
    images = {{use.shape()[0], box[1], count / use.shape()[0], 1}, channels_first};
  }

  bool suits_library() const {
    constexpr int64_t kLargestBatch = 65535;
    return count > 1 && box.elements() <= INT32_MAX && images.dims[0] <= kLargestBatch &&
           epsilon >= 0;
  }
  Owned<cudnnTensorDescriptor_t> statistics() const {
    return Images{{1, box[1], 1, 1}, true}.descriptor(kFloat32);
  }
  Map::Term by_channel(const char* name) const { return spread(name, kFloat32, {box[1], 1}, box); }
  Map::Term vector(const char* name, Access access = Access::kRead) const {
    return whole(name, kFloat32, channels, access);
  }

  DType dtype;
  double epsilon;
  bool is_training;
  bool channels_first;
  Shape box;  // [before, channels, after]
  Shape channels;
  int64_t count;
  Images images;
};

void give_reserve(DeviceCall& c) {
  if (c.site().num_outputs() > 5) c.set_output(5, Tensor::scalar(0.0F));
}

DeviceKernel with_fixed_statistics(const BatchNorm& n) {
  const Map map(n.box,
                {whole("x", n.dtype, n.box), n.by_channel("scale"), n.by_channel("offset"),
                 n.by_channel("mean"), n.by_channel("variance"),
                 whole("y", n.dtype, n.box, Access::kWritten)},
                "y = (x - mean) * (scale * rsqrt(variance + epsilon)) + offset;",
                {{"epsilon", n.epsilon}});
  return [map](DeviceCall& c) {
    map(c.on_device(0), c.on_device(1), c.on_device(2), c.on_device(3), c.on_device(4), c.output());
    for (const int i : {1, 2}) {
      const Tensor statistic = snapshot(c.on_device(i + 2));
      c.set_output(i, statistic);
      c.set_output(i + 2, statistic);
    }
    give_reserve(c);
  };
}

DeviceKernel forward(const Use& use) {
  const BatchNorm n(use);
  if (use.input(1).dtype != kFloat32) return {};
  if (!n.is_training) return with_fixed_statistics(n);
  if (!n.suits_library()) return {};
  // With a factor of 1, its running statistics are the batch's mean and unbiased variance.
  DnnCall call([image = n.images.descriptor(n.dtype), vector = n.statistics(),
                epsilon = n.epsilon](const Word* words) {
    return cudnnBatchNormalizationForwardTraining(
        dnn(), CUDNN_BATCHNORM_SPATIAL, dnn_factor(kFloat32, true), dnn_factor(kFloat32, false),
        image.get(), pointer_in(words[0]), image.get(), pointer_in(words[1]), vector.get(),
        pointer_in(words[2]), pointer_in(words[3]), 1, pointer_in(words[4]), pointer_in(words[5]),
        epsilon, nullptr, nullptr);
  });
  const Map clear(n.channels,
                  {n.vector("mean", Access::kWritten), n.vector("variance", Access::kWritten)},
                  "mean = variance = 0;");
  const double factor = use.attr<float>("exponential_avg_factor");
  const bool averages = factor != 1;
  const Map finish(
      n.channels,
      {n.vector("mean"), n.vector("variance", Access::kUpdated), n.vector("old_mean"),
       n.vector("old_variance"), n.vector("new_mean", Access::kWritten),
       n.vector("new_variance", Access::kWritten)},
      "new_mean = factor * mean + (factor == 1 ? 0 : (1 - factor) * old_mean); "
      "new_variance = factor * variance + (factor == 1 ? 0 : (1 - factor) * old_variance); "
      "variance *= bias;",
      {{"factor", factor}, {"bias", 1 - (1 / static_cast<double>(n.count))}});
  return [=](DeviceCall& c) mutable {
    const Tensor& mean = c.output(3);
    const Tensor& variance = c.output(4);
    clear(mean, variance);
    if (!call(c, {address_of(c.on_device(0)), address_of(c.output()), address_of(c.on_device(1)),
                  address_of(c.on_device(2)), address_of(mean), address_of(variance)})) {
      return;
    }
    finish(mean, variance, averages ? c.on_device(3) : mean, averages ? c.on_device(4) : mean,
           c.output(1), c.output(2));
    give_reserve(c);
  };
}

void give_empty_reserves(DeviceCall& c) {
  for (const int i : {3, 4}) c.set_output(i, Tensor(kFloat32, {0}));
}

DeviceKernel back_through_fixed_statistics(const BatchNorm& n) {
  const Map map(n.box,
                {whole("dy", n.dtype, n.box), whole("x", n.dtype, n.box), n.by_channel("scale"),
                 n.by_channel("mean"), n.by_channel("variance"),
                 whole("dx", n.dtype, n.box, Access::kWritten),
                 whole("share", kFloat32, n.box, Access::kWritten)},
                "const W inverse = rsqrt(variance + epsilon); dx = dy * scale * inverse; "
                "share = dy * (x - mean) * inverse;",
                {{"epsilon", n.epsilon}});
  const Reduction to_scale("Sum", kFloat32, n.box, {0, 2}, kFloat32);
  const Reduction to_offset("Sum", n.dtype, n.box, {0, 2}, kFloat32);
  return [=, box = n.box](DeviceCall& c) {
    const Tensor shares = device().allocate(kFloat32, box);
    map(c.on_device(0), c.on_device(1), c.on_device(2), c.on_device(3), c.on_device(4), c.output(),
        shares);
    to_scale(shares, c.output(1));
    to_offset(c.on_device(0), c.output(2));
    give_empty_reserves(c);
  };
}

DeviceKernel backward(const Use& use) {
  const BatchNorm n(use);
  if (!n.is_training) return back_through_fixed_statistics(n);
  if (!n.suits_library()) return {};
  DnnCall call([image = n.images.descriptor(n.dtype), vector = n.statistics(),
                epsilon = n.epsilon](const Word* words) {
    const void* one = dnn_factor(kFloat32, true);
    const void* zero = dnn_factor(kFloat32, false);
    return cudnnBatchNormalizationBackward(
        dnn(), CUDNN_BATCHNORM_SPATIAL, one, zero, one, zero, image.get(), pointer_in(words[0]),
        image.get(), pointer_in(words[1]), image.get(), pointer_in(words[2]), vector.get(),
        pointer_in(words[3]), pointer_in(words[4]), pointer_in(words[5]), epsilon,
        pointer_in(words[6]), pointer_in(words[7]));
  });
  const Map invert(n.channels, {n.vector("variance"), n.vector("inverse", Access::kWritten)},
                   "inverse = rsqrt(variance + epsilon);", {{"epsilon", n.epsilon}});
  return [=, channels = n.channels](DeviceCall& c) mutable {
    const Tensor inverse = device().allocate(kFloat32, channels);
    invert(c.on_device(4), inverse);
    if (!call(c, {address_of(c.on_device(1)), address_of(c.on_device(0)), address_of(c.output(0)),
                  address_of(c.on_device(2)), address_of(c.output(1)), address_of(c.output(2)),
                  address_of(c.on_device(3)), address_of(inverse)})) {
      return;
    }
    give_empty_reserves(c);
  };
}

}  // namespace

void add_batch_norms(OpList& list) {
  list.add({"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}, forward);
  list.add({"FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3"}, backward);
}

}  // namespace tailrace::gpu
