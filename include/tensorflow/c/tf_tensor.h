/* Dense, row-major arrays. */

#ifndef TENSORFLOW_C_TF_TENSOR_H_
#define TENSORFLOW_C_TF_TENSOR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/c_api_macros.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_Tensor TF_Tensor;

/* A tensor with memory of its own, aligned to 64 bytes. Strings start empty, and are freed with it.
 * NULL if `length` bytes are too few for the shape, or cannot be had. */
TF_Tensor* TF_AllocateTensor(TF_DataType type, const int64_t* dims, int num_dims, size_t length);

/* A tensor over the caller's memory. The deallocator runs exactly once: when the last user of the
 * memory goes, or at once if the result is NULL or the data, being misaligned, was copied. */
TF_Tensor* TF_NewTensor(TF_DataType type, const int64_t* dims, int num_dims, void* data,
                        size_t length, void (*deallocator)(void* data, size_t length, void* arg),
                        void* deallocator_arg);

void TF_DeleteTensor(TF_Tensor* tensor);

TF_DataType TF_TensorType(const TF_Tensor* tensor);
int TF_NumDims(const TF_Tensor* tensor);
/* -1 for an index that is out of range. */
int64_t TF_Dim(const TF_Tensor* tensor, int index);
int64_t TF_TensorElementCount(const TF_Tensor* tensor);
size_t TF_TensorByteSize(const TF_Tensor* tensor);
void* TF_TensorData(const TF_Tensor* tensor);

size_t TF_TensorDefaultAlignment(void);
bool TF_TensorIsAligned(const TF_Tensor* tensor);
/* The tensor itself if nothing shares its elements and they are the library's; else NULL. */
TF_Tensor* TF_TensorMaybeMove(TF_Tensor* tensor);
/* Does nothing unless the shape has as many elements as the tensor. */
void TF_SetShape(TF_Tensor* tensor, const int64_t* dims, int num_dims);
/* Makes `to`, which may be `from`, share its bytes under another type and shape of the same size.
 */
void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType type, TF_Tensor* to,
                          const int64_t* dims, int num_dims, TF_Status* status);

/* For TF_AllocateTemp. */
typedef struct TF_AllocatorAttributes {
  size_t struct_size;
  TF_Bool on_host;
} TF_AllocatorAttributes;
#define TF_ALLOCATOR_ATTRIBUTES_STRUCT_SIZE TF_OFFSET_OF_END(TF_AllocatorAttributes, on_host)

#ifdef __cplusplus
}
#endif

#endif
