// One tensor in a V2 data file. Plain elements are stored as they lie in memory. Strings are their
// lengths, a checksum of those, and their bytes. A variant is its length, its bytes and a checksum.
// Lengths are stored as varints, but enter the checksums as fixed-width numbers.

#include <algorithm>
#include <limits>

#include "formats/bytes.h"
#include "formats/checkpoint_parts.h"
#include "formats/checksum.h"
#include "formats/tensor_proto.h"
#include "tensor/storage.h"

namespace tailrace {
namespace {

// Small enough to be still in the cache when it is summed.
constexpr size_t kChunk = size_t{256} << 10U;

class Checksum {
 public:
  std::string_view add(std::string_view bytes) {
    crc_ = crc32c(bytes, crc_);
    return bytes;
  }
  template <class T>
  void add_number(T value) {
    add({reinterpret_cast<const char*>(&value), sizeof value});
  }
  void add_string_length(uint64_t length) {
    length > std::numeric_limits<uint32_t>::max() ? add_number(length)
                                                  : add_number(static_cast<uint32_t>(length));
  }
  uint32_t stored() const { return masked(crc_); }
  // The checksum so far, which from here on is itself covered.
  uint32_t seal() {
    const uint32_t value = stored();
    add_number(value);
    return value;
  }

 private:
  uint32_t crc_ = 0;
};

std::string encode_objects(const Tensor& tensor, Checksum& sum) {
  std::string bytes;
  if (tensor.dtype() == kString) {
    for (const String& text : tensor.values<String>()) {
      append_varint(bytes, text.size());
      sum.add_string_length(text.size());
    }
    append_number(bytes, sum.seal());
    for (const String& text : tensor.values<String>()) bytes += sum.add(text);
    return bytes;
  }
  for (const Handle& handle : tensor.values<Handle>()) {
    const std::string variant = serialize_variant(handle);
    append_varint(bytes, variant.size());
    sum.add_number<uint64_t>(variant.size());
    bytes += sum.add(variant);
    append_number(bytes, sum.seal());
  }
  return bytes;
}

void decode_objects(std::string_view bytes, Tensor& tensor, Checksum& sum) {
  ByteReader reader{bytes, "a tensor"};
  const auto check_seal = [&] {
    require(reader.number<uint32_t>() == sum.seal(), "a tensor fails its checksum");
  };
  if (tensor.dtype() == kString) {
    ByteReader lengths = reader;
    for (int64_t i = 0; i < tensor.size(); ++i) sum.add_string_length(reader.varint());
    check_seal();
    for (String& text : tensor.values<String>()) text = sum.add(reader.take(lengths.varint()));
    return;
  }
  for (Handle& handle : tensor.values<Handle>()) {
    const uint64_t length = reader.varint();
    sum.add_number(length);
    const std::string_view variant = sum.add(reader.take(length));
    check_seal();
    handle = parse_variant(variant);
  }
}

}  // namespace

void append_bundle_data(const Tensor& tensor, AtomicFile& file, proto::BundleEntryProto& entry) {
  Checksum sum;
  const std::string objects = is_plain(tensor.dtype()) ? "" : encode_objects(tensor, sum);
  const std::string_view bytes =
      is_plain(tensor.dtype()) ? sum.add(as_text(tensor.bytes())) : objects;
  file.append(bytes);
  entry.set_dtype(static_cast<proto::DataType>(tensor.dtype()));
  to_proto(tensor.shape(), *entry.mutable_shape());
  entry.set_size(std::ssize(bytes));
  entry.set_crc32c(sum.stored());
}

Tensor read_bundle_data(const InputFile& file, const proto::BundleEntryProto& entry) {
  const DType dtype = dtype_from_number(entry.dtype());
  const Shape shape = from_proto(entry.shape());
  const uint64_t offset = entry.offset();
  const uint64_t size = entry.size();
  require(size <= file.size() && offset <= file.size() - size,
          "it is truncated: it has {} bytes, and a tensor takes {} from offset {}", file.size(),
          size, offset);
  require(is_plain(dtype) ? byte_size(dtype, shape) == size
                          : dtype != kResource && shape.elements() <= entry.size(),
          "a tensor of {}{} cannot take {} bytes", dtype, shape, size);

  Tensor tensor = uninitialized(dtype, shape);
  Checksum sum;
  if (is_plain(dtype)) {
    for (uint64_t done = 0; done < size; done += kChunk) {
      const auto chunk = tensor.bytes().subspan(done, std::min<uint64_t>(kChunk, size - done));
      file.read(offset + done, chunk);
      sum.add(as_text(chunk));
    }
  } else {
    std::string bytes(size, '\0');
    file.read(offset, std::as_writable_bytes(std::span(bytes)));
    decode_objects(bytes, tensor, sum);
  }
  require(sum.stored() == entry.crc32c(), "the tensor at offset {} fails its checksum", offset);
  return dtype == kBool ? Tensor::from_bytes(kBool, shape, tensor.bytes()) : tensor;
}

}  // namespace tailrace
