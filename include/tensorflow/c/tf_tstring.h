/* The elements of a string tensor. */

#ifndef TENSORFLOW_C_TF_TSTRING_H_
#define TENSORFLOW_C_TF_TSTRING_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Any bytes, NULs included. Up to 22 are held in place, and more in memory from malloc. */
typedef struct TF_TString {
  uint64_t opaque[3];
} TF_TString;

/* Makes uninitialised memory an empty string. Zeroed memory is one already. */
void TF_StringInit(TF_TString* string);
void TF_StringCopy(TF_TString* string, const char* bytes, size_t size);
const char* TF_StringGetDataPointer(const TF_TString* string);
size_t TF_StringGetSize(const TF_TString* string);
/* Frees what the string holds, and leaves it empty. */
void TF_StringDealloc(TF_TString* string);

#ifdef __cplusplus
}
#endif

#endif
