#pragma once

#include <span>

#include "tensor/storage.h"

namespace tailrace {

/// The memory of a GPU. A tensor that lives there has plain elements, which the host must not
/// touch; clone() and views keep it there. Work takes effect in the order in which it is asked
/// for, by whichever thread. Thread-safe, and it lasts as long as the process.
class DeviceMemory {
 public:
  DeviceMemory() = default;
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  virtual ~DeviceMemory() = default;

  /// Uninitialised. Throws RESOURCE_EXHAUSTED, after which the device works as before.
  virtual Tensor allocate(DType dtype, const Shape& shape) = 0;
  /// `to` is on the device, and has as many bytes as `from`, which may be anywhere.
  virtual void copy(const Tensor& from, Tensor& to) = 0;
  /// Waits for all work so far, and replaces those that are on the device by copies on the host.
  virtual void bring_back(std::span<Tensor> tensors) = 0;

  /// A tensor on the device with elements of its own.
  Tensor copy_of(const Tensor& tensor);
};

inline bool is_on_device(const Tensor& tensor) { return Storage::device_of(tensor) != nullptr; }

/// The tensor itself, or a copy if it is on a device.
Tensor on_host(Tensor tensor);

}  // namespace tailrace
