#include "formats/example.h"

#include "formats/message.h"
#include "tailrace/example.pb.h"
#include "tensor/dtypes.h"

namespace tailrace {

std::string encode_example(const NamedArrays& features) {
  proto::Example example;
  for (const auto& [name, values] : features) {
    proto::Feature& feature = (*example.mutable_features()->mutable_feature())[name];
    if (values.dtype() == kString) {
      proto::BytesList& list = *feature.mutable_bytes_list();
      for (const String& text : values.values<String>()) list.add_value(std::string(text.view()));
    } else if (values.dtype() == kInt64) {
      proto::Int64List& list = *feature.mutable_int64_list();
      for (const int64_t number : values.values<int64_t>()) list.add_value(number);
    } else {
      proto::FloatList& list = *feature.mutable_float_list();
      for (const float number : values.values<float>()) list.add_value(number);
    }
  }
  return serialize(example);
}

}  // namespace tailrace
