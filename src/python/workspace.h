#pragma once

#include <thread>

#include "model/build_context.h"
#include "python/binding.h"

namespace tailrace::python {

/// A Graph as Python builds it. Python's `with` blocks need not end in order, so each thread's
/// scopes are kept here, and are opened anew for every call. The GIL guards it.
class Workspace {
 public:
  /// The user's line on whose behalf a node was made.
  struct Origin {
    nb::object code;
    int line = 0;
  };

  explicit Workspace(Graph graph = {}) : graph_(std::move(graph)) {}

  const Graph& graph() const { return graph_; }
  GraphState& state() const { return GraphState::of(graph_); }
  /// The calling thread's.
  BuildContext& scopes();

  /// Does `work` under the graph's lock and the calling thread's scopes, and notes the origin of
  /// the nodes that it adds. INVALID_ARGUMENT and the other faults of a request become ValueError.
  template <class Work>
  auto build(const Work& work) {
    const Entered entered(*this);
    try {
      return work();
    } catch (const Error& error) {
      raise_value_error(error);
    }
  }

  /// For a callback inside build(): calls Python under the scopes that the engine has opened since.
  template <class... Arguments>
  nb::object call(nb::handle function, const Arguments&... arguments) {
    const Resumed resumed(*this);
    return function(arguments...);
  }

  /// Null for a node that Python did not make.
  const Origin* origin_of(const Node& node) const;

 private:
  class Entered : BuildScope {
   public:
    explicit Entered(Workspace& workspace);
    ~Entered();

   private:
    Workspace& workspace_;
    std::unique_lock<std::recursive_mutex> lock_;
    size_t size_before_ = 0;
  };

  class Resumed {
   public:
    explicit Resumed(Workspace& workspace)
        : scopes_(workspace.scopes()), before_(std::exchange(scopes_, BuildContext::innermost())) {}
    Resumed(const Resumed&) = delete;
    Resumed& operator=(const Resumed&) = delete;
    ~Resumed() { scopes_ = std::move(before_); }

   private:
    BuildContext& scopes_;
    BuildContext before_;
  };

  [[noreturn]] static void raise_value_error(const Error& error);

  Graph graph_;
  std::map<std::thread::id, BuildContext> scopes_;
  std::unordered_map<const Node*, Origin> origins_;
};

}  // namespace tailrace::python
