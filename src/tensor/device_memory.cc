#include "tensor/device_memory.h"

namespace tailrace {

Tensor DeviceMemory::copy_of(const Tensor& tensor) {
  Tensor result = allocate(tensor.dtype(), tensor.shape());
  copy(tensor, result);
  return result;
}

Tensor on_host(Tensor tensor) {
  if (DeviceMemory* device = Storage::device_of(tensor)) device->bring_back({&tensor, 1});
  return tensor;
}

}  // namespace tailrace
