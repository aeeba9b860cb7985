#pragma once

#include "tailrace/session.h"

// Which devices there are, and which of them a request means. All that runs ops asks here.

namespace tailrace {

inline constexpr auto kFirstCpu = "/job:localhost/replica:0/task:0/device:CPU:0";

std::vector<Device> list_devices(const SessionOptions& options);

/// The first device that agrees with a whole or partial name, such as "/cpu:1", "CPU:0" or
/// "/job:localhost/device:CPU:*". Null if none does.
const Device* find_device(const std::vector<Device>& devices, std::string_view request);

/// As find_device, but what asks for an absent device goes to the first.
const Device& place(const std::vector<Device>& devices, std::string_view request);

}  // namespace tailrace
