#include "formats/tensor_proto.h"

#include <algorithm>
#include <cstring>

#include "formats/bytes.h"
#include "formats/message.h"
#include "tensor/storage.h"

namespace tailrace {
namespace {

// Variants hold tensors, which may hold variants.
constexpr int kDeepestVariant = 32;
// Below this size a copy costs little, and has the alignment that suits vector loads.
constexpr size_t kWorthMoving = size_t{64} << 10U;

Tensor decode(const proto::TensorProto& message, int depth);

Handle decode_variant(const proto::VariantTensorDataProto& message, int depth) {
  require(depth < kDeepestVariant, "variants are nested more than {} deep", kDeepestVariant);
  if (message.type_name().empty()) return nullptr;
  auto variant = std::make_shared<EncodedVariant>();
  variant->type_name = message.type_name();
  variant->metadata = message.metadata();
  for (const auto& tensor : message.tensors()) {
    variant->tensors.push_back(decode(tensor, depth + 1));
  }
  return variant;
}

Handle decode_variant(std::string_view bytes, int depth) {
  proto::VariantTensorDataProto message;
  parse_binary(bytes, message, "variant");
  return decode_variant(message, depth);
}

template <class T, class List>
void set_list(const Tensor& tensor, List* list) {
  const auto* values = static_cast<const T*>(tensor.raw());
  list->Add(values, values + (tensor.bytes().size() / sizeof(T)));
}

// Strings and handles: every element's length as a varint, then every element's bytes.
Tensor from_delimited(std::string_view content, DType dtype, const Shape& shape, int depth) {
  ByteReader bodies{content, "tensor_content"};
  ByteReader lengths = bodies;
  const int64_t count = shape.elements();
  for (int64_t i = 0; i < count; ++i) bodies.varint();
  Tensor tensor(dtype, shape);
  for (int64_t i = 0; i < count; ++i) {
    const std::string_view body = bodies.take(lengths.varint());
    if (dtype == kString) {
      tensor.data<String>()[i] = body;
    } else if (dtype == kVariant) {
      tensor.data<Handle>()[i] = decode_variant(body, depth);
    }
  }
  require(bodies.rest.empty(), "tensor_content has {} bytes too many", bodies.rest.size());
  return tensor;
}

// Copies numbers into the tensor, keeping the low `width` bytes of each, and returns how many
// elements that fills.
template <class List>
int64_t copy_numbers(const List& list, size_t width, Tensor& tensor) {
  const std::span<std::byte> bytes = tensor.bytes();
  const size_t count = std::min<size_t>(list.size(), bytes.size() / width);
  if (count == 0) return 0;
  require(count * width % size_of(tensor.dtype()) == 0, "a complex value lacks its imaginary part");
  if (width == sizeof(*list.data())) {
    std::memcpy(bytes.data(), list.data(), count * width);
  } else {
    for (size_t i = 0; i < count; ++i) std::memcpy(&bytes[i * width], list.data() + i, width);
  }
  return static_cast<int64_t>(count * width / size_of(tensor.dtype()));
}

// Returns the number of elements that the message's list gave.
int64_t copy_list(const proto::TensorProto& message, Tensor& tensor, int depth) {
  const size_t size = size_of(tensor.dtype());
  int count = 0;
  switch (tensor.dtype()) {
    case kFloat32:
      return copy_numbers(message.float_val(), size, tensor);
    case kFloat64:
      return copy_numbers(message.double_val(), size, tensor);
    case kComplex64:
      return copy_numbers(message.scomplex_val(), size / 2, tensor);
    case kComplex128:
      return copy_numbers(message.dcomplex_val(), size / 2, tensor);
    case kInt64:
      return copy_numbers(message.int64_val(), size, tensor);
    case kUInt32:
      return copy_numbers(message.uint32_val(), size, tensor);
    case kUInt64:
      return copy_numbers(message.uint64_val(), size, tensor);
    case kBool:
      return copy_numbers(message.bool_val(), size, tensor);
    case kFloat16:
    case kBFloat16:
      return copy_numbers(message.half_val(), size, tensor);
    case kString:
      for (; count < message.string_val_size() && count < tensor.size(); ++count) {
        tensor.data<String>()[count] = message.string_val(count);
      }
      return count;
    case kVariant:
      for (; count < message.variant_val_size() && count < tensor.size(); ++count) {
        tensor.data<Handle>()[count] = decode_variant(message.variant_val(count), depth);
      }
      return count;
    case kInt4:
    case kUInt4:
      for (; count < message.int_val_size() && count < tensor.size(); ++count) {
        tensor.bytes()[count] = static_cast<std::byte>(message.int_val(count) & 0x0F);
      }
      return count;
    case kResource:  // A handle means nothing outside the process that made it.
      return 0;
    default:
      return kFloat8s.has(tensor.dtype()) ? copy_numbers(message.float8_val(), size, tensor)
                                          : copy_numbers(message.int_val(), size, tensor);
  }
}

bool is_zero(const Tensor& value) {
  if (!is_plain(value.dtype())) return identical(value, Tensor(value.dtype(), value.shape()));
  return as_text(value.bytes()).find_first_not_of('\0') == std::string_view::npos;
}

Tensor decode(const proto::TensorProto& message, int depth) {
  const DType dtype = dtype_from_number(message.dtype());
  const Shape shape = from_proto(message.tensor_shape());
  const std::string& content = message.tensor_content();
  if (byte_size(dtype, shape) > 0 && !content.empty()) {
    return is_plain(dtype) ? Tensor::from_bytes(dtype, shape, std::as_bytes(std::span(content)))
                           : from_delimited(content, dtype, shape, depth);
  }
  Tensor tensor(dtype, shape);
  const int64_t given = copy_list(message, tensor, depth);
  if (given > 0 && given < tensor.size()) {
    const Tensor flat = tensor.reshaped({tensor.size()});
    const Tensor last = row(flat, given - 1);
    Tensor rest = rows(flat, given, flat.size());
    // Pages of zeros take no memory as long as nobody writes to them.
    if (!is_zero(last)) fill(rest, last);
  }
  return tensor;
}

}  // namespace

std::string EncodedVariant::describe() const {
  return fmt::format("an encoded variant of type '{}'", type_name);
}

Shape from_proto(const proto::TensorShapeProto& message) {
  if (message.unknown_rank()) return Shape::unknown();
  Shape shape;
  for (const auto& dim : message.dim()) shape.push_back(dim.size());
  return shape;
}

void to_proto(const Shape& shape, proto::TensorShapeProto& message) {
  message.Clear();
  message.set_unknown_rank(!shape.has_rank());
  for (const int64_t dim : shape) message.add_dim()->set_size(dim);
}

Tensor from_proto(const proto::TensorProto& message) { return decode(message, 0); }

Tensor take_from_proto(proto::TensorProto& message) {
  const DType dtype = dtype_from_number(message.dtype());
  Shape shape = from_proto(message.tensor_shape());
  const size_t size = message.tensor_content().size();
  if (size < kWorthMoving || !is_plain(dtype) || dtype == kBool ||
      size != byte_size(dtype, shape)) {
    return from_proto(message);
  }
  const auto content = std::make_shared<std::string>();
  content->swap(*message.mutable_tensor_content());
  return Tensor::borrow(dtype, std::move(shape), content->data(), [content] {});
}

void to_proto(const Tensor& tensor, proto::TensorProto& message) {
  message.Clear();
  message.set_dtype(static_cast<proto::DataType>(tensor.dtype()));
  to_proto(tensor.shape(), *message.mutable_tensor_shape());
  if (tensor.dtype() == kString) {
    to_value_list(tensor, message);
  } else if (kHandles.has(tensor.dtype())) {
    std::string lengths;
    std::string bodies;
    for (const Handle& handle : tensor.values<Handle>()) {
      const std::string body = serialize_variant(handle);
      append_varint(lengths, body.size());
      bodies += body;
    }
    message.set_tensor_content(lengths + bodies);
  } else {
    message.mutable_tensor_content()->assign(as_text(tensor.bytes()));
  }
}

void to_value_list(const Tensor& tensor, proto::TensorProto& message) {
  switch (tensor.dtype()) {
    case kFloat32:
      return set_list<float>(tensor, message.mutable_float_val());
    case kFloat64:
      return set_list<double>(tensor, message.mutable_double_val());
    case kComplex64:
      return set_list<float>(tensor, message.mutable_scomplex_val());
    case kComplex128:
      return set_list<double>(tensor, message.mutable_dcomplex_val());
    case kInt64:
      return set_list<int64_t>(tensor, message.mutable_int64_val());
    case kUInt32:
      return set_list<uint32_t>(tensor, message.mutable_uint32_val());
    case kUInt64:
      return set_list<uint64_t>(tensor, message.mutable_uint64_val());
    case kBool:
      return set_list<bool>(tensor, message.mutable_bool_val());
    case kFloat16:
    case kBFloat16:
      return set_list<uint16_t>(tensor, message.mutable_half_val());
    case kString:
      for (const String& text : tensor.values<String>()) message.add_string_val(text.str());
      return;
    default:
      if (!kFloat8s.has(tensor.dtype())) {
        return set_list<int32_t>(tensor.cast(kInt32), message.mutable_int_val());
      }
      message.mutable_float8_val()->assign(as_text(tensor.bytes()));
  }
}

std::string serialize_variant(const Handle& handle) {
  if (!handle) return {};
  const auto* variant = dynamic_cast<const EncodedVariant*>(handle.get());
  if (variant == nullptr) fail(Code::kUnimplemented, "cannot serialize {}", handle->describe());
  proto::VariantTensorDataProto message;
  message.set_type_name(variant->type_name);
  message.set_metadata(variant->metadata);
  for (const Tensor& tensor : variant->tensors) to_proto(tensor, *message.add_tensors());
  return serialize(message);
}

Handle parse_variant(std::string_view bytes) { return decode_variant(bytes, 0); }

}  // namespace tailrace
