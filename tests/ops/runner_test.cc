// The runner of .cases files must itself notice what is wrong.

#include <gtest/gtest.h>

#include "ops/case.h"
#include "support/errors.h"

namespace tailrace::cases {
namespace {

bool passes(std::string_view text) { return !check(parse(text).at(0)).has_value(); }

TEST(Runner, NoticesWrongResults) {
  EXPECT_TRUE(passes("Identity(int32[2]{1, 2}) -> int32[2]{1, 2}"));
  EXPECT_FALSE(passes("Identity(int32[2]{1, 2}) -> int32[2]{1, 3}"));
  EXPECT_FALSE(passes("Identity(int32[2]{1, 2}) -> int64[2]{1, 2}"));
  EXPECT_FALSE(passes("Identity(int32[2]{1, 2}) -> int32[1,2]"));
  EXPECT_FALSE(passes("Identity(int32[2]{1, 2}) -> _, _"));
  EXPECT_FALSE(passes("Identity(int32[2]{1, 2}) -> INVALID_ARGUMENT"));
  EXPECT_FALSE(passes("Identity(unbound) -> INVALID_ARGUMENT"));
  EXPECT_FALSE(passes("Identity(string[]{'a\\x00'}) -> string[]{'a'}"));
  EXPECT_FALSE(passes("grad Identity(int32[]{1}) -> int32[]{1}"));
}

TEST(Runner, NoticesAGradientThatIsNotTheDerivative) {
  EXPECT_TRUE(passes("{ y = Identity(complex128[]{1+2j}) grad Square(y) -> complex128[] }"));
  EXPECT_FALSE(
      passes("{ x = Identity(float64[]{1}) y = StopGradient(x) grad Mul(x, y) -> float64[] }"));
  // Only the slope along the imaginary axis is wrong.
  EXPECT_FALSE(
      passes("{ z = Identity(complex128[]{1+2j}) a = Real(z; Tout=float64) "
             "b = Imag(z; Tout=float64) c = StopGradient(b) grad Mul(a, c) -> float64[] }"));
}

TEST(Runner, ComparesEachFloatByItsOwnSize) {
  EXPECT_TRUE(passes("Identity(float32[2]{1.000001, nan}) -> float32[2]{1, nan}"));
  EXPECT_FALSE(passes("Identity(float32[2]{1000, 1e-9}) -> float32[2]{1000, 2e-9}"));
  EXPECT_TRUE(passes("Identity(float32[2]{1000, 1e-9}) -> float32[2]{1000, 2e-9} ~ 1e-6"));
  EXPECT_FALSE(passes("Identity(float32[]{nan}) -> float32[]{1} ~ 1"));
  EXPECT_FALSE(passes("Identity(float32[]{1}) -> float32[]{inf} ~ 1"));
  EXPECT_FALSE(passes("Identity(complex64[]{1+2j}) -> complex64[]{1-2j}"));
}

TEST(Runner, TypesAttrsByTheirSpelling) {
  const Attrs attrs = parse("Op(; i=-1, f=[1e3, -inf], s='a' 'b', t=int8, d=shape[2,?], b=true)")[0]
                          .statements[0]
                          .attrs;
  EXPECT_EQ(attrs.get<int64_t>("i"), -1);
  EXPECT_EQ(attrs.get<std::vector<float>>("f")[0], 1000);
  EXPECT_EQ(attrs.get<std::string>("s"), "ab");
  EXPECT_EQ(attrs.get<DType>("t"), DType::kInt8);
  EXPECT_EQ(attrs.get<Shape>("d"), (Shape{2, kUnknown}));
  EXPECT_TRUE(attrs.get<bool>("b"));
}

TEST(Runner, GivesTheLineOfAMistake) {
  EXPECT_TRUE(fails(Code::kInvalidArgument, "line 2", [] { parse("# a\nOp(int32[2]{1})"); }));
  EXPECT_TRUE(fails(Code::kInvalidArgument, "too many", [] { parse("Op(int32[1]{1, 2})"); }));
}

}  // namespace
}  // namespace tailrace::cases
