#include "runtime/devices.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/module.h"
#include "compile/placed_stage.h"

namespace tailrace {
namespace {

constexpr int kMostCpuDevices = 1024;

std::atomic<Accelerator*> opened{nullptr};

// The process's GPU, or why there is none.
struct Gpu {
  Gpu() {
    try {
      void* open = module_symbol("cuda", "tailrace_accelerator", "a GPU");
      accelerator = reinterpret_cast<OpenAccelerator*>(open)();
      device.memory_bytes = accelerator->memory_bytes();
      opened = accelerator;
    } catch (const Error& error) {
      reason = error.what();
    }
  }

  Accelerator* accelerator = nullptr;
  Device device{kFirstGpu, "GPU"};
  std::string reason;
};

const Gpu& gpu() {
  static const Gpu* const found = new Gpu;
  return *found;
}

std::string in_capitals(std::string_view text) {
  std::string capitals(text);
  for (char& c : capitals) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return capitals;
}

bool is_of_task(std::string_view part) {
  return part.starts_with("job:") || part.starts_with("replica:") || part.starts_with("task:");
}

// Whether each part of a request, such as "task:0" or "cpu:1", passes.
bool all_parts(std::string_view request, FunctionRef<bool(std::string_view)> passes) {
  while (!request.empty()) {
    const std::string_view part = request.substr(0, request.find('/'));
    if (!part.empty() && !passes(part)) return false;
    request.remove_prefix(std::min(part.size() + 1, request.size()));
  }
  return true;
}

bool names_no_kind(std::string_view request) { return all_parts(request, &is_of_task); }

bool agrees(std::string_view name, std::string_view type, std::string_view request) {
  return all_parts(request, [&](std::string_view part) {
    if (is_of_task(part)) {
      return part.ends_with(":*") || name.find(fmt::format("/{}/", part)) != std::string::npos;
    }
    if (part.starts_with("device:")) part.remove_prefix(part.find(':') + 1);
    if (part.ends_with(":*")) part.remove_suffix(2);
    const std::string wanted = in_capitals(part);
    return wanted.empty() || wanted == "*" || wanted == type || name.ends_with("/device:" + wanted);
  });
}

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets any.
  return value != nullptr ? value : "";
}

}  // namespace

Devices::Devices(const SessionOptions& options)
    : may_use_gpu_(options.allow_gpu),
      allows_tf32_(options.allow_tf32 || environment("TAILRACE_TF32") == "1") {
  require(options.cpu_devices >= 1 && options.cpu_devices <= kMostCpuDevices,
          "there must be from 1 to {} CPU devices, not {}", kMostCpuDevices, options.cpu_devices);
  const int64_t memory = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  for (int i = 0; i < options.cpu_devices; ++i) {
    listed_.push_back(
        {fmt::format("/job:localhost/replica:0/task:0/device:CPU:{}", i), "CPU", memory});
  }
  const bool follows_environment = options.default_device.empty() && may_use_gpu_;
  const std::string_view request =
      follows_environment ? environment("TAILRACE_DEVICE") : options.default_device;
  if (!request.empty()) default_ = &named(request);
}

std::vector<Device> Devices::all() const {
  std::vector<Device> devices = listed_;
  if (const Device* found = find(kFirstGpu)) devices.push_back(*found);
  return devices;
}

const Device* Devices::find(std::string_view request) const {
  for (const Device& device : listed_) {
    if (agrees(device.name, device.type, request)) return &device;
  }
  const bool is_gpu = may_use_gpu_ && agrees(kFirstGpu, "GPU", request);
  return is_gpu && gpu().accelerator != nullptr ? &gpu().device : nullptr;
}

const Device& Devices::named(std::string_view request) const {
  if (const Device* found = find(request)) return *found;
  if (may_use_gpu_ && agrees(kFirstGpu, "GPU", request)) {
    fail(Code::kNotFound, "there is no device '{}': {}", request, gpu().reason);
  }
  fail(Code::kNotFound, "there is no device '{}'", request);
}

const Device& Devices::place(const BoundOp& op, std::string_view request) const {
  const Device* found = names_no_kind(request) ? default_ : find(request);
  if (found == nullptr) return listed_.front();
  const Offload offload = offload_to(*found);
  return !offload || can_offload(op, *offload.accelerator) ? *found : listed_.front();
}

Offload Devices::offload_to(const Device& device) const {
  return may_use_gpu_ && device.type == "GPU" ? Offload{gpu().accelerator, allows_tf32_}
                                              : Offload{};
}

Placement Devices::placement() const {
  const auto of = [this](std::string_view request) -> std::optional<Offload> {
    if (names_no_kind(request)) return {};
    const Device* found = find(request);
    return found != nullptr ? offload_to(*found) : Offload{};
  };
  return {default_ != nullptr ? std::optional(offload_to(*default_)) : std::nullopt, of};
}

Accelerator* Devices::accelerator_in_use() { return opened; }

}  // namespace tailrace
