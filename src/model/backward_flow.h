#pragma once

#include "model/build_context.h"

namespace tailrace {

/// Where the backward pass runs. Each forward loop that is differentiated gets a loop that runs as
/// often, from the last iteration to the first, and each branch in it gets one that goes the same
/// way. Forward values get there through lists, which the forward loop fills and the backward one
/// empties; since those are differentiable too, so is the whole.
class BackwardFlow {
 public:
  explicit BackwardFlow(Building& building) : building_(building) {}

  /// Where the gradients of the values of a forward flow are computed. Outside the loops that have
  /// been reversed, that is the flow itself.
  Flow* mirror_of(Flow* forward);
  /// The backward loop of a forward one, with no variable yet but its counter.
  Flow& reverse(Flow& loop);
  /// What stands for a value in the mirror of its flow.
  Value recall(Value value);

 private:
  Value recall_anew(Value value, Flow& home);
  Value through_list(Value value, Flow& loop);

  Building& building_;
  std::map<const Flow*, Flow*> mirrors_;
  std::map<ValueKey, Value> recalled_;
};

}  // namespace tailrace
