#pragma once

#include "compile/placement.h"
#include "tailrace/session.h"

namespace tailrace {

inline constexpr auto kFirstCpu = "/job:localhost/replica:0/task:0/device:CPU:0";
inline constexpr auto kFirstGpu = "/job:localhost/replica:0/task:0/device:GPU:0";

/// Which devices a Session has, and which of them a request means. All that runs ops asks here. The
/// GPU's module is loaded when a request names a GPU, or when the devices are listed. Thread-safe.
class Devices {
 public:
  /// Throws NOT_FOUND if the default device is absent.
  explicit Devices(const SessionOptions& options);
  /// Those of a server, of which there is at least one.
  explicit Devices(std::vector<Device> listed) : listed_(std::move(listed)) {}

  std::vector<Device> all() const;
  /// The first that agrees with a whole or partial name, such as "/cpu:1", "GPU:0" or
  /// "/job:localhost/device:CPU:*". Throws NOT_FOUND, with the reason, if none does.
  const Device& named(std::string_view request) const;
  /// Where `op` runs. A request that names no kind of device means the default one, and one that
  /// cannot be met means the first CPU.
  const Device& place(const BoundOp& op, std::string_view request) const;

  Offload offload_to(const Device& device) const;
  /// For the planner. It refers to this object.
  Placement placement() const;
  /// Null unless the process has used the GPU.
  static Accelerator* accelerator_in_use();

 private:
  const Device* find(std::string_view request) const;

  std::vector<Device> listed_;  // All but this process's GPU.
  bool may_use_gpu_ = false;
  bool allows_tf32_ = false;
  const Device* default_ = nullptr;  // Null unless one was asked for.
};

}  // namespace tailrace
