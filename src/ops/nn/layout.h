#pragma once

#include "graph/call.h"
#include "tailrace/attr.h"

namespace tailrace {

/// Where an op's `data_format` puts the channels. Kernels work with the channels last, and the
/// other format is transposed on the way in and out.
struct ImageLayout {
  explicit ImageLayout(const Attrs& attrs);

  int channel_axis() const { return channels_first ? 1 : -1; }

  /// From the op's format to channels last, for anything with an entry for each axis.
  Ints to_last(Ints values) const;
  Shape to_last(const Shape& shape) const;
  Tensor to_last(const Tensor& image) const;
  Shape from_last(const Shape& shape) const;
  Tensor from_last(const Tensor& image) const;

  /// Has `fill` write the call's first output with the channels last, unless it is empty.
  void write_output(Call& c, FunctionRef<void(Tensor&)> fill) const;

  bool channels_first;
};

}  // namespace tailrace
