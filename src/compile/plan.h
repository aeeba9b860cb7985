#pragma once

#include "compile/derived.h"
#include "compile/placement.h"
#include "graph/function.h"

namespace tailrace {

/// What a run is asked to do. The nodes are those of the user's graph.
struct Request {
  Values feeds;
  Values fetches;
  std::vector<Node*> targets = {};
  /// Whether the feeds come in stages, so that steps may have to run out of order.
  bool is_staged = false;
};

/// One thing for the executor to do. Values live in numbered slots, and the slot of a value that is
/// dead, because it is on a branch not taken, holds the null tensor.
struct Step {
  enum class Kind : uint8_t {
    kKernel,
    kForward,  ///< Output i is input i: Identity, Enter, and with no inputs, NoOp.
    kSwitch,
    kMerge,
    kExit,
    kNextIteration,
    kLoop,  ///< Repeats the steps that follow it, up to `end`, while any NextIteration is live.
  };
  enum class Lock : uint8_t { kNone, kIfVolatile, kRead, kWrite };

  Kind kind = Kind::kKernel;
  Lock lock = Lock::kNone;
  int end = 0;  ///< The index of the next step at this level.
  int first_output = 0;
  int num_outputs = 0;
  std::vector<int> inputs;
  /// For each input, whether this step is its last reader and takes it only once.
  std::unique_ptr<bool[]> expiring;
  /// The slots to empty after this step, whether it was live or not.
  std::vector<int> releases;
  /// The step is dead if one of these slots is null, or one of these steps was dead.
  std::vector<int> live_slots;
  std::vector<int> live_steps;
  /// Of a loop: its Exit steps, and its Enter steps that count for the first iteration only.
  std::vector<int> exits;
  std::vector<int> first_iteration;
  /// The steps at this level that it depends on. Kept only if they may run out of order.
  std::vector<int> after;

  std::shared_ptr<const BoundOp> op;
  std::string name;
  Offload offload;
};

/// How to carry out one Request. Immutable; any number of runs may follow it at once.
struct Plan {
  /// A slot that holds a derived value from run to run.
  struct Pin {
    Derived* source;
    int output;
  };

  /// Slot i is pins[i]; then come the feeds, in order, and then the steps' outputs.
  std::vector<Pin> pins;
  int num_feeds = 0;
  int num_slots = 0;
  std::vector<Step> steps;
  std::vector<int> fetches;
  /// For each fetch, the outermost step that gives it, or -1.
  std::vector<int> fetch_steps;
  std::vector<std::string> fetch_names;
  /// Keeps the pins' sources alive, and all that they are computed from.
  std::vector<std::shared_ptr<Derived>> derived;
  /// Null if every tensor of a run is on the host.
  Accelerator* accelerator = nullptr;
};

/// The caller holds the graph's lock. The cost follows the size of what the request needs.
Plan make_plan(const Request& request, const FunctionLibrary& library, Store& store,
               DerivedValues& derived, bool optimize, Placement placement = {});

}  // namespace tailrace
