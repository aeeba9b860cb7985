// Gathering and scattering rows. Indices are checked on the host, where they mostly are anyway, so
// that a bad one is the error that it is on the CPU.

#include "ops/array/indexing.h"

#include <algorithm>

#include "gpu/ops/table.h"
#include "gpu/rows.h"
#include "ops/state/update.h"

namespace tailrace::gpu {
namespace {

void gather(DeviceCall& c, const Tensor& params, int64_t axis, int64_t batch_dims) {
  const Shape& indices = c.input(1).shape();
  const Shape shape = Gathering::shape(params.shape(), indices, axis, batch_dims);
  const int at = normalize_axis(axis, params.rank());
  const int batch = static_cast<int>(batch_dims < 0 ? batch_dims + indices.rank() : batch_dims);
  if (shape.elements() == 0) {
    c.decline();
    return;
  }
  Ints rows;
  read_rows(c.on_host(1), params.dim(at), rows);
  c.set_output(0, gathered(params, c.on_device(1), at, batch));
}

DeviceKernel gather_tensor(const Use& use) {
  if (!is_plain(use.dtype())) return {};
  const int64_t axis = use.type() == "GatherV2" ? to_int(use.input(2).value) : 0;
  return [axis, batch_dims = use.attrs().get_or<int64_t>("batch_dims", 0)](DeviceCall& c) {
    gather(c, c.on_device(0), axis, batch_dims);
  };
}

DeviceKernel gather_variable(const Use& use) {
  return [batch_dims = use.attr<int64_t>("batch_dims")](DeviceCall& c) {
    gather(c, variable_of(c.input(0), c.site().dtype()).read_on_device(), batch_dims, batch_dims);
  };
}

DeviceKernel sum_segments(const Use& use) {
  if (!kRealTypes.has(use.dtype())) return {};
  return [clear = Map::zeros(use.dtype(), use.shape())](DeviceCall& c) {
    const Ints rows = to_ints(c.on_host(1));
    if (std::ranges::max(rows) >= c.site().shape()[0]) {
      c.decline();
      return;
    }
    clear(c.output());
    Scattering{rows}(c.on_device(0), 1, c.output());
  };
}

DeviceKernel scatter_variable(const Use& use) {
  const int sign = use.type().ends_with("Add") ? 1 : use.type().ends_with("Sub") ? -1 : 0;
  return [sign](DeviceCall& c) {
    VariableState& variable = variable_of(c.input(0), c.input(2).dtype());
    const Shape shape = variable.shape();
    if (shape.rank() == 0 || c.input(2).size() == 0 ||
        c.input(2).shape() != c.input(1).shape() + subshape(shape, 1)) {
      c.decline();
      return;
    }
    Ints rows;
    read_rows(c.on_host(1), shape[0], rows);
    const Tensor updates = snapshot(c.on_device(2));
    Scattering{rows}(updates, sign, variable.update_on_device());
    if (c.site().num_outputs() > 0) c.set_output(0, c.input(0));
  };
}

}  // namespace

void add_indexing(OpList& list) {
  list.add({"Gather", "GatherV2"}, gather_tensor);
  list.add({"ResourceGather"}, gather_variable);
  list.add({"UnsortedSegmentSum"}, sum_segments);
  list.add({"ScatterAdd", "ScatterSub", "ScatterUpdate", "ResourceScatterAdd", "ResourceScatterSub",
            "ResourceScatterUpdate"},
           scatter_variable);
}

}  // namespace tailrace::gpu
