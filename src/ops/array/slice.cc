// Reading and replacing a box of a tensor.

#include "ops/array/slicing.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

struct Slice : Op {
  static constexpr auto signature =
      "Slice(input: T, begin: Index, size: Index) -> (output: T); T: type; "
      "Index: type in [int32, int64]";
  static constexpr Traits traits = kMovesElements;

  // The slice's length along one axis. Any of the three may be unknown.
  static int64_t length(int64_t dim, int64_t begin, int64_t size) {
    require(begin >= 0 || begin == kGap, "a slice cannot begin at {}", begin);
    require(size >= -1 || size == kGap, "a slice cannot have the size {}", size);
    require(dim == kUnknown || std::max<int64_t>(begin, 0) <= dim - std::max<int64_t>(size, 0),
            "a slice from {} of size {} does not fit in a dimension of {}",
            std::max<int64_t>(begin, 0), std::max<int64_t>(size, -1), dim);
    if (size >= 0) return size;
    return size == kGap || begin == kGap || dim == kUnknown ? kUnknown : dim - begin;
  }

  static Shape shape(const Fact& input, const Fact& begin, const Fact& size) {
    const Shape bounds = merge(begin.shape, size.shape, "the shapes of begin and size");
    const int64_t rank = merge_dims(with_rank(bounds, 1, "begin")[0], input.rank(),
                                    "the length of begin and the input's rank");
    Shape result = Shape::unknown(rank);
    if (!result.has_rank()) return result;
    const Ints begins = known_ints(begin).value_or(Ints(rank, kGap));
    const Ints sizes = known_ints(size).value_or(Ints(rank, kGap));
    for (int i = 0; i < rank; ++i) result.set(i, length(input.shape[i], begins[i], sizes[i]));
    return result;
  }
  static Kernel kernel(const Fact& input) {
    return [region = Region{input.shape, Layout::dense(input.shape)}, read = RegionReader(),
            begins = Ints(), sizes = Ints()](Call& c) mutable {
      const Tensor& whole = c.input(0);
      read_ints(c.input(1), begins);
      read_ints(c.input(2), sizes);
      region.layout.offset = 0;
      for (int i = 0; i < whole.rank(); ++i) {
        region.box.set(
            i, length(whole.dim(i), std::max(begins[i], kGap + 1), std::max(sizes[i], kGap + 1)));
        region.layout.offset += begins[i] * region.layout.strides[i];
      }
      read(c, whole, region, region.box);
    };
  }
  static Grads gradient(Backprop& b) {
    const Value before = b.x(1);
    const Value after = shape_of(b.x(), before.dtype()) - shape_of(b.y(), before.dtype()) - before;
    return {op("Pad", {b.dy(), op("Pack", {Values{before, after}}, {{"axis", 1}})})};
  }
};

struct Strided : Op {
  Slicing slicing = Slicing(attrs);

  Attrs masks() const {
    return attrs_named(
        {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"});
  }
  // The same slice of another tensor.
  Value slice_of(Value tensor, Backprop& b) const {
    return op("StridedSlice", {tensor, b.x(1), b.x(2), b.x(3)}, masks());
  }
};

struct StridedSlice : Strided {
  static constexpr auto signature =
      "StridedSlice(input: T, begin: Index, end: Index, strides: Index) -> (output: T); T: type; "
      "Index: type in [int16, int32, int64]; begin_mask: int = 0; end_mask: int = 0; "
      "ellipsis_mask: int = 0; new_axis_mask: int = 0; shrink_axis_mask: int = 0";
  static constexpr Traits traits = kMovesElements;

  Fact shape(const Fact& input, const Fact& begin, const Fact& end, const Fact& strides) const {
    Fact result(Slicing(slicing).infer(input.shape, begin, end, strides));
    result.contents = input.contents;
    return result;
  }
  Kernel kernel() const {
    return [slice = slicing, read = RegionReader()](Call& c) mutable {
      slice.locate(c.input(0).shape(), c);
      read(c, c.input(0), slice.region(), slice.shape());
    };
  }
  Grads gradient(Backprop& b) const {
    const DType index = b.x(1).dtype() == kInt64 ? kInt64 : kInt32;
    return {op("StridedSliceGrad",
               {shape_of(b.x(), index), cast(b.x(1), index), cast(b.x(2), index),
                cast(b.x(3), index), b.dy()},
               masks())};
  }
};

struct StridedSliceGrad : Strided {
  static constexpr auto signature =
      "StridedSliceGrad(const shape: Index, begin: Index, end: Index, strides: Index, "
      "dy: T) -> (output: T); T: type; Index: type in [int32, int64]; begin_mask: int = 0; "
      "end_mask: int = 0; ellipsis_mask: int = 0; new_axis_mask: int = 0; "
      "shrink_axis_mask: int = 0";

  Shape shape(const Fact& whole, const Fact& begin, const Fact& end, const Fact& strides) const {
    Slicing(slicing).infer(whole.as_shape(), begin, end, strides);
    return whole.as_shape();
  }
  Kernel kernel() const {
    return [slice = slicing](Call& c) mutable {
      const Tensor& dy = c.input(4);
      slice.locate(c.site().shape(), c);
      require(dy.shape() == slice.shape(), "dy has shape {}, but the slice has shape {}",
              dy.shape(), slice.shape());
      fill_zeros(c.output());
      slice.write(dy, c.output());
    };
  }
  Grads gradient(Backprop& b) const { return {{}, {}, {}, {}, slice_of(b.dy(), b)}; }
};

struct TensorStridedSliceUpdate : Strided {
  static constexpr auto signature =
      "TensorStridedSliceUpdate(input: T, begin: Index, end: Index, strides: Index, "
      "value: T) -> (output: T); T: type; Index: type in [int32, int64]; begin_mask: int = 0; "
      "end_mask: int = 0; ellipsis_mask: int = 0; new_axis_mask: int = 0; "
      "shrink_axis_mask: int = 0";

  Shape shape(const Fact& input, const Fact& begin, const Fact& end, const Fact& strides) const {
    Slicing(slicing).infer(input.shape, begin, end, strides);
    return input.shape;
  }
  Kernel kernel() const {
    return [slice = slicing](Call& c) mutable {
      slice.locate(c.site().shape(), c);
      slice.write(c.input(4), output_from_first_input(c));
    };
  }
  Grads gradient(Backprop& b) const {
    const Value kept = op("TensorStridedSliceUpdate",
                          {b.dy(), b.x(1), b.x(2), b.x(3), zeros_like(b.x(4))}, masks());
    return {kept, {}, {}, {}, unbroadcast(slice_of(b.dy(), b), b.x(4))};
  }
};

}  // namespace

OpTable slice_ops() {
  return table<Slice, StridedSlice, StridedSliceGrad, TensorStridedSliceUpdate>;
}

}  // namespace tailrace
