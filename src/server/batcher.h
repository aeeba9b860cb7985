#pragma once

#include <atomic>
#include <mutex>

#include "model/server.h"

namespace tailrace::server {

/// Runs a model, and joins calls that come at about the same time along their first axis. The first
/// caller of a batch waits for the others and runs it. Thread-safe.
class Batcher {
 public:
  Batcher(Model model, const ServerOptions& options);

  /// All of the signature's outputs, or at least those that are `wanted`. If a batch fails, or its
  /// results do not have a row for each of its own, each of its calls is run alone.
  NamedTensors run(const std::string& signature, const NamedTensors& inputs,
                   const std::vector<std::string>& wanted);
  /// How many calls have been answered from a run that they shared.
  std::int64_t batched_calls() const { return batched_calls_; }

 private:
  struct Batch;

  NamedTensors run_together(const Batch& batch, const std::string& signature,
                            const std::vector<std::string>& wanted) const;

  Model model_;
  std::int64_t most_rows_;
  std::chrono::duration<double, std::milli> wait_;
  std::atomic<std::int64_t> batched_calls_{0};
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Batch>> open_;  // By all that its calls must agree on.
};

}  // namespace tailrace::server
