#pragma once

#include "graph/op_adapter.h"

// The contract of an op. It is an aggregate that derives from Op, and it has:
//
//   static constexpr auto signature = "Tile(input: T, const multiples: int32) -> (output: T); ...";
//     See graph/op_signature.h. `const` marks an input whose value the shape rule or kernel()
//     needs.
//
//   bool keep_dims = attr<bool>("keep_dims");
//   void check() const;
//     Optional, once for each node. Either may throw: INVALID_ARGUMENT refuses the node when it is
//     added, and UNIMPLEMENTED only when a run needs it.
//
//   Shape shape(const Fact& input, const Fact& multiples) const;
//     One rule over partly known inputs, applied when the graph is built and again, with all shapes
//     known, whenever they change during a run. So the checks of ranks and dimensions belong here,
//     and the kernel can rely on them. It returns a Shape or a Fact for all outputs, or a vector of
//     either with one for each. Without a rule, nothing is known of the outputs.
//
// and one of these, of which the first suits most ops and the second those that have to be fast:
//
//   void run(Call& c, const Tensor& input, const Tensor& multiples) const;
//   Kernel kernel(const Site& site, const Fact& input, const Fact& multiples) const;
//     Called when the input shapes change. Returns the closure that is the whole hot path.
//
// The parameters follow the signature's inputs, and may stop early. A list is `Facts` or `Tensors`,
// and an input that only some versions of the op have is `const Fact*` or `const Tensor*`. A shape
// rule may begin with a `const Site&`. Any of these functions may be static.
//
// Optionally it also has:
//
//   static constexpr DTypes computes_in = kFloats;
//     run or kernel may then be a template, and gets the C++ type of the attribute "T" (or of the
//     one that `type_attr` names). For a dtype outside the set, inputs are widened to the nearest
//     member and outputs narrowed again, so that half types and small integers cost no code.
//
//   Grads gradient(Backprop& b) const;
//     Written as formulas; see graph/formula.h. An op through which no gradient flows returns {}.
//     Without a rule, differentiating through the op is an error.
//
//   static constexpr Traits traits = kWritesVariable;  // See graph/op_code.h.
//   static constexpr auto limits = "What is UNIMPLEMENTED, for the manual.";
//
// Versions of an op derive from one another, or from a common base, and share its code. A file ends
// with its table, `OpTable tile_ops() { return table<Tile, TileGrad>; }`, which its family lists.

namespace tailrace {

template <class... Ops>
inline constexpr std::array<OpCode, sizeof...(Ops)> table = {detail::erase_type<Ops>()...};

/// Runs another op at once, for a kernel that is written in terms of it. Inputs are as in a
/// signature, with lists spread out, and so a length such as "N" must be among the attributes
/// unless the op has a single list. Not for ops with state. It costs a few microseconds.
Tensor evaluate(std::string_view type, std::vector<Tensor> inputs, const Attrs& attrs = {});
std::vector<Tensor> evaluate_all(std::string_view type, std::vector<Tensor> inputs,
                                 const Attrs& attrs = {});

}  // namespace tailrace
