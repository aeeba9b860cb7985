#include "graph/accelerator.h"

#include <algorithm>

namespace tailrace {

const Tensor& DeviceCall::on_device(int index) const {
  return is_on_device(input(index)) ? input(index) : twins_.of(index, input(index));
}

const Tensor& DeviceCall::on_host(int index) const {
  return is_on_device(input(index)) ? twins_.of(index, input(index)) : input(index);
}

Call DeviceCall::host_call(int begin, int end) {
  for (int i = begin; i < end; ++i) {
    if (is_on_device(input(i))) inputs_[i] = &twins_.of(i, input(i));
  }
  return {site_, context_, inputs_.data(), nullptr, nullptr};
}

void DeviceCall::decline() {
  std::fill_n(outputs_, site_.num_outputs(), Tensor());
  is_declined_ = true;
}

Tensor& DeviceCall::output(int index) {
  const Fact& fact = site_.output(index);
  if (!outputs_[index]) outputs_[index] = device_.allocate(fact.dtype, fact.shape);
  return outputs_[index];
}

}  // namespace tailrace
