#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "tailrace/attr.h"

namespace tailrace {

/// An op of the program's own. Its functions get one item for each tensor, with lists spread out,
/// may be called from several threads at once, and report a fault by throwing an Error.
struct CustomOp {
  /// As the op reference writes them: "Scale(x: T) -> (y: T); T: type; factor: float = 2". Begin it
  /// with "stateful " if the op has effects, or results that do not follow from its inputs.
  std::string signature;
  /// Gives tensors that it will not change later, and leaves its inputs as they are.
  std::function<std::vector<Tensor>(const std::vector<Tensor>& inputs, const Attrs& attrs)> run;
  /// What is known of the outputs, given inputs that may be known in part. By default, nothing.
  std::function<std::vector<Shape>(const std::vector<Shape>& inputs, const Attrs& attrs)> shapes =
      {};
};

/// Makes the op available to every graph that is built or imported from now on, and to eager calls.
/// Throws ALREADY_EXISTS if an op of that name runs. custom_gradient can give it a gradient.
void register_op(CustomOp op);

/// Loads a shared library that calls register_op, or TensorFlow's C API for ops and kernels, as it
/// is loaded. Returns the names of its ops. It stays loaded, and loading it again changes nothing.
std::vector<std::string> load_plugin(const std::filesystem::path& library);

}  // namespace tailrace
