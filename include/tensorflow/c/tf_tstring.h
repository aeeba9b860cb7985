/* The elements of a string tensor. */

#ifndef TENSORFLOW_C_TF_TSTRING_H_
#define TENSORFLOW_C_TF_TSTRING_H_

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/tf_tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Any bytes, NULs included. Up to 22 are held in place, and more in memory from malloc. */
typedef struct TF_TString {
  uint64_t opaque[3];
} TF_TString;

/* Where the bytes are: in place, in the string's own memory, at a distance from it (which the
 * library reads but never makes), or in memory that someone else keeps. */
typedef enum TF_TString_Type {
  TF_TSTR_SMALL = 0,
  TF_TSTR_LARGE = 1,
  TF_TSTR_OFFSET = 2,
  TF_TSTR_VIEW = 3,
  TF_TSTR_TYPE_MASK = 3
} TF_TString_Type;

/* Makes uninitialised memory an empty string. Zeroed memory is one already. */
void TF_StringInit(TF_TString* string);
void TF_StringCopy(TF_TString* string, const char* bytes, size_t size);
/* The bytes are not copied, and must outlive the string. */
void TF_StringAssignView(TF_TString* string, const char* bytes, size_t size);
const char* TF_StringGetDataPointer(const TF_TString* string);
TF_TString_Type TF_StringGetType(const TF_TString* string);
size_t TF_StringGetSize(const TF_TString* string);
/* 0 where the bytes are not the string's own. */
size_t TF_StringGetCapacity(const TF_TString* string);
/* Frees what the string holds, and leaves it empty. */
void TF_StringDealloc(TF_TString* string);

/* ---- Inline functions. Those with a twin above do the same. */

static inline void TF_TString_Init(TF_TString* s) { TF_StringInit(s); }
static inline void TF_TString_Dealloc(TF_TString* s) { TF_StringDealloc(s); }
static inline TF_TString_Type TF_TString_GetType(const TF_TString* s) {
  return TF_StringGetType(s);
}
static inline size_t TF_TString_GetSize(const TF_TString* s) { return TF_StringGetSize(s); }
static inline size_t TF_TString_GetCapacity(const TF_TString* s) { return TF_StringGetCapacity(s); }

static inline const char* TF_TString_GetDataPointer(const TF_TString* s) {
  return TF_StringGetDataPointer(s);
}

static inline void TF_TString_Copy(TF_TString* s, const char* bytes, size_t size) {
  TF_StringCopy(s, bytes, size);
}

static inline void TF_TString_AssignView(TF_TString* s, const char* bytes, size_t size) {
  TF_StringAssignView(s, bytes, size);
}

static inline void TF_TString_Assign(TF_TString* s, const TF_TString* from) {
  TF_StringCopy(s, TF_StringGetDataPointer(from), TF_StringGetSize(from));
}

/* Leaves `from` empty. */
static inline void TF_TString_Move(TF_TString* s, TF_TString* from) {
  if (s == from) return;
  if (TF_StringGetType(from) == TF_TSTR_OFFSET) {
    TF_StringAssignView(s, TF_StringGetDataPointer(from), TF_StringGetSize(from));
  } else {
    TF_StringDealloc(s);
    *s = *from;
  }
  TF_StringInit(from);
}

/* Makes the bytes the string's own, so that they may be changed. */
static inline char* TF_TString_GetMutableDataPointer(TF_TString* s) {
  if (TF_StringGetType(s) > TF_TSTR_LARGE) TF_TString_Assign(s, s);
  return (char*)TF_StringGetDataPointer(s);
}

/* Makes room for that many bytes, if the memory can be had. */
static inline void TF_TString_Reserve(TF_TString* s, size_t capacity) {
  const char* old = TF_TString_GetMutableDataPointer(s);
  const size_t size = TF_StringGetSize(s);
  char* room;
  if (capacity <= TF_StringGetCapacity(s) || capacity > SIZE_MAX / 4) return;
  room = (char*)malloc(capacity + 1);
  if (!room) return;
  memcpy(room, old, size);
  room[size] = '\0';
  TF_StringDealloc(s);
  s->opaque[0] = size * 4 + TF_TSTR_LARGE;
  s->opaque[1] = capacity;
  s->opaque[2] = (uintptr_t)room;
}

static inline void TF_TString_ReserveAmortized(TF_TString* s, size_t capacity) {
  const size_t doubled = 2 * TF_StringGetCapacity(s);
  if (capacity > doubled / 2) TF_TString_Reserve(s, capacity > doubled ? capacity : doubled);
}

/* These return the bytes; or NULL, with the string as it was, if the memory cannot be had. */
static inline char* TF_TString_ResizeUninitialized(TF_TString* s, size_t size) {
  char* bytes;
  TF_TString_Reserve(s, size);
  /* NOLINTNEXTLINE(modernize-use-nullptr): this is C. */
  if (size > TF_StringGetCapacity(s)) return NULL;
  bytes = (char*)TF_StringGetDataPointer(s);
  bytes[size] = '\0';
  if (TF_StringGetType(s) == TF_TSTR_LARGE) {
    s->opaque[0] = size * 4 + TF_TSTR_LARGE;
  } else {
    *(unsigned char*)s = (unsigned char)(size * 4);
  }
  return bytes;
}

static inline char* TF_TString_Resize(TF_TString* s, size_t size, char filler) {
  const size_t before = TF_StringGetSize(s);
  char* bytes = TF_TString_ResizeUninitialized(s, size);
  if (bytes && size > before) memset(bytes + before, filler, size - before);
  return bytes;
}

/* What is appended must not be part of the string itself. */
static inline void TF_TString_AppendN(TF_TString* s, const char* bytes, size_t size) {
  const size_t before = TF_StringGetSize(s);
  char* all;
  if (size == 0) return;
  TF_TString_ReserveAmortized(s, before + size);
  all = TF_TString_ResizeUninitialized(s, before + size);
  if (all) memcpy(all + before, bytes, size);
}

static inline void TF_TString_Append(TF_TString* s, const TF_TString* more) {
  TF_TString_AppendN(s, TF_StringGetDataPointer(more), TF_StringGetSize(more));
}

#ifdef __cplusplus
}
#endif

#endif
