#include "compile/fusion/fusion.h"
#include "compile/passes.h"

namespace tailrace {

void fuse(Draft& draft) {
  const Fusion fusion(draft);
  // The epilogue comes last, since it takes in what the others make.
  for (const auto rewrite : {skip_unused_product, fuse_activation, fuse_layer_norm, fuse_padding,
                             fuse_dilation, fuse_dense_einsum, fuse_epilogue}) {
    draft.rewrite([&](Node& node) {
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
