// Reading parts of a resource variable.

#include "ops/array/indexing.h"
#include "ops/state/update.h"

namespace tailrace {
namespace {

struct ResourceGather : Op {
  static constexpr auto signature =
      "stateful ResourceGather(resource: resource, indices: Tindices) -> (output: dtype); "
      "batch_dims: int = 0; validate_indices: bool = true; dtype: type; "
      "Tindices: type in [int32, int64]";
  static constexpr Traits traits = kReadsVariable;
  int64_t batch_dims = attr<int64_t>("batch_dims");

  void check() const {
    require(batch_dims >= 0 && batch_dims < Shape::kMaxRank, "batch_dims cannot be {}", batch_dims);
  }
  Shape shape(const Fact& resource, const Fact& indices) const {
    return Gathering::shape(variable_shape(resource), indices.shape, batch_dims, batch_dims);
  }
  Kernel kernel() const {
    return [this, planned = Shape(), result = Shape(),
            gather = std::optional<Gathering>()](Call& c) mutable {
      const Tensor& params = variable_of(c.input(0), c.site().dtype()).read();
      const Tensor& indices = c.input(1);
      if (!gather || params.shape() != planned) {
        result = Gathering::shape(params.shape(), indices.shape(), batch_dims, batch_dims);
        gather.emplace(params.shape(), indices.shape(), batch_dims, batch_dims);
        planned = params.shape();
      }
      (*gather)(params, indices, c.allocate(0, result));
    };
  }
  Grads gradient(Backprop& b) const {
    return {Gathering::gradient(b.dy(), op("VariableShape", {b.x()}), b.x(1),
                                constant(static_cast<double>(batch_dims), kInt32), batch_dims)};
  }
};

struct ResourceGatherNd : Op {
  static constexpr auto signature =
      "stateful ResourceGatherNd(resource: resource, indices: Tindices) -> (output: dtype); "
      "dtype: type; Tindices: type in [int32, int64]";
  static constexpr Traits traits = kReadsVariable;

  static Shape shape(const Fact& resource, const Fact& indices) {
    return gathered_nd_shape(variable_shape(resource), indices.shape);
  }
  static void run(Call& c, const Tensor& resource, const Tensor& indices) {
    const Tensor& params = variable_of(resource, c.site().dtype()).read();
    Tensor& output = c.allocate(0, gathered_nd_shape(params.shape(), indices.shape()));
    Ints rows;
    const int64_t width = read_coordinates(indices, params.shape(), false, rows);
    gather_rows(params, rows, width, output);
  }
  static Grads gradient(Backprop& b) {
    return {gather_nd_gradient(b.dy(), op("VariableShape", {b.x()}), b.x(1), {})};
  }
};

}  // namespace

OpTable resource_gather_ops() { return table<ResourceGather, ResourceGatherNd>; }

}  // namespace tailrace
