#include "runtime/execution.h"

#include <algorithm>

#include "graph/watcher.h"
#include "runtime/trace.h"

namespace tailrace {
namespace {

void pass(Tensor& from, bool expires, Tensor& to) {
  if (expires) {
    to = std::move(from);
  } else {
    to = from;
  }
}

// A bool picks output 0 or 1. An index that is out of range picks the last.
int chosen_way(const Tensor& choice, int ways) {
  require(choice.rank() == 0, "the predicate must be a scalar, but has shape {}", choice.shape());
  if (choice.dtype() == kBool) return *choice.data<bool>() ? 1 : 0;
  const int32_t index = *choice.data<int32_t>();
  return index >= 0 && index < ways ? index : ways - 1;
}

}  // namespace

Execution::Execution(const Plan& plan, Store& store, DerivedValues& derived,
                     const std::atomic<bool>& cancelled, Host& host)
    : plan_(plan),
      derived_(derived),
      slots_(plan.num_slots),
      states_(plan.steps.size()),
      was_live_(plan.steps.size()),
      pin_stamps_(plan.pins.size()) {
  context_.store = &store;
  context_.cancelled = &cancelled;
  context_.host = &host;
  if (plan.accelerator != nullptr) device_ = std::make_unique<DeviceSteps>(plan, slots_);
  for (size_t i = 0; i < states_.size(); ++i) {
    const Step& step = plan.steps[i];
    for (const int slot : step.inputs) states_[i].inputs.push_back(&slots_[slot]);
    if (step.kind == Step::Kind::kKernel && !device_) states_[i].stage.emplace(*step.op, step.name);
  }
}

void Execution::run(Tensors feeds, std::span<Tensor> results, const Deadline& deadline) {
  context_.deadline = deadline;
  context_.watcher = Watcher::current();
  trace_ = Trace::current();
  try {
    drop_stale_pins();
    Tensor* slot = slots_.data() + plan_.pins.size();
    for (const Tensor& feed : feeds) *slot++ = feed;
    run_steps(0, static_cast<int>(plan_.steps.size()));
    take_results(results);
  } catch (...) {
    clear_slots();
    throw;
  }
  for (int i = 0; i < feeds.size(); ++i) context_.buffers.recycle(slots_[plan_.pins.size() + i]);
  if (device_) device_->forget_run();
  context_.run_store.reset();
}

void Execution::clear_slots() {
  for (size_t i = plan_.pins.size(); i < slots_.size(); ++i) context_.buffers.recycle(slots_[i]);
  if (device_) device_->forget_run();
  context_.run_store.reset();
  context_.is_blocked = false;
}

void Execution::drop_stale_pins() {
  const uint64_t writes = context_.store->variable_writes();
  if (std::exchange(seen_writes_, writes) == writes) return;
  bool dropped = false;
  for (size_t i = 0; i < plan_.pins.size(); ++i) {
    const Derived& source = *plan_.pins[i].source;
    if (source.depends_on_variables() && slots_[i] && source.stamp() != pin_stamps_[i]) {
      slots_[i] = {};
      if (device_) device_->forget(static_cast<int>(i));
      dropped = true;
    }
  }
  if (!dropped) return;
  for (StepState& state : states_) state.needs_pins = true;
}

// A derived value is computed on its first live use, so a branch that is not taken costs nothing.
Tensor& Execution::filled(int slot) {
  if (std::cmp_less(slot, plan_.pins.size()) && !slots_[slot]) {
    const Plan::Pin& pin = plan_.pins[slot];
    std::tie(slots_[slot], pin_stamps_[slot]) = derived_.get(*pin.source, pin.output, context_);
  }
  return slots_[slot];
}

void Execution::run_steps(int begin, int end) {
  for (int index = begin; index < end;) {
    const Step& step = plan_.steps[index];
    if (!run_step(index, step.expiring.get())) [[unlikely]] {
      finish_out_of_order(index, end);
      return;
    }
    release(step);
    index = step.end;
  }
}

inline void Execution::release(const Step& step) {
  for (const int slot : step.releases) context_.buffers.recycle(slots_[slot]);
  if (device_) [[unlikely]] {
    for (const int slot : step.releases) device_->forget(slot);
  }
}

inline bool Execution::is_live(const Step& step) const {
  for (const int slot : step.live_slots) {
    if (!slots_[slot]) return false;
  }
  for (const int other : step.live_steps) {
    if (was_live_[other] == 0) return false;
  }
  return true;
}

// Returns false if the step answered "not yet".
inline bool Execution::run_step(int index, const bool* expiring) {
  const Step& step = plan_.steps[index];
  if (!is_live(step)) {
    // An Exit is live if it was in any iteration.
    if (step.kind != Step::Kind::kExit) was_live_[index] = 0;
    return true;
  }
  was_live_[index] = 1;
  if (step.kind == Step::Kind::kLoop) {
    run_loop(index);
    return true;
  }
  StepState& state = states_[index];
  if (state.needs_pins) [[unlikely]] {
    for (const int slot : step.inputs) filled(slot);
    state.needs_pins = false;
  }
  const std::vector<Tensor*>& inputs = state.inputs;
  Tensor* outputs = slots_.data() + step.first_output;
  try {
    switch (step.kind) {
      case Step::Kind::kKernel:
        if (trace_ != nullptr) [[unlikely]] {
          run_traced(index, expiring);
        } else {
          run_kernel(index, expiring);
        }
        return !std::exchange(context_.is_blocked, false);
      case Step::Kind::kSwitch: {
        const Tensor& choice = device_ ? device_->on_host(step.inputs[1]) : *inputs[1];
        pass(*inputs[0], expiring[0], outputs[chosen_way(choice, step.num_outputs)]);
        break;
      }
      case Step::Kind::kMerge: {
        const auto live = std::ranges::find_if(inputs, [](Tensor* input) { return !!*input; });
        was_live_[index] = live != inputs.end() ? 1 : 0;
        if (live == inputs.end()) break;
        const auto way = static_cast<int32_t>(live - inputs.begin());
        pass(**live, expiring[way], outputs[0]);
        if (step.num_outputs == 1) break;
        context_.buffers.allocate(outputs[1], kInt32, {}, 1);
        *outputs[1].data<int32_t>() = way;
        break;
      }
      case Step::Kind::kNextIteration:
        loop_goes_on_ = true;
        [[fallthrough]];
      default:
        for (size_t i = 0; i < inputs.size(); ++i) pass(*inputs[i], expiring[i], outputs[i]);
    }
  } catch (...) {
    rethrow_within(fmt::format("node '{}' ({})", step.name, step.op->name()));
  }
  return true;
}

// A device is waited for after each step, so that the time is that step's.
void Execution::run_traced(int index, const bool* expiring) {
  const Step& step = plan_.steps[index];
  trace_->record(step, states_[index].inputs, slots_.data() + step.first_output, [&] {
    run_kernel(index, expiring);
    if (device_) plan_.accelerator->bring_back({});
  });
}

inline void Execution::run_kernel(int index, const bool* expiring) {
  const Step& step = plan_.steps[index];
  StepState& state = states_[index];
  context_.check_interrupt();
  std::optional<Store::VariableLock> lock;
  if (step.lock != Step::Lock::kNone &&
      (step.lock != Step::Lock::kIfVolatile ||
       std::ranges::any_of(state.inputs, [](Tensor* in) { return Storage::is_volatile(*in); }))) {
    lock.emplace(*context_.store, step.lock == Step::Lock::kWrite);
  }
  if (device_) [[unlikely]] {
    device_->run(index, context_, state.inputs.data(), expiring);
    return;
  }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): every kernel's step has a stage.
  state.stage->run(context_, state.inputs.data(), expiring, slots_.data() + step.first_output);
}

