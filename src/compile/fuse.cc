#include <algorithm>

#include "compile/fusion/fusion.h"
#include "compile/passes.h"

namespace tailrace {

void fuse(Draft& draft) {
  const Fusion fusion(draft);
  std::vector<Node*> nodes;
  // The epilogue takes in what the rewrites before it make, and chains take what it leaves.
  size_t size = 0;
  for (const auto rewrite :
       {skip_unused_product, fuse_activation, fuse_layer_norm, fuse_padding, fuse_dilation,
        fuse_attention, fuse_dense_einsum, hoist_sequence_product, delay_reshape, fuse_epilogue,
        fuse_expansion, spell_out_batch_norm, fuse_elementwise}) {
    // A rewrite that has made no node has changed nothing.
    if (std::exchange(size, draft.size()) != draft.size()) {
      nodes.clear();
      draft.rewrite([&](Node& node) { nodes.push_back(&node); });
    }
    if (rewrite == fuse_elementwise) std::ranges::reverse(nodes);  // A chain grows from its end.
    draft.visit(nodes, [&](Node& node) {
      if (node.outputs.empty() || node.op->defect() || draft.notes(node).is_derived) return;
      try {
        rewrite(fusion, node);
      } catch (const Error& error) {
        // The fused op refuses these shapes or attributes. The nodes stay as they are, and have
        // their own say if they ever run.
        if (error.code() != Code::kInvalidArgument) throw;
      }
    });
  }
}

}  // namespace tailrace
