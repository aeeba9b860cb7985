#include "tensor/strided_copy.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "base/thread_pool.h"
#include "support/errors.h"
#include "support/identical.h"

namespace tailrace {
namespace {

using Random = std::mt19937;

Tensor noise(DType dtype, int64_t size, Random& random) {
  Tensor tensor(dtype, {size});
  if (dtype == kString) {
    for (String& text : tensor.values<String>()) text = std::to_string(random()) + "-and-then-some";
  } else {
    for (std::byte& byte : tensor.bytes()) byte = static_cast<std::byte>(random());
  }
  return tensor;
}

// Axes in any order, with gaps; in a source also reversed or broadcast. Sets the size it needs.
Layout random_layout(const Ints& box, bool is_source, Random& random, int64_t& size) {
  Ints order(box.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (random() % 2 == 0) std::shuffle(order.begin(), order.end(), random);
  Layout layout{0, Ints(box.size())};
  size = 1;
  for (const int64_t axis : order) {
    const auto choice = random() % 8;
    if (is_source && choice == 0) continue;
    if (choice == 1) ++size;
    layout.strides[axis] = is_source && choice == 2 ? -size : size;
    if (layout.strides[axis] < 0) layout.offset += (box[axis] - 1) * size;
    size *= std::max<int64_t>(box[axis], 1);
  }
  return layout;
}

void copy_naively(const Ints& box, const Layout& from, const Layout& to, const Tensor& source,
                  Tensor& target) {
  for (int64_t i = Shape(box).elements() - 1; i >= 0; --i) {
    int64_t rest = i;
    int64_t in = from.offset;
    int64_t out = to.offset;
    for (size_t axis = 0; axis < box.size(); rest /= box[axis++]) {
      in += rest % box[axis] * from.strides[axis];
      out += rest % box[axis] * to.strides[axis];
    }
    copy_elements(source, in, target, out, 1);
  }
}

TEST(StridedCopy, AgreesWithItsNaiveTwin) {
  ThreadPool pool(3);
  const ThreadPool::Scope scope(&pool);
  Random random(1);
  const std::array dtypes{kUInt8, kInt16, kFloat32, kFloat32, kFloat64, kComplex128, kString};
  const std::array<Ints, 3> large{Ints{601, 45}, Ints{3, 2, 4100}, Ints{37, 22, 31}};
  for (int trial = 0; trial < 2000; ++trial) {
    const DType dtype = dtypes[trial % dtypes.size()];
    Ints box(random() % 5);
    for (int64_t& count : box) count = std::array{0, 1, 2, 2, 3, 4, 4, 5, 9}[random() % 9];
    if (trial % 40 == 0) box = large[random() % large.size()];
    int64_t size = 0;
    const Layout from = random_layout(box, true, random, size);
    const Tensor source = noise(dtype, size, random);
    const Layout to = random_layout(box, false, random, size);
    Tensor actual = noise(dtype, size, random);
    Tensor expected = actual.clone();
    StridedCopy(dtype, box, from, to)(source, actual);
    copy_naively(box, from, to, source, expected);
    ASSERT_TRUE(same(actual, expected)) << "trial " << trial;
  }
}

TEST(StridedCopy, RearrangesWholeTensors) {
  const Tensor table = Tensor::of<int32_t>({2, 2}, {1, 2, 3, 4});
  const std::array parts{table, sliced(table, {0, 1}, {2, 1})};
  EXPECT_EQ(to_string(transposed(table, {1, 0})), "int32[2,2] {1, 3, 2, 4}");
  EXPECT_EQ(to_string(concatenated(parts, -1)), "int32[2,3] {1, 2, 2, 3, 4, 4}");
  EXPECT_EQ(to_string(broadcast_to(parts[1], {1, 2, 2})), "int32[1,2,2] {2, 2, 4, 4}");
  EXPECT_EQ(to_string(stacked({&table, 1}, kInt32, {2, 2})), "int32[1,2,2] {1, 2, 3, 4}");
  const Code code = Code::kInvalidArgument;
  EXPECT_TRUE(fails(code, "permutation", [&] { transposed(table, {1, 1}); }));
  EXPECT_TRUE(fails(code, "concatenate", [&] { concatenated(parts, 0); }));
  EXPECT_TRUE(fails(code, "does not fit", [&] { sliced(table, {0, 1}, {2, 2}); }));
  EXPECT_TRUE(fails(code, "broadcast", [&] { broadcast_to(table, {2, 1}); }));
}

}  // namespace
}  // namespace tailrace
