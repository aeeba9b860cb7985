#include "base/allowance.h"

#include <sys/sysinfo.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.h"

namespace tailrace {
namespace {

constexpr Limits kDefaults;
// Inlining takes some of the stack for each call.
constexpr int64_t kDeepestCalls = 1000;
constexpr int64_t kNoCeiling = std::numeric_limits<int64_t>::max();

struct ThreadState {
  const Allowance* allowance = nullptr;
  size_t text_bytes = 0;
};
thread_local ThreadState thread_state;

int64_t in_range(std::string_view name, int64_t value, int64_t most) {
  require(value >= 0, "the limit {} cannot be {}", name, value);
  require(value <= most, "the limit {} can be at most {}, not {}", name, most, value);
  return value;
}

size_t machine_bytes() {
  static const size_t kBytes = [] {
    struct sysinfo machine{};
    return sysinfo(&machine) == 0 ? (machine.totalram + machine.totalswap) * machine.mem_unit
                                  : size_t{kNoCeiling};
  }();
  return kBytes;
}

}  // namespace

void set_limit(Limits& limits, std::string_view name, int64_t value) {
  if (name == "memory_bytes") {
    limits.memory_bytes = in_range(name, value, kNoCeiling);
  } else if (name == "image_values") {
    limits.image_values = in_range(name, value, kNoCeiling);
  } else if (name == "call_depth") {
    limits.call_depth = static_cast<int>(in_range(name, value, kDeepestCalls));
  } else if (name == "rank") {
    limits.rank = static_cast<int>(in_range(name, value, kDefaults.rank));
  } else {
    invalid("there is no limit '{}'; there are memory_bytes, image_values, call_depth and rank",
            name);
  }
}

Allowance::Allowance(const Limits& limits, bool allows_files, std::function<void()> reclaim)
    : allows_files_(allows_files), reclaim_(std::move(reclaim)) {
  set_limit(limits_, "memory_bytes", limits.memory_bytes);
  set_limit(limits_, "image_values", limits.image_values);
  set_limit(limits_, "call_depth", limits.call_depth);
  set_limit(limits_, "rank", limits.rank);
  if (limits.memory_bytes > 0) used_ = std::make_shared<std::atomic<size_t>>(0);
}

Allowance::Scope::Scope(const Allowance& allowance) noexcept
    : outer_(std::exchange(thread_state.allowance, &allowance)),
      outer_text_bytes_(thread_state.text_bytes) {}

Allowance::Scope::~Scope() { thread_state = {outer_, outer_text_bytes_}; }

const Allowance* Allowance::current() noexcept { return thread_state.allowance; }

const Limits& Allowance::current_limits() noexcept {
  return current() != nullptr ? current()->limits_ : kDefaults;
}

void check_affordable(size_t bytes) {
  const auto [allowance, text_bytes] = thread_state;
  if (allowance != nullptr && allowance->used_) {
    const auto limit = static_cast<size_t>(allowance->limits_.memory_bytes);
    const auto fits = [&, text = text_bytes] {
      return bytes <= limit && *allowance->used_ + text <= limit - bytes;
    };
    if (bytes <= limit && !fits() && allowance->reclaim_) allowance->reclaim_();
    if (!fits()) {
      fail(Code::kResourceExhausted,
           "cannot allocate {} bytes: {} are in use, and the limit memory_bytes is {}", bytes,
           *allowance->used_ + text_bytes, limit);
    }
  }
  if (bytes > machine_bytes() - std::min(text_bytes, machine_bytes())) {
    fail(Code::kResourceExhausted, "cannot allocate {} bytes: the machine has {}", bytes,
         machine_bytes());
  }
}

Charge::Charge(size_t bytes) : bytes_(bytes) {
  check_affordable(bytes);
  const Allowance* allowance = thread_state.allowance;
  if (allowance == nullptr || !allowance->used_) return;
  // Another thread may have taken the room since the check.
  const auto limit = static_cast<size_t>(allowance->limits_.memory_bytes);
  while (allowance->used_->fetch_add(bytes) + bytes > limit) {
    *allowance->used_ -= bytes;
    check_affordable(bytes);
  }
  used_ = allowance->used_;
}

Charge::~Charge() {
  if (used_) *used_ -= bytes_;
}

void charge_text(size_t bytes) {
  if (thread_state.allowance == nullptr) return;
  check_affordable(bytes);
  thread_state.text_bytes += bytes;
}

void refund_text(size_t bytes) noexcept {
  thread_state.text_bytes -= std::min(bytes, thread_state.text_bytes);
}

}  // namespace tailrace
