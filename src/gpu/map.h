#pragma once

#include "gpu/program.h"
#include "tensor/strided_copy.h"

namespace tailrace::gpu {

/// One kernel that takes every element of a box through some statements. It is behind elementwise
/// ops and their chains, optimizers, fills and all strided copies. Its text depends on how the axes
/// merge but not on their sizes, so a new shape seldom needs a new kernel.
class Map {
 public:
  enum class Use : uint8_t { kRead, kWritten, kUpdated };

  /// A tensor, as a variable of the statements. A half is a float there, and `W` names the type of
  /// the last term that is not only written.
  struct Term {
    std::string name;
    DType dtype;
    Layout layout;
    Use use = Use::kRead;
  };
  /// Further variables, of type W.
  using Constants = std::vector<std::pair<std::string, double>>;

  /// One that does nothing.
  Map() = default;
  Map(const Shape& box, const std::vector<Term>& terms, std::string_view statements,
      const Constants& constants = {});

  /// Elements of any dtype that is_copied. It takes the source, and then the destination.
  static Map copy(DType dtype, const Shape& box, const Layout& from, const Layout& to);
  /// Puts axis `permutation[i]` of a tensor of `shape` at axis i.
  static Map transposition(DType dtype, const Shape& shape, const Ints& permutation);
  /// Of any dtype that is_copied.
  static Map zeros(DType dtype, const Shape& shape);
  static bool is_copied(DType dtype) { return is_plain(dtype) && size_of(dtype) <= 8; }

  /// Queues it, with the address of each term's tensor.
  void operator()(std::span<const Word> addresses) const;
  template <std::same_as<Tensor>... Tensors>
  void operator()(const Tensors&... tensors) const {
    (*this)(std::array{address_of(tensors)...});
  }

 private:
  Program program_;
  Grid grid_{};
  size_t terms_ = 0;
  Words arguments_;  // They begin with the terms' offsets, to which their addresses are added.
};

/// A tensor of `shape` that is broadcast to `box` and read, and one of that very shape.
Map::Term spread(std::string name, DType dtype, const Shape& shape, const Shape& box);
Map::Term whole(std::string name, DType dtype, const Shape& box, Map::Use use = Map::Use::kRead);

/// An input in another order, which is worked out only once if the input is fixed.
class Rearranged {
 public:
  Rearranged() = default;
  Rearranged(Shape shape, Ints permutation)
      : shape_(std::move(shape)), permutation_(std::move(permutation)) {}

  Tensor of(const Tensor& source, bool is_fixed);
  void forget() { source_ = kept_ = {}; }

 private:
  Shape shape_;
  Ints permutation_;
  std::optional<Map> map_;
  Tensor source_;  // Held, so that no other tensor can come to have its address.
  Tensor kept_;
};

}  // namespace tailrace::gpu