void Execution::run_loop(int index) {
  const Step& loop = plan_.steps[index];
  const bool outer_goes_on = loop_goes_on_;
  for (const int exit : loop.exits) was_live_[exit] = 0;
  for (bool is_first = true;; is_first = false) {
    loop_goes_on_ = false;
    run_steps(index + 1, loop.end);
    if (!loop_goes_on_) break;
    if (is_first) {
      for (const int enter : loop.first_iteration) was_live_[enter] = 0;
    }
    context_.check_interrupt();
    drop_stale_pins();  // A loop may be waiting for another thread to change a variable.
  }
  loop_goes_on_ = outer_goes_on;
}

Execution::Backlog Execution::backlog_of(int begin, int end) const {
  Backlog backlog{{}, std::vector<bool>(end, true), nullptr};
  size_t most_inputs = 0;
  for (int index = begin; index < end; index = plan_.steps[index].end) {
    backlog.pending.push_back(index);
    backlog.is_done[index] = false;
    most_inputs = std::max(most_inputs, plan_.steps[index].inputs.size());
  }
  backlog.never_expiring = std::make_unique<bool[]>(most_inputs);
  return backlog;
}

// Runs whichever steps can run, and while that is not enough, sleeps until a blocked one may. Last
// readers are no longer known, so nothing is freed or changed in place.
void Execution::work_off(Backlog& backlog, FunctionRef<bool()> is_enough) {
  const auto is_unfed = [&](int slot) {
    const int64_t feed = slot - std::ssize(plan_.pins);
    return feed >= 0 && feed < plan_.num_feeds && !slots_[slot];
  };
  for (;;) {
    const uint64_t seen = context_.store->notifications();
    context_.check_interrupt();
    drop_stale_pins();
    bool is_blocked = false;
    const size_t finished = std::erase_if(backlog.pending, [&](int index) {
      const Step& step = plan_.steps[index];
      if (!std::ranges::all_of(step.after, [&](int other) { return backlog.is_done[other]; }) ||
          std::ranges::any_of(step.inputs, is_unfed)) {
        return false;
      }
      backlog.is_done[index] = run_step(index, backlog.never_expiring.get());
      is_blocked |= !backlog.is_done[index];
      return static_cast<bool>(backlog.is_done[index]);
    });
    if (is_enough()) return;
    require(is_blocked, "a fetch comes from a loop that has not been given all its feeds");
    if (finished == 0) context_.wait(seen);
  }
}

