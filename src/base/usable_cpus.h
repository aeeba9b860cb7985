#pragma once

#include <string>

namespace tailrace {

/// `cpus`, or as many as the process's cgroups pay for if that is fewer. `root` holds proc and sys.
int cpus_within_quota(int cpus, const std::string& root);

}  // namespace tailrace
