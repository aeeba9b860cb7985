// Permuting axes.

#include <algorithm>

#include "ops/array/movement.h"
#include "ops/formulas.h"

namespace tailrace {
namespace {

struct Transpose : Op {
  static constexpr auto signature =
      "Transpose(x: T, const perm: Tperm) -> (y: T); T: type; Tperm: type in [int32, "
      "int64] = int32";
  static constexpr Traits traits = kMovesElements;

  static Ints axes_of(const Tensor& perm) {
    Ints axes = to_ints(perm);
    for (int64_t& axis : axes) axis = normalize_axis(axis, static_cast<int>(axes.size()));
    return axes;
  }
  static Value inverse_of(Value perm) {
    return op("InvertPermutation", {op("FloorMod", {perm, size_of(perm, perm.dtype())})});
  }

  static Shape shape(const Fact& x, const Fact& perm) {
    const int64_t rank = merge_dims(with_rank(perm.shape, 1, "perm")[0], x.rank(),
                                    "the length of perm and the input's rank");
    return perm.value ? permuted(x.shape, axes_of(perm.value)) : Shape::unknown(rank);
  }
  static Kernel kernel(const Site& site, const Fact& x, const Fact& perm) {
    const Ints strides = strides_of(x.shape);
    Region region{site.shape()};
    for (const int64_t axis : axes_of(perm.value)) region.layout.strides.push_back(strides[axis]);
    return region_kernel(std::move(region));
  }
  static Grads gradient(Backprop& b) { return {op("Transpose", {b.dy(), inverse_of(b.x(1))})}; }
};

struct ConjugateTranspose : Transpose {
  static constexpr auto signature =
      "ConjugateTranspose(x: T, const perm: Tperm) -> (y: T); T: type; Tperm: type in [int32, "
      "int64] = int32";

  static Kernel kernel(const Site& site, const Fact& x, const Fact& perm) {
    if (!kComplex.has(x.dtype)) return Transpose::kernel(site, x, perm);
    return [copy = transposition(x.dtype, x.shape, axes_of(perm.value))](Call& c) {
      Tensor& y = c.output();
      copy(c.input(0), y);
      dispatch<kComplex>(y.dtype(), [&]<class T>() {
        for (T& element : y.values<T>()) element = std::conj(element);
      });
    };
  }
  static Grads gradient(Backprop& b) {
    return {op("ConjugateTranspose", {b.dy(), inverse_of(b.x(1))})};
  }
};

struct InvertPermutation : Op {
  static constexpr auto signature =
      "InvertPermutation(x: T) -> (y: T); T: type in [int32, int64] = int32";

  static Shape shape(const Fact& x) { return with_rank(x.shape, 1, "x"); }
  static void run(Call& c, const Tensor& x) {
    Ints inverse(x.size(), -1);
    int64_t position = 0;
    for (const int64_t target : to_ints(x)) {
      require(target >= 0 && target < x.size(), "{} is not in [0, {})", target, x.size());
      require(inverse[target] < 0, "{} occurs twice in the permutation", target);
      inverse[target] = position++;
    }
    c.set_output(0, from_ints(inverse, x.dtype()));
  }
  static Grads gradient() { return {}; }
};

// Translates between two orders of axes, such as "NHWC" and "NCHW".
struct DataFormat : Op {
  std::string source = attr<std::string>("src_format");
  std::string target = attr<std::string>("dst_format");

  void check() const {
    require(source.size() == 4 || source.size() == 5, "the format '{}' must have 4 or 5 letters",
            source);
    const auto once_in_target = [&](char axis) { return std::ranges::count(target, axis) == 1; };
    require(
        std::ranges::is_permutation(source, target) && std::ranges::all_of(source, once_in_target),
        "the formats '{}' and '{}' must name the same axes, once each", source, target);
  }
};

struct DataFormatDimMap : DataFormat {
  static constexpr auto signature =
      "DataFormatDimMap(x: T) -> (y: T); T: type in [int32, int64] = int32; "
      "src_format: string = 'NHWC'; dst_format: string = 'NCHW'";

  static Shape shape(const Fact& x) { return x.shape; }
  void run(Call& c, const Tensor& x) const {
    Ints axes = to_ints(x);
    const int rank = static_cast<int>(source.size());
    for (int64_t& axis : axes) {
      axis = static_cast<int64_t>(target.find(source[normalize_axis(axis, rank)]));
    }
    c.set_output(0, from_ints(axes, x.dtype()).reshaped(x.shape()));
  }
};

struct DataFormatVecPermute : DataFormat {
  static constexpr auto signature =
      "DataFormatVecPermute(x: T) -> (y: T); T: type in [int32, int64] = int32; "
      "src_format: string = 'NHWC'; dst_format: string = 'NCHW'";

  Shape shape(const Fact& x) const {
    const int64_t rank = std::ssize(source);
    require((compatible(x.shape, {kUnknown}) || compatible(x.shape, {kUnknown, 2})) &&
                (x.shape[0] == kUnknown || x.shape[0] == rank || x.shape[0] == rank - 2),
            "x must have a number or a pair for each axis of '{}', or for each spatial one, but "
            "has shape {}",
            source, x.shape);
    return x.shape;
  }
  void run(Call& c, const Tensor& x) const {
    std::string from = source;
    std::string to = target;
    if (x.dim(0) < std::ssize(source)) {
      for (std::string* format : {&from, &to}) {
        std::erase_if(*format, [](char axis) { return axis != 'D' && axis != 'H' && axis != 'W'; });
      }
      require(std::ssize(from) == x.dim(0), "the format '{}' lacks {} spatial axes", source,
              x.dim(0));
    }
    const int64_t width = x.size() / x.dim(0);
    for (int64_t i = 0; i < x.dim(0); ++i) {
      copy_elements(x, static_cast<int64_t>(from.find(to[i])) * width, c.output(), i * width,
                    width);
    }
  }
};

}  // namespace

OpTable transpose_ops() {
  return table<Transpose, ConjugateTranspose, InvertPermutation, DataFormatDimMap,
               DataFormatVecPermute>;
}

}  // namespace tailrace
