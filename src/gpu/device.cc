#include "gpu/device.h"

#include <cstring>

#include "base/arithmetic.h"
#include "base/parallel.h"
#include "gpu/ops/table.h"

namespace tailrace::gpu {
namespace {

constexpr size_t kStagingBytes = size_t{48} << 20U;
// The device takes one piece of a large tensor while the host stages the next.
constexpr size_t kPieceBytes = size_t{4} << 20U;

void copy_on_host(const char* from, char* to, size_t bytes) {
  constexpr int64_t kRun = 64 << 10;
  const auto size = static_cast<int64_t>(bytes);
  parallel_for(ceil_div(size, kRun), kRun / 16, [&](int64_t begin, int64_t end) {
    std::memcpy(to + (begin * kRun), from + (begin * kRun),
                std::min(end * kRun, size) - (begin * kRun));
  });
}

size_t bytes_of(const Tensor& tensor) { return tensor.size() * size_of(tensor.dtype()); }
Word word_at(const void* address, size_t offset = 0) {
  return reinterpret_cast<Word>(address) + static_cast<Word>(offset);
}

}  // namespace

Device::Device()
    : copying_(routine_of([](cudaStream_t stream, const Word* words) {
        check(cudaMemcpyAsync(pointer_in(words[1]), pointer_in(words[0]), words[2],
                              cudaMemcpyDefault, stream));
      })) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, 0));
  memory_bytes_ = static_cast<int64_t>(properties.totalGlobalMem);
  architecture_ = (10 * properties.major) + properties.minor;
}

Tensor Device::allocate(DType dtype, const Shape& shape) {
  const size_t bytes = byte_size(dtype, shape);
  Blocks::Block block = blocks_.reuse(bytes);
  if (block.address == nullptr && std::cmp_less(bytes, memory_bytes_)) {
    const Queue::Turn turn(queue);
    block = blocks_.add(bytes);
    if (block.address == nullptr) {
      trim();
      block = blocks_.add(bytes);
    }
  }
  if (block.address == nullptr) {
    fail(Code::kResourceExhausted,
         "the GPU has no room for {}{}, which takes {} bytes; Tailrace holds {} of its {}", dtype,
         shape, bytes, blocks_.bytes_held(), memory_bytes_);
  }
  try {
    return Storage::on_device(*this, dtype, shape, block.address,
                              [this, block] { blocks_.give_back(block); });
  } catch (...) {
    blocks_.give_back(block);
    throw;
  }
}

// Closing a Session must not fail, though the device may have, or the process may have forked. The
// queue keeps its failure for whoever wants a result.
void Device::trim() {
  try {
    const Queue::Turn turn(queue);
    wait();
    queue.forget_recordings();
    blocks_.free_idle();
  } catch (const Error&) {
    return;
  }
}

char* Device::stage(size_t bytes) {
  if (staging_ == nullptr) {
    check(cudaHostAlloc(reinterpret_cast<void**>(&staging_), kStagingBytes, cudaHostAllocDefault));
  }
  if (staged_bytes_ + bytes > kStagingBytes) wait();
  const size_t room = round_up(static_cast<int64_t>(bytes), kAlignment);
  return staging_ + std::exchange(staged_bytes_, staged_bytes_ + room);
}

void Device::wait() {
  const std::vector<Arrival> arrivals = std::exchange(arrivals_, {});
  queue.wait();
  staged_bytes_ = 0;
  for (const auto& [staged, destination, bytes] : arrivals)
    copy_on_host(staged, destination, bytes);
}

void Device::copy(const Tensor& from, Tensor& to) {
  const size_t bytes = bytes_of(from);
  if (bytes == 0) return;
  if (is_on_device(from)) {
    queue.push(copying_, {address_of(from), address_of(to), static_cast<Word>(bytes)});
    return;
  }
  const Queue::Turn turn(queue);
  for (size_t done = 0; done < bytes; done += kPieceBytes) {
    const size_t piece = std::min(bytes - done, kPieceBytes);
    char* staged = stage(piece);
    copy_on_host(static_cast<const char*>(from.raw()) + done, staged, piece);
    queue.push(copying_, {word_at(staged), word_at(to.raw(), done), static_cast<Word>(piece)});
    if (piece == kPieceBytes) queue.flush();
  }
  bytes_sent_ += static_cast<int64_t>(bytes);
}

void Device::bring_back(std::span<Tensor> tensors) {
  std::vector<Tensor> copies;
  for (const Tensor& tensor : tensors) {
    copies.push_back(is_on_device(tensor) ? uninitialized(tensor.dtype(), tensor.shape()) : tensor);
  }
  const Queue::Turn turn(queue);
  try {
    for (size_t i = 0; i < tensors.size(); ++i) {
      const size_t bytes = is_on_device(tensors[i]) ? bytes_of(tensors[i]) : 0;
      for (size_t done = 0; done < bytes; done += kStagingBytes) {
        const size_t piece = std::min(bytes - done, kStagingBytes);
        const char* staged = stage(piece);
        queue.push(copying_,
                   {word_at(tensors[i].raw(), done), word_at(staged), static_cast<Word>(piece)});
        arrivals_.push_back({staged, static_cast<char*>(copies[i].raw()) + done, piece});
      }
      bytes_brought_back_ += static_cast<int64_t>(bytes);
    }
  } catch (...) {
    arrivals_.clear();
    throw;
  }
  wait();
  std::ranges::move(copies, tensors.begin());
}

std::optional<size_t> Device::fastest(size_t count, double operations,
                                      FunctionRef<void(size_t)> push) {
  // Any way does this many in about the time of a launch.
  constexpr double kFewOperations = 1e6;
  const Queue::Turn turn(queue);
  queue.flush();
  std::optional<std::pair<float, size_t>> best;
  std::exception_ptr shortage;
  for (size_t way = 0; way < count; ++way) {
    try {
      if (operations < kFewOperations) {
        queue.try_out([&] { push(way); });
        return way;
      }
      const std::pair timed(queue.time([&] { push(way); }), way);
      best = std::min(best.value_or(timed), timed);
    } catch (const Error& error) {
      if (error.code() == Code::kResourceExhausted) shortage = std::current_exception();
    }
  }
  if (!best && shortage) std::rethrow_exception(shortage);
  trim();  // The others' working memory.
  return best ? std::optional(best->second) : std::nullopt;
}

bool Device::runs(std::string_view type) const { return ops().has(type); }

DeviceKernel Device::kernel(const Site& site, bool allows_tf32) {
  return ops().kernel({site, allows_tf32});
}

Accelerator::Counts Device::counts() const {
  return {queue.launches(), queue.replayed_launches(), bytes_sent_, bytes_brought_back_,
          static_cast<int64_t>(blocks_.bytes_held())};
}

Device& device() {
  static auto* const first = new Device;
  return *first;
}

}  // namespace tailrace::gpu

extern "C" tailrace::Accelerator* tailrace_accelerator() { return &tailrace::gpu::device(); }
