// Where values enter a graph.

#include "graph/op.h"

namespace tailrace {
namespace {

struct Const : Op {
  static constexpr auto signature = "Const() -> (output: dtype); value: tensor; dtype: type";
  static constexpr Role role = Role::kConstant;
  const Tensor& value = attr<Tensor>("value");

  void check() const {
    require(value.dtype() == attr<DType>("dtype"), "its dtype is {}, but its value's is {}",
            attr<DType>("dtype"), value.dtype());
  }
  Fact shape() const { return Fact(value); }
  void run(Call& c) const { c.set_output(0, value); }
};

struct Placeholder : Op {
  static constexpr auto signature =
      "Placeholder() -> (output: dtype); dtype: type; shape: shape = {unknown_rank: true}";
  static constexpr Traits traits = kNeverFolded;

  Shape shape() const { return attr<Shape>("shape"); }
  void run(Call& c) const {
    invalid("you must feed a value of {}{} for '{}'", attr<DType>("dtype"), shape(),
            c.site().node_name());
  }
};

struct PlaceholderV2 : Placeholder {
  static constexpr auto signature = "PlaceholderV2() -> (output: dtype); dtype: type; shape: shape";
};

// Stands, in one branch of a conditional, for a value that only the other branch makes.
struct FakeParam : Op {
  static constexpr auto signature = "FakeParam() -> (output: dtype); dtype: type; shape: shape";

  Shape shape() const { return attr<Shape>("shape"); }
  static void run(Call& c) {
    const Shape& declared = c.site().shape();
    Shape made;
    for (const int64_t dim : declared) made.push_back(dim == kUnknown ? 0 : dim);
    c.set_output(0, Tensor(c.site().dtype(), made));
  }
};

}  // namespace

OpTable source_ops() { return table<Const, Placeholder, PlaceholderV2, FakeParam>; }

}  // namespace tailrace
