// Tensors to and from their messages, and Example messages from JSON.

#include "formats/message.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver_util.h>

#include "formats/tensor_proto.h"
#include "ops/string/text.h"
#include "tailrace/example.pb.h"

namespace tailrace {
namespace {

struct ParseTensor : Op {
  static constexpr auto signature =
      "ParseTensor(serialized: string) -> (output: out_type); out_type: type";

  static void run(Call& c, const Tensor& serialized) {
    with_rank(serialized.shape(), 0, "serialized");
    proto::TensorProto message;
    parse_binary(serialized.item<String>(), message, "TensorProto");
    Tensor tensor = take_from_proto(message);
    require(tensor.dtype() == c.site().dtype(), "the serialized tensor holds {}, not {}",
            tensor.dtype(), c.site().dtype());
    c.set_output(0, std::move(tensor));
  }
  static Grads gradient() { return {}; }
};

struct SerializeTensor : Op {
  static constexpr auto signature = "SerializeTensor(tensor: T) -> (serialized: string); T: type";

  static Shape shape() { return {}; }
  static void run(Call& c, const Tensor& tensor) {
    proto::TensorProto message;
    to_proto(tensor, message);
    *c.out<String>() = serialize(message);
  }
  static Grads gradient() { return {}; }
};

struct DecodeJSONExample : EachString {
  static constexpr auto signature =
      "DecodeJSONExample(json_examples: string) -> (binary_examples: string)";

  static void run(Call& c) {
    namespace util = google::protobuf::util;
    const google::protobuf::Descriptor& example = *proto::Example::descriptor();
    const std::unique_ptr<util::TypeResolver> types(
        util::NewTypeResolverForDescriptorPool("types", example.file()->pool()));
    const std::string url = "types/" + std::string(example.full_name());
    map(c, [&](std::string_view json) {
      std::string bytes;
      const auto status = util::JsonToBinaryString(types.get(), url, std::string(json), &bytes);
      if (!status.ok()) invalid("the JSON is not an Example: {}", std::string(status.message()));
      return bytes;
    });
  }
};

}  // namespace

OpTable message_ops() { return table<ParseTensor, SerializeTensor, DecodeJSONExample>; }

}  // namespace tailrace
