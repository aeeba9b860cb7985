#include <cmath>

#include "base/file.h"
#include "formats/npy.h"
#include "support/errors.h"
#include "support/identical.h"
#include "tensor/buffer_pool.h"

namespace tailrace {
namespace {

bool is_refused(std::string_view text, FunctionRef<void()> action) {
  return fails(Code::kInvalidArgument, text, action);
}

TEST(Shape, KeepsManyDimensionsThroughCopiesAndMoves) {
  Shape deep{1, 2, 3, 4, 5, 6, 7, 8};
  Shape other{9};
  other = deep;
  deep = Shape{2};
  deep.push_back(3);
  EXPECT_EQ(to_string(other), "[1,2,3,4,5,6,7,8]");
  EXPECT_EQ(other[-1], 8);
  EXPECT_EQ(deep, (Shape{2, 3}));
}

TEST(Shape, RefusesWhatNoTensorCouldHave) {
  EXPECT_TRUE(is_refused("-2", [] { return Shape{-2}; }));
  EXPECT_TRUE(is_refused("254", [] { Shape::unknown(255); }));
  EXPECT_TRUE(is_refused("axis 1", [] { return Shape{3}[1]; }));
  EXPECT_TRUE(is_refused("too many", [] { Shape{0, 1LL << 40, 1LL << 40}.elements(); }));
}

TEST(Shape, CombinesPartlyKnownShapes) {
  EXPECT_EQ(merge({2, kUnknown}, {kUnknown, 0}), (Shape{2, 0}));
  EXPECT_EQ(merge(Shape::unknown(), {4}), Shape{4});
  EXPECT_EQ(relax({2, 3}, {2, 4}), (Shape{2, kUnknown}));
  EXPECT_EQ(broadcast({kUnknown, 1, kUnknown}, {5, 1, 0, 3}), (Shape{5, kUnknown, 0, 3}));
  EXPECT_EQ(subshape({1, 2, 3, 4}, 1, -1), (Shape{2, 3}));
  EXPECT_EQ(with_new_dim({1, 2}, -1, 7), (Shape{1, 2, 7}));
  EXPECT_EQ(without_dim({1, 2}, 0) + Shape::unknown(), Shape::unknown());
  EXPECT_EQ(strides_of({2, 3, 4}), (Ints{12, 4, 1}));
  EXPECT_TRUE(is_refused("do not broadcast", [] { broadcast({2}, {3}); }));
}

TEST(String, HoldsAnyBytesOnBothSidesOfTheInlineLimit) {
  for (size_t size = 1; size < 40; ++size) {
    const std::string text = std::string(size - 1, '\0') + "\xFF";
    String held = text;
    const String copy = held;
    held = held.view().substr(1);
    EXPECT_EQ(copy.str(), text);
    EXPECT_EQ(held.str(), text.substr(1));
  }
}

TEST(Tensor, CopiesShareAndClonesDoNot) {
  Tensor tensor = Tensor::of<float>({2, 2}, {1, 2, 3, 4});
  const Tensor view = tensor.reshaped({kUnknown});
  const Tensor clone = tensor.clone();
  tensor.data<float>()[3] = 9;
  EXPECT_EQ(to_string(view), "float32[4] {1, 2, 3, 9}");
  EXPECT_EQ(to_string(clone, 2), "float32[2,2] {1, 2, ...}");
  EXPECT_TRUE(is_refused("cannot reshape", [&] { tensor.reshaped({3, kUnknown}); }));
  EXPECT_TRUE(is_refused("int32", [&] { tensor.data<int32_t>(); }));
}

TEST(Tensor, ReleasesBorrowedMemoryWithItsLastView) {
  std::array<int32_t, 2> memory{5, 6};
  int releases = 0;
  Tensor last = row(Tensor::borrow(kInt32, {2}, memory.data(), [&] { ++releases; }), 1);
  EXPECT_EQ(&last.item<int32_t>(), &memory[1]);
  EXPECT_EQ(releases, 0);
  last = {};
  EXPECT_EQ(releases, 1);
}

TEST(Tensor, PrintsEveryKindOfElement) {
  EXPECT_EQ(to_string(Tensor::scalar("größe\n\xFF")), "string[] {\"größe\\n\\xff\"}");
  EXPECT_EQ(to_string(Tensor::scalar(Complex64(1, -2))), "complex64[] {1-2j}");
  EXPECT_EQ(to_string(from_double(0.5, kFloat16)), "float16[] {0.5}");
  EXPECT_EQ(to_string(from_double(-3, kInt4)), "int4[] {-3}");
  EXPECT_EQ(to_string(Tensor(kVariant, {1})), "variant[1] {<empty>}");
  EXPECT_EQ(to_string(Tensor(kBool, {0, 2})), "bool[0,2] {}");
}

TEST(Cast, RoundsToNarrowFloatsAsNumPyAndMlDtypesDo) {
  const NamedArrays arrays = decode_npz(read_file("data/formats/casts.npz"));
  ASSERT_EQ(arrays.size(), 8U);
  for (const auto& [name, expected] : arrays) {
    const Tensor actual = arrays[0].second.cast(parse_dtype(name)).cast(kFloat32);
    for (int64_t i = 0; i < actual.size(); ++i) {
      if (std::isnan(actual.data<float>()[i]) && std::isnan(expected.data<float>()[i])) continue;
      EXPECT_TRUE(same(row(actual, i), row(expected, i))) << name << " at " << i;
    }
  }
}

TEST(Cast, CutsFloatsAndWrapsIntegers) {
  const Tensor values = Tensor::vector<float>({-1.9F, 0.5F, 9, 300});
  EXPECT_EQ(to_string(values.cast(kInt32)), "int32[4] {-1, 0, 9, 300}");
  EXPECT_EQ(to_string(values.cast(kInt32).cast(kUInt8)), "uint8[4] {255, 0, 9, 44}");
  EXPECT_EQ(to_string(values.cast(kInt32).cast(kInt4)), "int4[4] {-1, 0, -7, -4}");
  EXPECT_EQ(to_string(values.cast(kInt32).cast(kUInt4)), "uint4[4] {15, 0, 9, 12}");
  EXPECT_EQ(to_string(values.cast(kBool)), "bool[4] {true, true, true, true}");
  EXPECT_TRUE(fails(Code::kUnimplemented, "string", [&] { values.cast(kString); }));
}

TEST(BufferPool, ReusesOnlyMemoryThatNobodySees) {
  BufferPool pool;
  Tensor tensor;
  pool.allocate(tensor, kFloat32, {100}, 100);
  const void* first = tensor.raw();
  pool.recycle(tensor);
  pool.allocate(tensor, kInt32, {99}, 99);
  EXPECT_EQ(tensor.raw(), first);
  const Tensor kept = tensor;
  pool.recycle(tensor);
  pool.allocate(tensor, kInt32, {99}, 99);
  EXPECT_NE(tensor.raw(), kept.raw());
}

}  // namespace
}  // namespace tailrace
