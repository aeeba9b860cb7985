#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>

namespace tailrace::gpu {

/// What CUDA gives a block. Views keep it too, so every kernel may count on it.
inline constexpr size_t kAlignment = 256;

/// Device memory, taken from CUDA as it is needed and then reused. All work is on one stream, so a
/// block may be handed out again while queued work still uses it. Thread-safe.
class Blocks {
 public:
  struct Block {
    void* address = nullptr;
    size_t bytes = 0;
    uint64_t number = 0;
  };

  /// The oldest idle block of about that size, so that a run which repeats gets the addresses that
  /// it had before. Its address is null if there is none.
  Block reuse(size_t bytes);
  /// A new one. Its address is null if the device is full.
  Block add(size_t bytes);
  void give_back(const Block& block);
  /// Frees the idle blocks, which no queued work may use.
  void free_idle();

  size_t bytes_held() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<size_t, uint64_t>, void*> idle_;  // By size and number.
  uint64_t blocks_added_ = 0;
  size_t bytes_held_ = 0;
};

}  // namespace tailrace::gpu
