#include "gpu/ops/table.h"

namespace tailrace::gpu {

void OpList::add(std::initializer_list<std::string_view> types, const Maker& maker) {
  for (const std::string_view type : types) makers_.emplace(type, maker);
}

DeviceKernel OpList::kernel(const Use& use) const {
  const Site& site = use.site;
  for (int i = 0; i < std::min(site.inputs().size(), 2); ++i) {
    if (!site.op().inputs()[i].is_const && site.input(i).shape.elements() == 0) return {};
  }
  if (site.num_outputs() > 0 && site.shape().elements() == 0) return {};
  const auto found = makers_.find(use.type());
  return found != makers_.end() ? found->second(use) : DeviceKernel();
}

const OpList& ops() {
  static const OpList* const all = [] {
    auto* list = new OpList;
    for (const auto add : {add_attention, add_batch_norms, add_convolutions, add_elementwise,
                           add_indexing, add_movements, add_normalizations, add_pools, add_products,
                           add_random, add_reductions, add_variables}) {
      add(*list);
    }
    return list;
  }();
  return *all;
}

DeviceKernel kernel_of(Map map, int first, int count) {
  return [map = std::move(map), first, addresses = Words(count + 1)](DeviceCall& c) mutable {
    for (int i = 0; i + 1 < std::ssize(addresses); ++i) {
      addresses[i] = address_of(c.on_device(first + i));
    }
    addresses.back() = address_of(c.output());
    map(addresses);
  };
}

}  // namespace tailrace::gpu
