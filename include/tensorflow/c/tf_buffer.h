/* Bytes, usually a serialized message. */

#ifndef TENSORFLOW_C_TF_BUFFER_H_
#define TENSORFLOW_C_TF_BUFFER_H_

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Callers may set the fields themselves. */
typedef struct TF_Buffer {
  const void* data;
  size_t length;
  /* If not NULL, TF_DeleteBuffer calls it. */
  void (*data_deallocator)(void* data, size_t length);
} TF_Buffer;

/* An empty buffer, for a call to fill. */
TF_Buffer* TF_NewBuffer(void);
/* A buffer with its own copy of the bytes. */
TF_Buffer* TF_NewBufferFromString(const void* bytes, size_t length);
/* A copy of the three fields. */
TF_Buffer TF_GetBuffer(TF_Buffer* buffer);
void TF_DeleteBuffer(TF_Buffer* buffer);

#ifdef __cplusplus
}
#endif

#endif
