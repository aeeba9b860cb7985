#pragma once

#include "capi/handles.h"

// Attributes to and from C's values. Graph operations, eager ops and plugins' kernels share this.

namespace tailrace::capi {

/// The attributes of what is being put together, and the first fault so far, which many of the
/// calls that do so have no status for.
struct Unfinished {
  void attempt(TF_Status* status, FunctionRef<void()> step) noexcept;
  void set(const char* name, FunctionRef<Attr()> value, TF_Status* status = nullptr) noexcept;
  /// Throws that fault.
  void check() const;

  Attrs attrs;
  TF_Status fault;
};

Attr string_attr(const void* value, size_t length);
Attr list_attr(const void* const* values, const size_t* lengths, int count);
Attr list_attr(const int64_t* values, int count);
Attr list_attr(const float* values, int count);
Attr list_attr(const unsigned char* values, int count);
Attr list_attr(const TF_DataType* values, int count);
Attr list_attr(const int64_t* const* dims, const int* num_dims, int count);

/// Reads one attribute into the caller's memory. What does not fit in `room` is left out.
class AttrReader {
 public:
  /// Throws INVALID_ARGUMENT if there is none of that name.
  AttrReader(const BoundOp& op, const char* name);

  const Attr& attr() const { return attr_; }
  TF_AttrMetadata metadata() const;

  /// T is int32_t, int64_t, float, unsigned char, TF_DataType or TF_Tensor*.
  template <class T>
  void read(T* value) const;
  template <class T>
  void read_list(T* values, int room) const;
  void read_string(void* value, size_t room) const;
  void read_strings(char** values, size_t* lengths, int room, void* storage, size_t size) const;

 private:
  const Attr& attr_;
  const AttrRule* rule_;
};

/// The first `room` items of a list, or all of them.
template <class T>
std::span<const T> at_most(int room, const std::vector<T>& list) {
  return std::span(list).first(std::min<size_t>(std::max(room, 0), list.size()));
}

}  // namespace tailrace::capi
