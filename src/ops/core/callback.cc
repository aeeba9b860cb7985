// Calls back into the Python program that built the graph.

#include "ops/core/callback.h"

#include "graph/op.h"

namespace tailrace {
namespace {

std::atomic<PythonCaller> python_caller{nullptr};

struct PyFunc : Op {
  static constexpr auto signature =
      "stateful PyFunc(input: Tin) -> (output: Tout); token: string; Tin: list(type) >= 0;"
      "Tout: list(type) >= 0";
  static constexpr auto limits = "Runs only in the Python process that made the node.";

  std::string token = attr<std::string>("token");
  std::vector<DType> dtypes = attr<std::vector<DType>>("Tout");

  void run(Call& c, Tensors inputs) const {
    const PythonCaller caller = python_caller;
    if (caller == nullptr) {
      fail(Code::kFailedPrecondition, "it calls a Python function, which a graph file cannot hold");
    }
    std::vector<Tensor> arguments;
    for (const Tensor& input : inputs) arguments.push_back(snapshot(input));
    std::vector<Tensor> results = caller(token, std::move(arguments), dtypes);
    for (int i = 0; i < c.num_outputs(); ++i) c.set_output(i, std::move(results.at(i)));
  }

  static Grads gradient(Backprop& /*b*/) { return {}; }
};

struct PyFuncStateless : PyFunc {
  static constexpr auto signature =
      "PyFuncStateless(input: Tin) -> (output: Tout); token: string; Tin: list(type) >= 0;"
      "Tout: list(type) >= 0";
  // Python must not be entered under the graph's lock, where constants are folded.
  static constexpr Traits traits = kNeverFolded;
};

struct EagerPyFunc : PyFunc {
  static constexpr auto signature =
      "stateful EagerPyFunc(input: Tin) -> (output: Tout); token: string; is_async: bool = false;"
      "Tin: list(type) >= 0; Tout: list(type) >= 0";
};

}  // namespace

void set_python_caller(PythonCaller caller) { python_caller = caller; }

OpTable callback_ops() { return table<PyFunc, PyFuncStateless, EagerPyFunc>; }

}  // namespace tailrace
