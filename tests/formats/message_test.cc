#include "formats/message.h"

#include "formats/tensor_proto.h"
#include "support/errors.h"
#include "support/identical.h"

namespace tailrace {
namespace {

Tensor parsed(std::string_view bytes) {
  proto::TensorProto message;
  parse_binary_or_text(bytes, message, "TensorProto");
  return take_from_proto(message);
}

std::string serialized(const Tensor& tensor) {
  proto::TensorProto message;
  to_proto(tensor, message);
  return serialize(message);
}

bool is_refused(std::string_view bytes, std::string_view text) {
  return fails(Code::kInvalidArgument, text, [&] { parsed(bytes); });
}

TEST(Message, TextMayHaveAByteOrderMarkAndUnknownFields) {
  EXPECT_EQ(to_string(parsed("\xEF\xBB\xBF new { a: 1 }\r\ndtype: DT_FLOAT float_val: 1.5")),
            "float32[] {1.5}");
}

TEST(Message, ErrorsSayWhatIsWrongAndLogNothing) {
  testing::internal::CaptureStderr();
  const std::string bytes = serialized(Tensor(kFloat32, {9}));
  EXPECT_TRUE(is_refused(bytes.substr(0, bytes.size() - 1), "truncated"));
  EXPECT_TRUE(is_refused("dtype: DT_FLOAT\nfloat_val: x", "line 2"));
  EXPECT_TRUE(is_refused("\x12\x05\x12\x03\x12\x01\xFF", "not a valid binary"));  // Bad UTF-8.
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(TensorProto, EveryPlainDTypeSurvivesAsContentAndAsAList) {
  for (int number = 1; number < kDTypeCount; ++number) {
    const DType dtype = dtype_from_number(number);
    if (!is_plain(dtype)) continue;
    const Tensor tensor = Tensor::vector<int32_t>({-2, 0, 5}).cast(dtype);
    proto::TensorProto message;
    to_proto(tensor, message);
    EXPECT_TRUE(same(from_proto(message), tensor));
    message.clear_tensor_content();
    to_value_list(tensor, message);
    EXPECT_TRUE(same(from_proto(message), tensor));
  }
  const Tensor large = Tensor(kInt64, {10'000});
  EXPECT_TRUE(same(parsed(serialized(large)), large));
}

TEST(TensorProto, ShortListsRepeatAndContentMustFit) {
  const std::string three = "tensor_shape { dim { size: 3 } } ";
  EXPECT_EQ(to_string(parsed(three + "dtype: DT_INT8 int_val: [1, -2]")), "int8[3] {1, -2, -2}");
  EXPECT_EQ(to_string(parsed(three + "dtype: DT_FLOAT float_val: -0")), "float32[3] {-0, -0, -0}");
  EXPECT_EQ(to_string(parsed(three + R"(dtype: DT_STRING tensor_content: "\1\0\2abc")")),
            R"(string[3] {"a", "", "bc"})");
  EXPECT_TRUE(is_refused(three + R"(dtype: DT_STRING tensor_content: "\1\0\3abc")", "truncated"));
  EXPECT_TRUE(is_refused(three + R"(dtype: DT_INT8 tensor_content: "ab")", "takes 3 bytes"));
}

TEST(TensorProto, VariantsStayEncoded) {
  const Tensor tensor = parsed(serialized(parsed(
      R"(dtype: DT_VARIANT variant_val { type_name: "t" metadata: "m" tensors { dtype: DT_BOOL } })")));
  const auto& variant = object_in<EncodedVariant>(tensor);
  EXPECT_EQ(variant.type_name + variant.metadata + to_string(variant.tensors.at(0)),
            "tmbool[] {false}");
}

}  // namespace
}  // namespace tailrace