void Execution::finish_out_of_order(int blocked, int end) {
  Backlog backlog = backlog_of(blocked, end);
  work_off(backlog, [&] { return backlog.pending.empty(); });
  for (int index = blocked; index < end; index = plan_.steps[index].end)
    release(plan_.steps[index]);
}

std::vector<Tensor> Execution::advance(std::span<const int> feed_indices, Tensors feeds,
                                       std::span<const int> fetch_indices, bool is_last,
                                       const Deadline& deadline) {
  context_.deadline = deadline;
  context_.watcher = Watcher::current();
  trace_ = Trace::current();
  if (!staged_) staged_ = backlog_of(0, static_cast<int>(plan_.steps.size()));
  // Copies, since the caller may change a feed before the stage that reads it.
  for (int i = 0; i < feeds.size(); ++i)
    slots_[plan_.pins.size() + feed_indices[i]] = feeds[i].clone();
  Backlog& backlog = *staged_;
  work_off(backlog, [&] {
    return is_last ? backlog.pending.empty() : std::ranges::all_of(fetch_indices, [&](int fetch) {
      return plan_.fetch_steps[fetch] < 0 || backlog.is_done[plan_.fetch_steps[fetch]];
    });
  });
  std::vector<Tensor> results;
  for (const int fetch : fetch_indices) results.push_back(fetched(fetch));
  if (device_) plan_.accelerator->bring_back(results);
  const Store::VariableLock no_writes(*context_.store, false);
  for (Tensor& result : results) result = result.clone();
  return results;
}

Tensor Execution::fetched(size_t index) {
  const Tensor& value = filled(plan_.fetches[index]);
  require(static_cast<bool>(value), "'{}' has no value: it is on a branch that was not taken",
          plan_.fetch_names[index]);
  return value;
}

void Execution::take_results(std::span<Tensor> results) {
  for (size_t i = 0; i < results.size(); ++i) results[i] = fetched(i);
  if (device_) plan_.accelerator->bring_back(results);
  for (const int slot : plan_.fetches) {
    if (std::cmp_greater_equal(slot, plan_.pins.size())) context_.buffers.recycle(slots_[slot]);
  }
  for (Tensor& result : results) {
    if (Storage::is_volatile(result)) {
      const Store::VariableLock no_writes(*context_.store, false);
      result = result.clone();
    } else if (!Storage::is_exclusive(result)) {
      result = result.clone();
    }
  }
}

}  // namespace tailrace
