#pragma once

#include "graph/op.h"
#include "ops/nn/window.h"

// What the pools and their gradients share.

namespace tailrace {

/// The types that a maximum is taken in.
inline constexpr DTypes kComparedTypes = kFloats | kInt64 | kUInt64;

/// A pool over images of known size with the channels last.
struct Pool {
  Window window;
  int64_t channels = 0;
};

/// How a pool's attributes and the shape of its input make a Pool. Making one checks them.
class PoolRule {
 public:
  PoolRule(const Attrs& attrs, int spatial_rank, const Ints& ksize, const Ints& strides);

  Shape output_shape(const Shape& image) const;
  Pool pool(const Shape& image) const;
  const ImageLayout& layout() const { return sliding_.layout; }

 private:
  /// A pool may take runs of this many channels, instead of pixels.
  int64_t channel_run_;
  Sliding sliding_;
  Shape taps_;
};

/// The base of the ops whose `ksize` and `strides` are attributes, or else their last two inputs.
struct PoolOp : Op {
  int spatial_rank = attr<std::string>("data_format", "").size() == 5 ? 3 : 2;
  bool has_window_inputs = attrs.find("ksize") == nullptr;

  void check() const;
  /// Empty while those inputs are not known.
  std::optional<PoolRule> rule(const Site& site) const;
  Shape image_shape(const Fact& image) const;
  Shape pooled_shape(const Site& site, const Shape& image) const;

  /// The op "`pool``suffix`" for this one's rank and version, with the same window.
  Value sibling(Backprop& b, std::string_view pool, std::string_view suffix,
                std::initializer_list<Operand> inputs) const;
};

/// For each channel of an output pixel, the index into `image` of its window's first maximum, or -1
/// if the window is all padding. A NaN is passed over, unless it comes first.
template <class T>
void find_maxima(const Pool& pool, const T* image, int64_t pixel, int64_t* found) {
  std::fill_n(found, pool.channels, -1);
  pool.window.for_each_tap(pixel, [&](int64_t /*tap*/, int64_t from) {
    for (int64_t c = 0, at = from * pool.channels; c < pool.channels; ++c, ++at) {
      if (found[c] < 0 || image[at] > image[found[c]]) found[c] = at;
    }
  });
}

}  // namespace tailrace
