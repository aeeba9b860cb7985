// Statuses and buffers.

#include "base/system_error.h"
#include "capi/handles.h"

using namespace tailrace;
using namespace tailrace::capi;

TF_Status* TF_NewStatus() { return new (std::nothrow) TF_Status; }
void TF_DeleteStatus(TF_Status* status) { delete status; }
TF_Code TF_GetCode(const TF_Status* status) { return status->code; }
const char* TF_Message(const TF_Status* status) { return status->message.c_str(); }

void TF_SetStatus(TF_Status* status, TF_Code code, const char* message) {
  guarded(nullptr, [&] { *status = {code, std::string(code == TF_OK ? "" : text_of(message))}; });
}

void TF_SetStatusFromIOError(TF_Status* status, int error, const char* context) {
  guarded(status, [&] {
    if (error != 0) fail_system(error, text_of(context));
  });
}

void TF_SetPayload(TF_Status* status, const char* key, const char* value) {
  if (status->code == TF_OK) return;
  guarded(nullptr, [&] {
    std::erase_if(status->payloads, [&](const auto& payload) { return payload.first == key; });
    status->payloads.emplace_back(key, text_of(value));
  });
}

void TF_ForEachPayload(const TF_Status* status, TF_PayloadVisitor visit, void* capture) {
  for (const auto& [key, value] : status->payloads) visit(key.c_str(), value.c_str(), capture);
}

TF_Buffer* TF_NewBuffer() { return new (std::nothrow) TF_Buffer{}; }
TF_Buffer TF_GetBuffer(TF_Buffer* buffer) { return *buffer; }

TF_Buffer* TF_NewBufferFromString(const void* bytes, size_t length) {
  return guarded(nullptr, [&] { return new_buffer(bytes_of(bytes, length)); });
}

void TF_DeleteBuffer(TF_Buffer* buffer) {
  if (buffer != nullptr && buffer->data_deallocator != nullptr) {
    buffer->data_deallocator(const_cast<void*>(buffer->data), buffer->length);
  }
  delete buffer;
}
