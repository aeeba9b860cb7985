#pragma once

#include <map>
#include <unordered_map>

#include "compile/passes.h"

// What the two files of the lower pass share.

namespace tailrace::lowering {

// What stands in the draft for a node of the source.
struct Lowered {
  Values outputs;
  Node* done = nullptr;  // What a control edge waits for. Null if there is nothing to wait for.
};

// Where a body is being inlined.
struct Context {
  std::string prefix;
  Node* gate = nullptr;  // Every node of the body must run after it, and only if it is live.
  int depth = 0;
  std::optional<Offload> offload = {};  // For the nodes that ask for no device.
};

struct Argument {
  Value value;
  bool implies_gate = false;
};

class Lowering {
 public:
  Lowering(const FunctionLibrary& library, Draft& draft, bool is_for_graph)
      : library_(library), draft_(draft), is_for_graph_(is_for_graph) {}

  void lower_request(const Request& request);
  void lower_alone(const Node& node, const Values& arguments);

 private:
  struct Scope {
    bool is_cut(Value edge) const {
      // A control edge from a fed placeholder is met by the feed.
      if (edge.index < 0) return edge.node->inputs.empty() && given.contains({edge.node, 0});
      return given.contains({edge.node, edge.index});
    }
    Argument value(Value source) const {
      const auto found = given.find({source.node, source.index});
      if (found != given.end()) return found->second;
      return {nodes.at(source.node).outputs.at(source.index), true};
    }
    Node* done(Node* source) const {
      const auto found = nodes.find(source);
      return found != nodes.end() ? found->second.done : nullptr;
    }

    Context context;
    std::map<std::pair<const Node*, int>, Argument> given;
    std::unordered_map<const Node*, Lowered> nodes;
  };

  // Nodes and their order, in lower.cc.
  Value feed_for(Value fed);
  Lowered splice(Scope& scope, const Values& results, const std::vector<Node*>& effects);
  void close_loop(const Scope& scope, Node& source);
  Lowered lower_node(const Scope& scope, const Node& source);
  std::optional<Offload> asked_by(const Node& source, const Context& context) const;
  Offload offload_of(const Values& inputs) const;
  static Node in_own_frame(const Node& enter, const Context& context);
  Value as_tensor(Value value, const std::vector<Node*>& after);
  void read_references(const Node& source, Values& inputs, const std::vector<Node*>& controls);
  Lowered copy_node(const Node& source, Values inputs, const std::vector<Node*>& controls);
  Node* node_for(Value value);
  Lowered lower_identity(Values values, const std::vector<Node*>& controls);
  bool is_ordered(const Node& node);
  Node* gate_for(const Values& inputs, std::vector<Node*> controls);

  // Calls, branches and loops, in lower_functions.cc.
  static void check_results(const Node& source, const Values& results);
  Lowered inline_body(const FunctionBody& body, const std::vector<Argument>& arguments,
                      const Context& context);
  Lowered lower_call(const FunctionName& function, const Values& inputs, Context context,
                     Node* gate);
  Value truth_of(Value condition);
  Value token(Node* after);
  Lowered lower_branches(const Node& source, const Values& inputs, Context context, Node* gate);
  Lowered lower_while(const Node& source, Values inputs, Context context, Node* gate);
  Value open_loop(Value entered) const;

  const FunctionLibrary& library_;
  Draft& draft_;
  bool is_for_graph_;  // Then identities stay: they have names, and some of them stop gradients.
  size_t nodes_lowered_ = 0;
  std::vector<bool> ordered_;
  bool error_is_named_ = false;
};

}  // namespace tailrace::lowering
