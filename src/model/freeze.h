#pragma once

#include "tailrace/model.h"

namespace tailrace {

struct FrozenModel {
  Graph graph;
  /// The same names, for the tensors of `graph`.
  Signature signature;
};

/// As freeze(), for one signature. Its inputs become placeholders, whatever they were. A GraphDef
/// has no signatures, so each name of this one is also given to a node, unless one has it already.
FrozenModel freeze_signature(const Session& session, const Signature& signature);

}  // namespace tailrace
