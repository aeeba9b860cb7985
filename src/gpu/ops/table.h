#pragma once

#include <map>

#include "gpu/map.h"
#include "graph/bound_op.h"

// The ops that run on the GPU. Their signatures and shape rules are those in src/ops, and have
// accepted the inputs. A maker gives a null kernel for what it leaves to the host.

namespace tailrace::gpu {

/// A use of an op, for one set of input shapes.
struct Use {
  const std::string& type() const { return site.op().name(); }
  const Attrs& attrs() const { return site.op().attrs(); }
  template <class T>
  const T& attr(std::string_view name) const {
    return attrs().get<T>(name);
  }
  const Fact& input(int index) const { return site.input(index); }
  /// Of the first output.
  DType dtype() const { return site.dtype(); }
  const Shape& shape() const { return site.shape(); }

  const Site& site;
  bool allows_tf32;
};

using Maker = std::function<DeviceKernel(const Use&)>;

class OpList {
 public:
  void add(std::initializer_list<std::string_view> types, const Maker& maker);

  bool has(std::string_view type) const { return makers_.contains(type); }
  /// A maker is asked only if the first output and the first two inputs have elements.
  DeviceKernel kernel(const Use& use) const;

 private:
  std::map<std::string, Maker, std::less<>> makers_;
};

const OpList& ops();

/// The kernel that gives a Map `count` inputs from number `first` on, and then the output.
DeviceKernel kernel_of(Map map, int first = 0, int count = 1);

void add_attention(OpList& list);
void add_batch_norms(OpList& list);
void add_convolutions(OpList& list);
void add_elementwise(OpList& list);
void add_indexing(OpList& list);
void add_movements(OpList& list);
void add_normalizations(OpList& list);
void add_pools(OpList& list);
void add_products(OpList& list);
void add_random(OpList& list);
void add_reductions(OpList& list);
void add_variables(OpList& list);

}  // namespace tailrace::gpu
