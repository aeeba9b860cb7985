#include "gpu/queue.h"

#include <algorithm>
#include <limits>
#include <string_view>

namespace tailrace::gpu {
namespace {

// A long loop starts the device this early, and its graphs stay quick to make.
constexpr size_t kLongestBatch = 2048;
constexpr size_t kMostRecordings = 128;
constexpr size_t kMostSeen = 4096;

size_t hash_of(const Words& words) {
  const auto* bytes = reinterpret_cast<const char*>(words.data());
  return std::hash<std::string_view>()({bytes, words.size() * sizeof(Word)});
}

Owned<cudaEvent_t> event_on(cudaStream_t stream) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event));
  Owned<cudaEvent_t> owned(event, cudaEventDestroy);
  check(cudaEventRecord(event, stream));
  return owned;
}

}  // namespace

Queue::Turn::Turn(Queue& queue) : lock_(queue.mutex_) {
  check(cudaGetDevice(&outer_device_));
  check(cudaSetDevice(0));
}

Queue::Turn::~Turn() {
  if (outer_device_ != 0) cudaSetDevice(outer_device_);
}

Queue::Queue() {
  const Turn turn(*this);
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
}

void Queue::push(const Routine& routine, std::span<const Word> arguments) {
  const std::lock_guard lock(mutex_);
  Words& words = batch_.words;
  words.insert(words.end(), {reinterpret_cast<Word>(routine.get()), std::ssize(arguments)});
  words.insert(words.end(), arguments.begin(), arguments.end());
  batch_.routines.push_back(routine);
  ++launches_;
  if (batch_.routines.size() >= kLongestBatch) flush();
}

void Queue::start(const Batch& batch) const {
  const Word* words = batch.words.data();
  for (const Routine& routine : batch.routines) {
    (*routine)(stream_, words + 2);
    words += 2 + words[1];
  }
}

Owned<cudaGraphExec_t> Queue::record(const Batch& batch, int repetitions) const {
  // Relaxed, so that the host process's own use of CUDA goes on meanwhile.
  check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed));
  std::exception_ptr error;
  try {
    for (int i = 0; i < repetitions; ++i) start(batch);
  } catch (...) {
    error = std::current_exception();
  }
  cudaGraph_t graph = nullptr;
  check(cudaStreamEndCapture(stream_, &graph));
  const Owned<cudaGraph_t> owned(graph, cudaGraphDestroy);
  if (error) std::rethrow_exception(error);
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph));
  return {executable, cudaGraphExecDestroy};
}

const Queue::Recording* Queue::recording_of(const Batch& batch) {
  const size_t hash = hash_of(batch.words);
  auto found = recordings_.find(hash);
  if (found == recordings_.end()) {
    if (seen_.size() >= kMostSeen) seen_.clear();
    if (seen_.insert(hash).second) return nullptr;
    if (recordings_.size() >= kMostRecordings) {
      const auto last_use = [](const auto& entry) { return entry.second.last_use; };
      const auto oldest = std::ranges::min_element(recordings_, {}, last_use);
      seen_.erase(oldest->first);
      recordings_.erase(oldest);
    }
    found = recordings_.emplace(hash, Recording{batch}).first;
    try {
      found->second.graph = record(batch, 1);
    } catch (const Error&) {
      return nullptr;  // If the work itself is at fault, starting it will say so.
    }
  }
  Recording& recording = found->second;
  recording.last_use = ++uses_;
  return recording.graph && recording.batch.words == batch.words ? &recording : nullptr;
}

void Queue::forget_recordings() {
  const Turn turn(*this);
  recordings_.clear();
  seen_.clear();
}

void Queue::flush() {
  const Turn turn(*this);
  const auto clear = [](Batch* batch) {
    batch->routines.clear();
    batch->words.clear();
  };
  const std::unique_ptr<Batch, decltype(clear)> batch(&batch_, clear);
  if (failure_) std::rethrow_exception(failure_);
  try {
    const bool is_worth_a_graph = batch_.routines.size() > 1 && trials_ == 0;
    if (const Recording* recording = is_worth_a_graph ? recording_of(batch_) : nullptr) {
      check(cudaGraphLaunch(recording->graph.get(), stream_));
      replayed_launches_ += std::ssize(batch_.routines);
    } else {
      start(batch_);
    }
  } catch (...) {
    if (trials_ == 0) failure_ = std::current_exception();
    throw;
  }
}

void Queue::wait() {
  const Turn turn(*this);
  flush();
  check(cudaStreamSynchronize(stream_));
}

float Queue::time(const Owned<cudaGraphExec_t>& graph) const {
  constexpr int kTries = 2;
  float best = std::numeric_limits<float>::max();
  for (int i = 0; i < kTries; ++i) {
    const auto begin = event_on(stream_);
    check(cudaGraphLaunch(graph.get(), stream_));
    const auto end = event_on(stream_);
    check(cudaStreamSynchronize(stream_));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, begin.get(), end.get()));
    best = std::min(best, milliseconds);
  }
  return best;
}

Queue::Batch Queue::batch_of(FunctionRef<void()> pushes) {
  flush();
  const auto end_trial = [](Queue* queue) {
    --queue->trials_;
    queue->batch_ = {};
  };
  ++trials_;
  const std::unique_ptr<Queue, decltype(end_trial)> trial(this, end_trial);
  pushes();
  return std::move(batch_);
}

void Queue::try_out(FunctionRef<void()> pushes) {
  const Turn turn(*this);
  start(batch_of(pushes));
}

// As a graph, so that the host's time to launch it does not count.
float Queue::time(FunctionRef<void()> pushes) {
  constexpr float kLongEnough = 0.1F;
  constexpr int kRepetitions = 8;
  const Turn turn(*this);
  try_out(pushes);  // The first time, it may do more than it will again.
  const Batch batch = batch_of(pushes);
  const float once = time(record(batch, 1));
  return once >= kLongEnough ? once : time(record(batch, kRepetitions)) / kRepetitions;
}

}  // namespace tailrace::gpu
