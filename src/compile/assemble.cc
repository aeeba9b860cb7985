#include <algorithm>
#include <map>

#include "compile/passes.h"

namespace tailrace {
namespace {

constexpr int kNone = -1;

Step::Kind kind_of(const Node& node) {
  switch (node.role()) {
    case Role::kNoOp:
    case Role::kControlTrigger:
    case Role::kIdentity:
    case Role::kEnter:
      return Step::Kind::kForward;
    case Role::kSwitch:
      return Step::Kind::kSwitch;
    case Role::kMerge:
      return Step::Kind::kMerge;
    case Role::kExit:
      return Step::Kind::kExit;
    case Role::kNextIteration:
      return Step::Kind::kNextIteration;
    default:
      return Step::Kind::kKernel;
  }
}

class Assembler {
 public:
  Assembler(Draft& draft, const Schedule& schedule, DerivedValues& derived, bool is_staged)
      : draft_(draft),
        schedule_(schedule),
        derived_(derived),
        first_slot_(draft.size(), kNone),
        step_of_(draft.size(), kNone),
        may_be_dead_(draft.size()),
        may_block_(is_staged) {}

  Plan run() {
    pin_derived_values();
    plan_.num_slots = static_cast<int>(plan_.pins.size());
    for (const Value& feed : draft_.feeds) first_slot_[feed.node->id] = plan_.num_slots++;
    for (int i = 0; i < std::ssize(schedule_.entries); ++i) {
      if (const Node* node = schedule_.entries[i].node) {
        step_of_[node->id] = i;
        first_slot_[node->id] = plan_.num_slots;
        plan_.num_slots += static_cast<int>(node->outputs.size());
      }
    }
    plan_.steps.resize(schedule_.entries.size());
    for (int i = 0; i < std::ssize(plan_.steps); ++i) fill_step(i);
    plan_.num_feeds = static_cast<int>(draft_.feeds.size());
    for (const Value& fetch : draft_.results->inputs) {
      plan_.fetches.push_back(slot_of(fetch));
      const int step = step_of_[fetch.node->id];
      plan_.fetch_steps.push_back(fetch.node->role() == Role::kExit ? schedule_.entries[step].loop
                                                                    : step);
    }
    release_slots();
    return std::move(plan_);
  }

 private:
  void pin_derived_values() {
    std::vector<Derived*> sources(draft_.size());
    const std::vector<Node*> order = draft_.sorted();
    for (const Node* node : order) {
      if (const Offload& offload = draft_.notes(*node).offload) {
        plan_.accelerator = offload.accelerator;
      }
    }
    for (Node* node : order) {
      has_references_ |= std::ranges::any_of(node->outputs, &Fact::is_ref);
      may_block_ |= node->op->has(kMayBlock);
      std::vector<Derived::Input> inputs;
      for (const Value& input : node->inputs)
        inputs.push_back({sources[input.node->id], input.index});
      if (draft_.notes(*node).is_derived) {
        const Draft::Notes& notes = draft_.notes(*node);
        const auto offload =
            plan_.accelerator != nullptr ? std::optional(notes.offload) : std::nullopt;
        plan_.derived.push_back(derived_.share(*node, inputs, notes.variable, offload));
        sources[node->id] = plan_.derived.back().get();
        continue;
      }
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (inputs[i].source == nullptr) continue;
        const Value value = node->inputs[i];
        if (pins_.try_emplace({value.node, value.index}, plan_.pins.size()).second) {
          plan_.pins.push_back({inputs[i].source, inputs[i].output});
        }
      }
    }
  }

  int slot_of(Value value) const {
    if (draft_.is_derived(value)) return pins_.at({value.node, value.index});
    return first_slot_[value.node->id] + value.index;
  }

