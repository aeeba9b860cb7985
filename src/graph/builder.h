#pragma once

#include "graph/node.h"

namespace tailrace {

/// Where the nodes of a formula go: a graph, or the planner's copy of one.
class Builder {
 public:
  Builder() = default;
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  virtual ~Builder() = default;

  /// Takes a node that has its op, inputs and facts; gives it a name and a place.
  virtual Node& adopt(std::unique_ptr<Node> node) = 0;

  /// While it lives, formulas on this thread build into `builder`.
  class Scope {
   public:
    explicit Scope(Builder& builder);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Builder* outer_;
  };
};

/// A node that is in no graph yet, checked against its signature and its shape rule. `lengths` and
/// the attributes that may be left out are as for deduce_attrs.
std::unique_ptr<Node> make_node(const OpType& type, Values inputs, Attrs attrs,
                                std::span<const int> lengths = {});

/// As op(), for a node that may have no output.
Node& op_node(std::string_view type, std::span<const Operand> inputs, const Attrs& attrs = {});

}  // namespace tailrace
