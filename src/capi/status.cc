// Statuses and buffers.

#include "capi/handles.h"

namespace tailrace::capi {

void report_current_error(TF_Status* status) noexcept {
  if (status == nullptr) return;
  status->code = TF_RESOURCE_EXHAUSTED;
  try {
    const Error error = current_error();
    status->code = static_cast<TF_Code>(error.code());
    status->message = error.what();
  } catch (const std::bad_alloc&) {
    status->message.clear();
  }
}

std::string_view bytes_of(const TF_Buffer* buffer) {
  if (buffer == nullptr || buffer->data == nullptr) return {};
  return {static_cast<const char*>(buffer->data), buffer->length};
}

void fill(TF_Buffer& buffer, std::string_view bytes) {
  require(buffer.data == nullptr, "the buffer for the result must be empty");
  auto* copy = new char[bytes.size()];
  bytes.copy(copy, bytes.size());
  buffer = {copy, bytes.size(), [](void* data, size_t) { delete[] static_cast<char*>(data); }};
}

}  // namespace tailrace::capi

using namespace tailrace::capi;

TF_Status* TF_NewStatus() { return new (std::nothrow) TF_Status; }
void TF_DeleteStatus(TF_Status* status) { delete status; }
TF_Code TF_GetCode(const TF_Status* status) { return status->code; }
const char* TF_Message(const TF_Status* status) { return status->message.c_str(); }

void TF_SetStatus(TF_Status* status, TF_Code code, const char* message) {
  guarded(nullptr, [&] { *status = {code, code == TF_OK || message == nullptr ? "" : message}; });
}

TF_Buffer* TF_NewBuffer() { return new (std::nothrow) TF_Buffer{}; }

TF_Buffer* TF_NewBufferFromString(const void* bytes, size_t length) {
  return guarded(nullptr, [&] {
    auto buffer = std::make_unique<TF_Buffer>();
    fill(*buffer, {static_cast<const char*>(bytes), length});
    return buffer.release();
  });
}

void TF_DeleteBuffer(TF_Buffer* buffer) {
  if (buffer != nullptr && buffer->data_deallocator != nullptr) {
    buffer->data_deallocator(const_cast<void*>(buffer->data), buffer->length);
  }
  delete buffer;
}