  void fill_step(int index) {
    const Schedule::Entry& entry = schedule_.entries[index];
    Step& step = plan_.steps[index];
    step.end = entry.end;
    if (may_block_) step.after = entry.after;
    if (entry.node == nullptr) {
      step.kind = Step::Kind::kLoop;
      return;
    }
    const Node& node = *entry.node;
    step.kind = kind_of(node);
    step.op = node.op;
    step.name = node.name;
    step.offload = draft_.notes(node).offload;
    step.first_output = first_slot_[node.id];
    step.num_outputs = static_cast<int>(node.outputs.size());
    step.expiring = std::make_unique<bool[]>(node.inputs.size());
    for (const Value& input : node.inputs) step.inputs.push_back(slot_of(input));
    // Hardly any graph asks a Merge which input it took.
    if (node.role() == Role::kMerge && !draft_.is_used(entry.node->output(1))) step.num_outputs = 1;
    if (node.op->has(kWritesVariable)) {
      step.lock = Step::Lock::kWrite;
    } else if (node.op->has(kReadsVariable)) {
      step.lock = Step::Lock::kRead;
    } else if (has_references_) {
      step.lock = Step::Lock::kIfVolatile;
    }

    if (node.role() == Role::kExit) plan_.steps[entry.loop].exits.push_back(index);
    if (node.role() == Role::kEnter && !node.attrs().get<bool>("is_constant")) {
      plan_.steps[schedule_.read_in[node.id]].first_iteration.push_back(index);
    }
    if (node.role() != Role::kMerge && node.role() != Role::kControlTrigger) {
      for (const Value& input : node.inputs) {
        if (may_be_dead_[input.node->id]) step.live_slots.push_back(slot_of(input));
      }
      for (const Node* control : node.controls) {
        if (may_be_dead_[control->id]) step.live_steps.push_back(step_of_[control->id]);
      }
    }
    may_be_dead_[node.id] = !step.live_slots.empty() || !step.live_steps.empty() ||
                            node.role() == Role::kSwitch || node.role() == Role::kMerge ||
                            node.role() == Role::kEnter || node.role() == Role::kExit;
  }

  void release_slots() {
    std::vector<int> last_reader(plan_.num_slots, kNone);
    std::vector<int> times_read(plan_.num_slots);
    for (int i = 0; i < std::ssize(plan_.steps); ++i) {
      for (const int slot : plan_.steps[i].inputs) {
        times_read[slot] = std::exchange(last_reader[slot], i) == i ? times_read[slot] + 1 : 1;
      }
    }
    for (int i = 0; i < std::ssize(plan_.steps); ++i) {
      const Node* node = schedule_.entries[i].node;
      if (node == nullptr) continue;
      const Step& step = plan_.steps[i];
      // Every iteration reads a loop's constant, so it goes when the loop ends.
      const bool is_constant =
          node->role() == Role::kEnter && node->attrs().get<bool>("is_constant");
      for (int slot = step.first_output; slot < step.first_output + step.num_outputs; ++slot) {
        if (is_constant) last_reader[slot] = schedule_.read_in[node->id];
        if (last_reader[slot] == kNone) last_reader[slot] = i;
      }
    }
    std::fill_n(last_reader.begin(), plan_.pins.size(), kNone);
    for (const int slot : plan_.fetches) last_reader[slot] = kNone;

    for (int slot = 0; slot < plan_.num_slots; ++slot) {
      if (last_reader[slot] != kNone) plan_.steps[last_reader[slot]].releases.push_back(slot);
    }
    for (int i = 0; i < std::ssize(plan_.steps); ++i) {
      Step& step = plan_.steps[i];
      for (size_t j = 0; j < step.inputs.size(); ++j) {
        step.expiring[j] = last_reader[step.inputs[j]] == i && times_read[step.inputs[j]] == 1;
      }
    }
  }

  Draft& draft_;
  const Schedule& schedule_;
  DerivedValues& derived_;
  Plan plan_;
  std::map<std::pair<const Node*, int>, int> pins_;
  // By node id.
  std::vector<int> first_slot_;
  std::vector<int> step_of_;
  std::vector<bool> may_be_dead_;
  bool may_block_;
  bool has_references_ = false;
};

}  // namespace

Plan assemble(Draft& draft, const Schedule& schedule, DerivedValues& derived, bool is_staged) {
  return Assembler(draft, schedule, derived, is_staged).run();
}

}  // namespace tailrace
