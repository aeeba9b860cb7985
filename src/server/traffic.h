#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>

#include "base/error.h"

namespace tailrace::server {

using Clock = std::chrono::steady_clock;

/// Admits requests, of both protocols, and counts how they end. Thread-safe.
class Traffic {
 public:
  /// A request is in progress while a copy of this lives.
  using Place = std::shared_ptr<void>;

  explicit Traffic(int most) : most_(most) {}

  /// Throws UNAVAILABLE if too many are in progress. One that `frees` others gets in beyond that.
  Place admit(bool frees = false);
  void record(std::string_view protocol, Code code, Clock::time_point start);
  /// In Prometheus's text format.
  std::string metrics() const;

 private:
  static constexpr std::array kBucketSeconds = {1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025,
                                                0.05, 0.1,    0.25, 0.5,  1.0,    2.5,  10.0};

  int most_;
  std::atomic<int> in_progress_{0};
  mutable std::mutex mutex_;
  std::map<std::pair<std::string_view, Code>, int64_t> counts_;
  std::array<int64_t, kBucketSeconds.size() + 1> buckets_{};
  double seconds_ = 0;
};

}  // namespace tailrace::server
