#pragma once

#include "formats/message.h"
#include "formats/tensor_proto.h"
#include "server/listeners.h"
#include "tailrace/serving.pb.h"

namespace tailrace::server {

/// A method whose `answer` fills in a Response from a Request, which it may consume.
template <class Request, class Response>
GrpcMethod method_of(const auto& answer) {
  return {[answer](std::string_view bytes) {
    Request request;
    parse_binary(bytes, request, "request");
    Response response;
    answer(request, response);
    return serialize(response);
  }};
}

/// A message may give one value for a shape of any size, so the tensors of a request count against
/// its limit as they are when spelled out. `room` is what is left of that limit.
inline Tensor take_tensor(proto::NamedTensor& message, int64_t& room) {
  try {
    const DType dtype = dtype_from_number(message.tensor().dtype());
    require(!kHandles.has(dtype), "a {} cannot be sent", dtype);
    const int64_t count =
        std::max<int64_t>(from_proto(message.tensor().tensor_shape()).elements(), 0);
    auto size = static_cast<int64_t>(dtype == kString ? 1 : size_of(dtype));
    if (const auto& texts = message.tensor().string_val(); !texts.empty() && texts.size() < count) {
      size += std::ssize(*texts.rbegin());
    }
    if (count > room / std::max<int64_t>(size, 1)) {
      fail(Code::kResourceExhausted, "its {} elements exceed the limit on a request's size", count);
    }
    room -= count * size;
    return take_from_proto(*message.mutable_tensor());
  } catch (const Error&) {
    rethrow_within(fmt::format("input '{}'", message.name()));
  }
}

}  // namespace tailrace::server
