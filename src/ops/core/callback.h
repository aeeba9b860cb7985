#pragma once

#include <string>
#include <vector>

#include "tailrace/tensor.h"

namespace tailrace {

/// Runs the Python function that a PyFunc node names by its token. It may keep the inputs.
using PythonCaller = std::vector<Tensor> (*)(const std::string& token, std::vector<Tensor> inputs,
                                             const std::vector<DType>& result_dtypes);

/// For the whole process. Until it is set, PyFunc nodes cannot run.
void set_python_caller(PythonCaller caller);

}  // namespace tailrace
