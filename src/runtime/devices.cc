#include "runtime/devices.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"

namespace tailrace {
namespace {

constexpr int kMostCpuDevices = 1024;

// One part of a request, such as "task:0" or "cpu:1".
bool agrees(const Device& device, std::string part) {
  if (part.starts_with("job:") || part.starts_with("replica:") || part.starts_with("task:")) {
    return part.ends_with(":*") || device.name.find("/" + part + "/") != std::string::npos;
  }
  if (part.starts_with("device:")) part.erase(0, part.find(':') + 1);
  for (char& c : part) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  if (part.ends_with(":*")) part.resize(part.size() - 2);
  return part.empty() || part == "*" || part == device.type ||
         device.name.ends_with("/device:" + part);
}

}  // namespace

std::vector<Device> list_devices(const SessionOptions& options) {
  require(options.cpu_devices >= 1 && options.cpu_devices <= kMostCpuDevices,
          "there must be from 1 to {} CPU devices, not {}", kMostCpuDevices, options.cpu_devices);
  const int64_t memory = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  std::vector<Device> devices;
  for (int i = 0; i < options.cpu_devices; ++i) {
    devices.push_back(
        {fmt::format("/job:localhost/replica:0/task:0/device:CPU:{}", i), "CPU", memory});
  }
  return devices;
}

const Device* find_device(const std::vector<Device>& devices, std::string_view request) {
  const auto found = std::ranges::find_if(devices, [&](const Device& device) {
    for (std::string_view rest = request; !rest.empty();) {
      const std::string_view part = rest.substr(0, rest.find('/'));
      if (!agrees(device, std::string(part))) return false;
      rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    }
    return true;
  });
  return found != devices.end() ? &*found : nullptr;
}

const Device& place(const std::vector<Device>& devices, std::string_view request) {
  const Device* found = find_device(devices, request);
  return found != nullptr ? *found : devices.front();
}

}  // namespace tailrace
