/* Macros that code written for TensorFlow's headers may use. */

#ifndef TENSORFLOW_C_C_API_MACROS_H_
#define TENSORFLOW_C_C_API_MACROS_H_

#include <stddef.h>

#define TF_CAPI_EXPORT __attribute__((visibility("default")))
#define TF_Bool unsigned char
/* The size of a struct up to and including a member. */
#define TF_OFFSET_OF_END(type, member) (offsetof(type, member) + sizeof(((type*)0)->member))

#endif
