#pragma once

#include "tailrace/train.h"

// Data-parallel training on MPI. `mpirun` starts copies of one program, its ranks. Each builds the
// same graph, and they run the operations below together, in the same order, from one thread. A
// program that is started in another way is the only rank, and needs no MPI.

namespace tailrace::cluster {

/// From 0 to size() - 1.
int rank();
int size();

struct AverageOptions {
  /// Tensors of one dtype travel together, up to this size.
  std::int64_t bucket_bytes = std::int64_t{16} << 20;
};

/// The mean over the ranks of each of these floating-point tensors.
std::vector<Output> average(const std::vector<Output>& tensors, const AverageOptions& options = {});
/// Likewise. Those that are sparse stay so, and those that are null stay null.
std::vector<SparseGradient> average_gradients(std::vector<SparseGradient> gradients,
                                              const AverageOptions& options = {});

/// An operation that gives the variables, on every rank, the values that they have on rank 0. Run
/// it once all ranks have initialised them and rank 0 has restored its checkpoint.
Operation broadcast(const std::vector<Variable>& variables);

/// Takes the steps that `optimizer` would take on the mean of the ranks' losses.
class DistributedOptimizer {
 public:
  explicit DistributedOptimizer(train::Optimizer optimizer, const AverageOptions& options = {})
      : optimizer_(std::move(optimizer)), options_(options) {}

  /// Already averaged, so they may be clipped and given to the optimizer's apply_gradients.
  std::vector<train::VariableGradient> compute_gradients(
      const Output& loss, const std::vector<Variable>& variables = {}) const;
  Operation minimize(const Output& loss, const train::MinimizeOptions& options = {}) const;

 private:
  train::Optimizer optimizer_;
  AverageOptions options_;
};

}  // namespace tailrace::cluster
