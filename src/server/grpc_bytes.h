#pragma once

#include <grpc/support/log.h>
#include <grpcpp/support/byte_buffer.h>

#include <cstdlib>
#include <string>

// What the client and the server both need of gRPC.

namespace tailrace::server {

inline grpc::ByteBuffer to_buffer(std::string bytes) {
  auto* owner = new std::string(std::move(bytes));
  const grpc::Slice slice(
      owner->data(), owner->size(), [](void* text) { delete static_cast<std::string*>(text); },
      owner);
  return {&slice, 1};
}

/// Empties the buffer.
inline std::string take_bytes(grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  std::string bytes;
  bytes.reserve(buffer.Length());
  if (buffer.Dump(&slices).ok()) {
    for (const grpc::Slice& slice : slices) {
      bytes.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
    }
  }
  buffer.Clear();
  return bytes;
}

/// The library prints nothing, unless gRPC's own variable asks for it.
inline void silence_grpc() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
}

}  // namespace tailrace::server
