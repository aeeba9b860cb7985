#include "tailrace/cluster.h"

#include <algorithm>
#include <cstdlib>

#include "base/module.h"
#include "model/mpi_module.h"
#include "tensor/tensors.h"

namespace tailrace::cluster {
namespace {

struct Place {
  int rank = 0;
  int size = 1;
};

Place join() {
  Place place;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): launchers set one or the other.
  if (std::getenv("PMIX_RANK") != nullptr || std::getenv("PMI_RANK") != nullptr) {
    reinterpret_cast<decltype(&tailrace_join_mpi)>(
        module_symbol("mpi", "tailrace_join_mpi", "a cluster"))(place.rank, place.size);
  }
  return place;
}

const Place& place() {
  static const Place kPlace = join();
  return kPlace;
}

// Builds collectives that run in the order of their making. A plan's own order depends on what is
// fetched, which may differ from rank to rank.
class Chain {
 public:
  Output add(std::string_view type, const Output& input) {
    return append(type, input, input.operation.graph()).output();
  }
  Operation add(std::string_view type, const std::vector<Output>& inputs) {
    return append(type, inputs, inputs[0].operation.graph());
  }

 private:
  Operation append(std::string_view type, const Input& input, const Graph& graph) {
    // Names would not do as ids, since they shift when one rank builds something extra.
    if (last_.empty()) {
      const auto is_collective = [](const Operation& each) {
        return each.type().starts_with("Mpi");
      };
      next_id_ = std::ranges::count_if(graph.operations(), is_collective);
    }
    const ControlDependencies after(last_);
    last_ = {build(type, {input}, {{"id", next_id_++}})};
    return last_[0];
  }

  std::vector<Operation> last_;  // None at first.
  int64_t next_id_ = 0;
};

std::vector<Output> average_in(Chain& chain, const std::vector<Output>& tensors,
                               const AverageOptions& options) {
  struct Bucket {
    std::vector<size_t> members;
    int64_t bytes = 0;
  };
  std::vector<Output> means = tensors;
  const auto send = [&](const Bucket& bucket) {
    if (bucket.members.empty() || size() == 1) return;
    std::vector<Output> inputs;
    for (const size_t member : bucket.members) inputs.push_back(tensors[member]);
    const Operation fused = chain.add("MpiAverage", inputs);
    for (int i = 0; i < fused.num_outputs(); ++i) means[bucket.members[i]] = fused.output(i);
  };
  std::map<DType, Bucket> open;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const DType dtype = tensors[i].dtype();
    require((kFloats | kHalves).has(dtype), "'{}' is {}, and only floats can be averaged",
            tensors[i].name(), dtype);
    // One of unknown size may be large, so it goes alone.
    const int64_t count = tensors[i].shape().elements();
    const int64_t bytes =
        count == kUnknown ? options.bucket_bytes : count * static_cast<int64_t>(size_of(dtype));
    Bucket& bucket = open[dtype];
    if (bytes > options.bucket_bytes - bucket.bytes) send(std::exchange(bucket, {}));
    bucket.members.push_back(i);
    bucket.bytes += bytes;
  }
  for (const auto& [dtype, bucket] : open) send(bucket);
  return means;
}

}  // namespace

int rank() { return place().rank; }
int size() { return place().size; }

std::vector<Output> average(const std::vector<Output>& tensors, const AverageOptions& options) {
  Chain chain;
  return average_in(chain, tensors, options);
}

std::vector<SparseGradient> average_gradients(std::vector<SparseGradient> gradients,
                                              const AverageOptions& options) {
  Chain chain;
  std::vector<Output> dense;
  for (SparseGradient& each : gradients) {
    if (each && !each.indices) dense.push_back(each.values);
    if (!each.indices || size() == 1) continue;
    each.values = chain.add("MpiGather", each.values / size());
    each.indices = chain.add("MpiGather", each.indices);
  }
  dense = average_in(chain, dense, options);
  auto mean = dense.begin();
  for (SparseGradient& each : gradients) {
    if (each && !each.indices) each.values = *mean++;
  }
  return gradients;
}

Operation broadcast(const std::vector<Variable>& variables) {
  require(!variables.empty(), "there are no variables to broadcast");
  const GraphScope scope(variables[0].graph());
  Chain chain;
  std::vector<Operation> assignments;
  for (const Variable& variable : size() > 1 ? variables : std::vector<Variable>()) {
    assignments.push_back(
        variable.assign(chain.add("MpiBroadcast", to_output(variable))).operation);
  }
  return group(assignments, "broadcast");
}

std::vector<train::VariableGradient> DistributedOptimizer::compute_gradients(
    const Output& loss, const std::vector<Variable>& variables) const {
  std::vector<train::VariableGradient> pairs = train::compute_gradients(loss, variables);
  std::vector<SparseGradient> gradients;
  for (const train::VariableGradient& pair : pairs) gradients.push_back(pair.gradient);
  gradients = average_gradients(std::move(gradients), options_);
  for (size_t i = 0; i < pairs.size(); ++i) pairs[i].gradient = gradients[i];
  return pairs;
}

Operation DistributedOptimizer::minimize(const Output& loss,
                                         const train::MinimizeOptions& options) const {
  return optimizer_.apply_gradients(compute_gradients(loss, options.variables),
                                    options.global_step);
}

}  // namespace tailrace::cluster
