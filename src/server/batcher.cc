#include "server/batcher.h"

#include <algorithm>
#include <condition_variable>

#include "model/model_file.h"
#include "tensor/strided_copy.h"
#include "tensor/tensors.h"

namespace tailrace::server {
namespace {

// Zero unless all have the same number.
int64_t rows_of(const NamedTensors& tensors) {
  int64_t count = 0;
  for (const auto& [name, tensor] : tensors) {
    if (tensor.rank() == 0 || tensor.dim(0) == 0 || (count > 0 && tensor.dim(0) != count)) return 0;
    count = tensor.dim(0);
  }
  return count;
}

// TensorFlow Serving's clients send batches to models that declare one row, and get answers.
NamedTensors run_once(const Model& model, const std::string& signature, const NamedTensors& inputs,
                      const std::vector<std::string>& wanted) {
  return run_by_name(model.session(), model.signatures(), inputs, wanted, {signature},
                     DeclaredShapes::kIgnored);
}

}  // namespace

struct Batcher::Batch {
  std::vector<const NamedTensors*> calls;
  int64_t rows = 0;
  bool is_closed = false;
  bool is_done = false;
  NamedTensors results;  // None, if the calls have to run alone.
  std::condition_variable changed;
};

Batcher::Batcher(Model model, const ServerOptions& options)
    : model_(std::move(model)),
      most_rows_(options.batch_rows),
      wait_(options.batch_wait_milliseconds) {}

NamedTensors Batcher::run(const std::string& signature, const NamedTensors& inputs,
                          const std::vector<std::string>& wanted) {
  const int64_t count = rows_of(inputs);
  if (count == 0 || count >= most_rows_) return run_once(model_, signature, inputs, wanted);
  std::string key = fmt::format("{}\n{}", signature, joined(wanted, "\n"));
  for (const auto& [name, tensor] : inputs) {
    key += fmt::format("\n{} {}{}", name, tensor.dtype(), row(tensor, 0).shape());
  }

  std::unique_lock lock(mutex_);
  const auto close = [&](Batch& batch) {
    if (std::exchange(batch.is_closed, true)) return;
    batch.changed.notify_all();
    open_.erase(key);
  };
  if (open_.contains(key) && open_[key]->rows + count > most_rows_) close(*open_[key]);
  const auto batch = open_.try_emplace(key, std::make_shared<Batch>()).first->second;
  batch->calls.push_back(&inputs);
  const int64_t first = std::exchange(batch->rows, batch->rows + count);
  if (batch->rows == most_rows_) close(*batch);
  if (first == 0) {
    batch->changed.wait_for(lock, wait_, [&] { return batch->is_closed; });
    close(*batch);
    lock.unlock();
    batch->results = run_together(*batch, signature, wanted);
    lock.lock();
    batch->is_done = true;
    batch->changed.notify_all();
  }
  batch->changed.wait(lock, [&] { return batch->is_done; });
  lock.unlock();

  if (batch->results.empty()) return run_once(model_, signature, inputs, wanted);
  ++batched_calls_;
  NamedTensors own;
  for (const auto& [name, tensor] : batch->results) own[name] = rows(tensor, first, first + count);
  return own;
}

NamedTensors Batcher::run_together(const Batch& batch, const std::string& signature,
                                   const std::vector<std::string>& wanted) const {
  if (batch.calls.size() == 1) return {};
  try {
    NamedTensors inputs;
    for (const auto& [name, tensor] : *batch.calls[0]) {
      std::vector<Tensor> parts;
      for (const NamedTensors* call : batch.calls) parts.push_back(call->at(name));
      inputs[name] = concatenated(parts, 0);
    }
    NamedTensors results = run_once(model_, signature, inputs, wanted);
    return rows_of(results) == batch.rows ? results : NamedTensors();
  } catch (const std::exception&) {
    return {};
  }
}

}  // namespace tailrace::server
