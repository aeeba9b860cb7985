#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "compile/passes.h"

namespace tailrace {
namespace {

constexpr int kNone = -1;

// A node, or a whole loop as the frame around it sees it.
struct Unit {
  Node* node = nullptr;
  int frame = 0;            // In which it runs.
  int inner_frame = kNone;  // Of a loop.
  int position = 0;
  bool writes = false;
  const VariableState* written = nullptr;
  std::vector<const VariableState*> read = {};
  std::vector<int> predecessors = {};
  std::vector<int> successors = {};
  int waiting_for = 0;
  int entry = kNone;
};

struct Frame {
  int unit = kNone;  // That stands for it in its parent.
  std::vector<int> units = {};
};

class Scheduler {
 public:
  explicit Scheduler(Draft& draft) : draft_(draft) {}

  Schedule run() {
    const std::vector<Node*> order = draft_.sorted();
    unit_of_.assign(draft_.size(), kNone);
    read_in_.assign(draft_.size(), 0);
    viewed_.assign(draft_.size(), nullptr);
    std::vector<bool> is_fed(draft_.size());
    for (const Value& feed : draft_.feeds) is_fed[feed.node->id] = true;
    for (Node* node : order) {
      if (!draft_.notes(*node).is_derived && !is_fed[node->id]) place(*node);
    }
    for (Node* node : order) check_back_edges(*node);
    emit(0, kNone);
    for (const int frame : read_in_) {
      schedule_.read_in.push_back(frame == 0 ? kNone : units_[frames_[frame].unit].entry);
    }
    return std::move(schedule_);
  }

 private:
  int add_unit(Node* node, int frame, int position) {
    const int unit = static_cast<int>(units_.size());
    units_.push_back({.node = node, .frame = frame, .position = position});
    frames_[frame].units.push_back(unit);
    return unit;
  }

  void add_edge(int from, int to) {
    units_[from].successors.push_back(to);
    units_[to].predecessors.push_back(from);
    ++units_[to].waiting_for;
  }

  std::vector<Node*> producers_of(const Node& node) const {
    std::vector<Node*> producers = node.controls;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!node.is_back_edge(i) && !draft_.is_derived(node.inputs[i])) {
        producers.push_back(node.inputs[i].node);
      }
    }
    return producers;
  }

  // Every input of a node must be read in the frame in which it runs.
  int frame_for(const Node& node, const std::vector<Node*>& producers) const {
    const bool is_results = &node == draft_.results;
    const int frame = producers.empty() || is_results ? 0 : read_in_[producers[0]->id];
    for (const Node* producer : producers) {
      if (read_in_[producer->id] == frame) continue;
      require(!is_results, "'{}' is inside a loop, so it cannot be fetched or run", producer->name);
      invalid("{} takes '{}' and '{}', which are not in the same loop", node.describe(),
              producers[0]->name, producer->name);
    }
    if (frame == 0 && (node.role() == Role::kExit || node.role() == Role::kNextIteration)) {
      invalid("{} is not inside a loop", node.describe());
    }
    return frame;
  }

  void place(Node& node) {
    const std::vector<Node*> producers = producers_of(node);
    const int frame = frame_for(node, producers);
    if (&node == draft_.results) return;
    const int unit = unit_of_[node.id] = add_unit(&node, frame, draft_.notes(node).position);
    for (const Node* producer : producers) {
      if (unit_of_[producer->id] == kNone || producer->role() == Role::kEnter) continue;
      require(producer->role() != Role::kNextIteration, "only a Merge may take {}",
              producer->describe());
      const int source = unit_of_[producer->id];
      add_edge(producer->role() == Role::kExit ? frames_[units_[source].frame].unit : source, unit);
    }

    read_in_[node.id] = frame;
    if (node.role() == Role::kEnter) {
      read_in_[node.id] = inner_frame(frame, node);
      add_edge(unit, frames_[read_in_[node.id]].unit);
    } else if (node.role() == Role::kExit) {
      read_in_[node.id] = units_[frames_[frame].unit].frame;
    }
    note_variables(node, units_[unit]);
  }

  int inner_frame(int outer, Node& enter) {
    constexpr int kDeepestLoop = 200;
    const auto [found, is_new] = frame_named_.try_emplace(
        {outer, enter.attrs().get<std::string>("frame_name")}, static_cast<int>(frames_.size()));
    if (is_new) {
      int depth = 0;
      for (int frame = outer; frame != 0; frame = units_[frames_[frame].unit].frame) ++depth;
      require(depth < kDeepestLoop, "loops nest more than {} deep", kDeepestLoop);
      const int unit = add_unit(nullptr, outer, draft_.notes(enter).position);
      units_[unit].inner_frame = found->second;
      frames_.push_back({unit});
    }
    return found->second;
  }

