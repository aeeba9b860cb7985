#pragma once

#include "compile/draft.h"
#include "compile/plan.h"

// The passes from a graph to a plan, in the order in which they run. Each has a file of its own.

namespace tailrace {

/// Copies what the request needs into `draft`. Calls are inlined, functional branches and loops
/// become Switch and Merge, identities go, and every read of a reference becomes a node.
void lower(const Request& request, const FunctionLibrary& library, Draft& draft);

/// The same, but identities and nodes that cannot run stay, for what is to go into a graph.
void lower_for_graph(const Request& request, const FunctionLibrary& library, Draft& draft);

/// The same for one call, If, Case or While, so that it can be differentiated. Its inputs are feeds
/// with the facts of `arguments`.
void lower_alone(const Node& node, const Values& arguments, const FunctionLibrary& library,
                 Draft& draft);

/// Removes the branches that a constant predicate rules out.
void fold_branches(Draft& draft);

/// Marks the derived nodes, and takes them out of the branches and loops in which they stand.
/// Unless `folds` is set, those are only the constants and the handles of variables.
void hoist(Draft& draft, Store& store, bool folds);

/// Replaces groups of nodes by the planner's fused ops, whose prepared weights are derived nodes.
void fuse(Draft& draft);

/// The nodes that are neither derived nor fed, in the order in which they will run.
struct Schedule {
  struct Entry {
    Node* node = nullptr;         ///< Null for the head of a loop, whose body follows it.
    int end = 0;                  ///< The index after it, or after the loop's body.
    int loop = -1;                ///< The head of the loop that it is in.
    std::vector<int> after = {};  ///< The entries of the same loop that it depends on.
  };
  std::vector<Entry> entries;
  /// By node id: the head of the loop in which the node's outputs are read, or -1.
  std::vector<int> read_in;
};
Schedule schedule(Draft& draft);

/// Gives every value its slot and every slot its last reader.
Plan assemble(Draft& draft, const Schedule& schedule, DerivedValues& derived, bool is_staged);

}  // namespace tailrace
