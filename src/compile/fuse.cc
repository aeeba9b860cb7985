#include "compile/fusion/fusion.h"
#include "compile/passes.h"

namespace tailrace {

void fuse(Draft& draft) {
  const Fusion fusion(draft);
  const auto apply = [&](void (*rewrite)(const Fusion&, Node&), Draft::Order order) {
    const auto visit = [&](Node& node) {
      if (node.outputs.empty() || node.op->defect() || draft.notes(node).is_derived) return;
      try {
        rewrite(fusion, node);
      } catch (const Error& error) {
        // The fused op refuses these shapes or attributes. The nodes stay as they are, and have
        // their own say if they ever run.
        if (error.code() != Code::kInvalidArgument) throw;
      }
    };
    draft.rewrite(visit, order);
  };
  // The epilogue takes in what the rewrites before it make, and chains take what it leaves.
  for (const auto rewrite : {skip_unused_product, fuse_activation, fuse_layer_norm, fuse_padding,
                             fuse_dilation, fuse_attention, fuse_dense_einsum, delay_reshape,
                             fuse_epilogue, fuse_expansion, spell_out_batch_norm}) {
    apply(rewrite, Draft::Order::kInputsFirst);
  }
  apply(fuse_elementwise, Draft::Order::kResultsFirst);
}

}  // namespace tailrace
