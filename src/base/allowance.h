#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>

#include "tailrace/limits.h"

namespace tailrace {

/// Sets a field by its name, for the doors. Throws if there is none, or if the value is out of
/// range.
void set_limit(Limits& limits, std::string_view name, std::int64_t value);

/// What one Session may use. Code anywhere below a run finds it through the thread. Thread-safe.
class Allowance {
 public:
  /// `reclaim` frees whatever memory is merely cached. Throws if a limit is out of range.
  Allowance(const Limits& limits, bool allows_files, std::function<void()> reclaim = {});

  /// While it lives, the calling thread's work is held to `allowance`.
  class Scope {
   public:
    explicit Scope(const Allowance& allowance) noexcept;
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const Allowance* outer_;
    std::size_t outer_text_bytes_;
  };

  /// The calling thread's, or null.
  static const Allowance* current() noexcept;
  /// Those of the calling thread, or else the defaults.
  static const Limits& current_limits() noexcept;

  bool allows_files() const { return allows_files_; }

 private:
  friend class Charge;
  friend void check_affordable(std::size_t bytes);

  Limits limits_;
  bool allows_files_;
  std::function<void()> reclaim_;
  std::shared_ptr<std::atomic<std::size_t>> used_;  // Null with no limit. Tensors may outlive this.
};

/// Throws RESOURCE_EXHAUSTED if there is no room for that much more memory. Tensors and the
/// engine's operator new ask by themselves; this is for what another library is about to allocate.
void check_affordable(std::size_t bytes);

/// Counts memory against the current Allowance for as long as it lives.
class Charge {
 public:
  /// Throws as check_affordable.
  explicit Charge(std::size_t bytes);
  Charge(Charge&&) noexcept = default;
  Charge& operator=(Charge&&) = delete;
  ~Charge();

 private:
  std::shared_ptr<std::atomic<std::size_t>> used_;
  std::size_t bytes_;
};

/// For the text of strings, whose layout has no room for a Charge. It counts until its run ends.
void charge_text(std::size_t bytes);
void refund_text(std::size_t bytes) noexcept;

}  // namespace tailrace
