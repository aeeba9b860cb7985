#pragma once

#include <functional>

#include "graph/call.h"
#include "tensor/device_memory.h"

// The contract between the engine and the module that runs ops on a GPU.

namespace tailrace {

/// Copies of a step's inputs on the other side: on the host for an input that is on the device,
/// and the other way round.
class Twins {
 public:
  Twins() = default;
  Twins(const Twins&) = delete;
  Twins& operator=(const Twins&) = delete;
  virtual ~Twins() = default;

  /// Made on first use. It lasts until the step ends, at least.
  virtual Tensor& of(int index, const Tensor& input) = 0;
  /// Whether the input is a constant or a derived value, so that work on it is worth keeping.
  virtual bool is_fixed(int /*index*/) const { return false; }
};

/// One execution of a kernel on a device. An input may be on either side, and the kernel asks for
/// it where it needs it.
class DeviceCall {
 public:
  DeviceCall(const Site& site, RunContext& context, DeviceMemory& device, Twins& twins,
             std::span<Tensor*> inputs, Tensor* outputs)
      : site_(site),
        context_(context),
        device_(device),
        twins_(twins),
        inputs_(inputs),
        outputs_(outputs) {}

  const Site& site() const { return site_; }
  /// Wherever it is.
  const Tensor& input(int index) const { return *inputs_[index]; }
  const Tensor& on_device(int index) const;
  /// This waits for the device, if the input is there.
  const Tensor& on_host(int index) const;
  bool is_fixed(int index) const { return twins_.is_fixed(index); }
  /// For code that is shared with the host's kernel, and reads the inputs [begin, end) alone. After
  /// this, those are not to be asked for on the device.
  Call host_call(int begin, int end);

  /// On the device, with the shape that the shape rule gave. Uninitialised on the first call.
  Tensor& output(int index = 0);
  /// `tensor` may be on either side.
  void set_output(int index, Tensor tensor) { outputs_[index] = std::move(tensor); }

  /// Drops the outputs, and leaves this call to the host's kernel, which also words the errors.
  void decline();
  bool is_declined() const { return is_declined_; }

 private:
  const Site& site_;
  RunContext& context_;
  DeviceMemory& device_;
  Twins& twins_;
  std::span<Tensor*> inputs_;
  Tensor* outputs_;
  bool is_declined_ = false;
};

/// An op's work on a device for one set of input shapes, on the terms of a Kernel.
using DeviceKernel = std::function<void(DeviceCall&)>;

/// A GPU. Its kernels only queue work, which starts when someone needs a result, or on flush().
class Accelerator : public DeviceMemory {
 public:
  /// Totals for the process.
  struct Counts {
    int64_t launches = 0;
    int64_t replayed_launches = 0;  ///< Those of them that a recorded graph stood in for.
    int64_t bytes_sent = 0;
    int64_t bytes_brought_back = 0;
    int64_t bytes_held = 0;
  };

  virtual Counts counts() const = 0;
  virtual int64_t memory_bytes() const = 0;

  /// Whether it has a kernel for some uses of this op.
  virtual bool runs(std::string_view type) const = 0;
  /// Null if it has none for these dtypes, shapes and attributes. The shape rule has accepted them.
  virtual DeviceKernel kernel(const Site& site, bool allows_tf32) = 0;

  virtual void flush() = 0;
  /// Gives back the memory that no tensor uses.
  virtual void trim() = 0;
};

/// Where an op is asked to run: on an accelerator, or with none, on the host.
struct Offload {
  explicit operator bool() const { return accelerator != nullptr; }
  bool operator==(const Offload&) const = default;

  Accelerator* accelerator = nullptr;
  bool allows_tf32 = false;
};

/// The fused attention of a GPU holds a query and a result of this many elements in registers.
inline constexpr int64_t kWidestHeadOnDevice = 64;

/// What the module exports as `tailrace_accelerator`. It throws if there is no usable GPU.
using OpenAccelerator = Accelerator*();

}  // namespace tailrace
