// Stands for a plugin that was written against TensorFlow's C++ API.

namespace tensorflow {
struct OpRegistry {
  static OpRegistry* Global();
};
}  // namespace tensorflow

tensorflow::OpRegistry* const kRegistry = tensorflow::OpRegistry::Global();
