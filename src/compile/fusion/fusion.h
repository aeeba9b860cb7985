#pragma once

#include "compile/draft.h"

// What the rewrites of the fuse pass share, and the rewrites themselves, each in a file of its own.

namespace tailrace {

/// Nodes that one is to stand for. The first is the root, whose first output is the result.
using Group = std::vector<Node*>;

/// Says which nodes may become one, and makes them so.
class Fusion {
 public:
  explicit Fusion(Draft& plan_draft);

  /// Whether the group is on one device, nothing else sees any value of it but its result, and no
  /// member would see a different value of a reference variable for running when the root does.
  bool can_merge(const Group& group) const;
  /// `fused` takes the root's place, and waits for all that the members waited for.
  void merge(const Group& group, Value fused) const;
  /// The value of a constant, or a null tensor.
  Tensor known(Value value) const;

  /// A GPU takes weights as they are.
  bool is_on_host(const Node& node) const { return !draft.notes(node).offload; }
  bool writes_references() const { return writes_references_; }

  Draft& draft;

 private:
  bool delays_a_member(const Group& group) const;

  bool writes_references_ = false;
};

// Each looks at one node, and leaves it alone unless it finds its pattern there.

/// A product or convolution that is only waited for, as training graphs wait for the gradient of
/// their input, is not computed.
void skip_unused_product(const Fusion& fusion, Node& node);
/// GELU, swish and hard swish, written out, become single ops.
void fuse_activation(const Fusion& fusion, Node& node);
void fuse_layer_norm(const Fusion& fusion, Node& node);
/// A Pad before a convolution, and SpaceToBatchND and BatchToSpaceND around one, become attributes.
void fuse_padding(const Fusion& fusion, Node& node);
void fuse_dilation(const Fusion& fusion, Node& node);
/// An Einsum that is a dense layer becomes a matrix product, whose weights can be packed.
void fuse_dense_einsum(const Fusion& fusion, Node& node);
/// A product or convolution gets packed weights, and takes in the batch norm, bias, residual and
/// activation that follow it.
void fuse_epilogue(const Fusion& fusion, Node& node);
/// A product of each element of a list, in a loop, becomes one product before the loop.
void hoist_sequence_product(const Fusion& fusion, Node& node);
/// A Reshape between a product and its bias or activation moves behind them.
void delay_reshape(const Fusion& fusion, Node& node);
/// Two products with a softmax between them become one op, with their scale, mask and transposes.
void fuse_attention(const Fusion& fusion, Node& node);
/// A depthwise convolution takes in the 1x1 convolution that widens its input.
void fuse_expansion(const Fusion& fusion, Node& node);
/// A batch norm with fixed statistics that no convolution took in becomes a Mul and an Add.
void spell_out_batch_norm(const Fusion& fusion, Node& node);
/// Elementwise ops that end in this node become one, which reads the parts of a Split in place.
void fuse_elementwise(const Fusion& fusion, Node& node);

}  // namespace tailrace
