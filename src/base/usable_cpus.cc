#include "base/usable_cpus.h"

#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include "base/arithmetic.h"
#include "base/thread_pool.h"

namespace tailrace {
namespace {

namespace fs = std::filesystem;

// The CPUs that one cgroup's quota pays for, or 0 if it sets none ("max" in v2, -1 in v1).
int64_t quota_of(const fs::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? ceil_div(quota, period) : 0;
}

}  // namespace

int cpus_within_quota(int cpus, const std::string& root) {
  // Lines read "id:controllers:path", with no controllers in v2. Every ancestor's quota binds.
  std::ifstream groups(fs::path(root) / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (getline(groups, id, ':') && getline(groups, controllers, ':') && getline(groups, path)) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    fs::path group = fs::path(root) / "sys/fs";
    for (const fs::path& part : fs::path("cgroup") / controllers / fs::path(path).relative_path()) {
      group /= part;
      if (const int64_t quota = quota_of(group))
        cpus = static_cast<int>(std::min<int64_t>(cpus, quota));
    }
  }
  return cpus;
}

int usable_cpus() {
  cpu_set_t mask;
  const int cpus = sched_getaffinity(0, sizeof mask, &mask) == 0
                       ? CPU_COUNT(&mask)
                       : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(cpus_within_quota(cpus, "/"), 1);
}

}  // namespace tailrace
