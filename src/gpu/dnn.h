#pragma once

#include <cudnn.h>

#include "gpu/device.h"

// What the users of cuDNN share.

namespace tailrace::gpu {

void check_dnn(cudnnStatus_t status);
/// It works on the queue's stream. For use during a Queue::Turn.
cudnnHandle_t dnn();
cudnnDataType_t dnn_type(DType dtype);
/// The address of 1 or 0, in the type that scales tensors of `dtype`.
const void* dnn_factor(DType dtype, bool is_one);

/// A call of one of the library's functions that take no plan, and so may refuse their arguments
/// only when they are launched. Its first launch is a trial.
class DnnCall {
 public:
  explicit DnnCall(std::function<cudnnStatus_t(const Word*)> call);

  /// Queues it, or declines `c` and returns false.
  bool operator()(DeviceCall& c, std::initializer_list<Word> arguments);

 private:
  Routine routine_;
  std::optional<bool> works_;
};

/// A dense batch of images or filters, with its axes in cuDNN's order: the batch, the channels, and
/// then the spatial ones. `channels_first` says whether it is stored so, or with the channels last.
struct Images {
  Ints strides() const;
  int64_t size() const { return Shape(dims).elements(); }
  /// For the library's functions that take no plan. Every size must fit an int.
  Owned<cudnnTensorDescriptor_t> descriptor(DType dtype) const;

  Ints dims;
  bool channels_first;
};

}  // namespace tailrace::gpu