  void check_back_edges(const Node& node) const {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.is_back_edge(i) && read_in_[node.inputs[i].node->id] != read_in_[node.id]) {
        invalid("{} and its NextIteration are not in the same loop", node.describe());
      }
    }
  }

  void note_variables(Node& node, Unit& unit) {
    unit.writes = node.op->has(kWritesVariable | kMayBlock);
    for (const Value& input : node.inputs) {
      const VariableState* handled = draft_.notes(*input.node).variable;
      const VariableState* viewed = viewed_[input.node->id];
      if (handled != nullptr && node.op->has(kWritesVariable)) {
        if (unit.written == nullptr) unit.written = handled;
      } else if (handled != nullptr && node.op->has(kReadsVariable)) {
        unit.read.push_back(handled);
        if (input.fact().is_ref) viewed_[node.id] = handled;
      } else if (viewed != nullptr) {
        // Whoever takes a view of a reference variable is the one that really reads it.
        unit.read.push_back(viewed);
        if (node.role() != Role::kOrdinary || node.op->has(kMovesElements))
          viewed_[node.id] = viewed;
      }
    }
    for (const VariableState* variable : unit.read) ++unread_[variable];
    for (int frame = unit.frame; unit.writes && frame != 0;) {
      Unit& loop = units_[frames_[frame].unit];
      loop.writes = true;
      frame = loop.frame;
    }
  }

  // Everything else goes before a write, so that reads which are not ordered after it see the old
  // value. Among writes, those of variables with no read to come go first, then the oldest node.
  int pick_write(const std::set<std::pair<int, int>>& ready) {
    constexpr int kMostConsidered = 64;
    int considered = 0;
    for (const auto& [position, index] : ready) {
      const Unit& unit = units_[index];
      if (unread_[unit.written] == std::ranges::count(unit.read, unit.written)) return index;
      if (++considered == kMostConsidered) break;
    }
    return ready.begin()->second;
  }

  void emit(int frame, int loop_entry) {
    std::set<int> plain;
    std::set<std::pair<int, int>> writes;
    std::vector<int> back_edges;  // Last, when every Merge has taken the previous value.
    const auto make_ready = [&](int index) {
      const Unit& unit = units_[index];
      if (unit.node != nullptr && unit.node->role() == Role::kNextIteration) {
        back_edges.push_back(index);
      } else if (unit.writes) {
        writes.emplace(unit.position, index);
      } else {
        plain.insert(index);
      }
    };
    for (const int index : frames_[frame].units) {
      if (units_[index].waiting_for == 0) make_ready(index);
    }
    while (!plain.empty() || !writes.empty()) {
      const int index = plain.empty() ? pick_write(writes) : *plain.begin();
      plain.erase(index);
      writes.erase({units_[index].position, index});
      emit_unit(index, loop_entry);
      for (const int successor : units_[index].successors) {
        if (--units_[successor].waiting_for == 0) make_ready(successor);
      }
    }
    for (const int index : back_edges) emit_unit(index, loop_entry);
    for (const int index : frames_[frame].units) {
      if (units_[index].entry == kNone && units_[index].node != nullptr) {
        invalid("{} is in a cycle: a loop depends on its own result",
                units_[index].node->describe());
      }
    }
  }

  void emit_unit(int index, int loop_entry) {
    Unit& unit = units_[index];
    auto& entries = schedule_.entries;
    unit.entry = static_cast<int>(entries.size());
    entries.push_back({.node = unit.node, .loop = loop_entry});
    for (const int earlier : unit.predecessors)
      entries.back().after.push_back(units_[earlier].entry);
    for (const VariableState* variable : unit.read) --unread_[variable];
    if (unit.node == nullptr) emit(unit.inner_frame, unit.entry);
    entries[unit.entry].end = static_cast<int>(entries.size());
  }

  Draft& draft_;
  std::vector<Unit> units_;
  std::vector<Frame> frames_{1};
  std::map<std::pair<int, std::string>, int> frame_named_;
  // By node id.
  std::vector<int> unit_of_;
  std::vector<int> read_in_;
  std::vector<const VariableState*> viewed_;
  std::unordered_map<const VariableState*, int> unread_;
  Schedule schedule_;
};

}  // namespace

Schedule schedule(Draft& draft) { return Scheduler(draft).run(); }

}  // namespace tailrace
