#pragma once

#include "graph/op.h"

// What the resizing ops share. Images are [batch, height, width, channels].

namespace tailrace {

/// The two dimensions that the vector `size` lists.
Shape plane_shape(const Fact& size, std::string_view what);

/// The base of the ops that resize to a `size`.
struct Resize : Op {
  bool align_corners = attr<bool>("align_corners", false);
  bool half_pixel_centers = attr<bool>("half_pixel_centers", false);

  static Shape shape(const Fact& images, const Fact& size);
  /// Throws unless images of one known shape can be resized to the other.
  void check_sizes(const Shape& from, const Shape& to) const;
  /// The distance in the source between neighbours of the result. It and the positions that follow
  /// from it are floats, since their rounding decides which pixels are picked.
  float step(int64_t from, int64_t to) const;
  /// Where pixel `index` of the result lies in the source.
  float position(int64_t index, float step) const;
  Attrs alignment() const { return attrs_named({"align_corners", "half_pixel_centers"}); }
};

/// The base of the gradient ops that take the original images.
struct ResizeGrad : Resize {
  static Shape shape(const Fact& grads, const Fact& original);
};

/// A linear map along one axis, as a sparse matrix.
struct Filter {
  struct Tap {
    int64_t to;
    int64_t from;
    float weight;
  };

  /// The map that carries gradients back.
  Filter transposed() const;

  /// In the order of `to`.
  std::vector<Tap> taps;
};

/// Images of `shape`, float32 like `images`, by a filter for each of the two axes.
Tensor filtered(const Tensor& images, const Filter& rows, const Filter& columns,
                const Shape& shape);

}  // namespace tailrace
