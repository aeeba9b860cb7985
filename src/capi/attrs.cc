#include "capi/attrs.h"

namespace tailrace::capi {
namespace {

// How an Attr holds what C takes as a T.
template <class T>
struct Held : std::type_identity<T> {};
template <>
struct Held<int32_t> : std::type_identity<int64_t> {};
template <>
struct Held<unsigned char> : std::type_identity<bool> {};
template <>
struct Held<TF_DataType> : std::type_identity<DType> {};
template <>
struct Held<TF_Tensor*> : std::type_identity<Tensor> {};

template <class T>
T translated(const typename Held<T>::type& item) {
  if constexpr (std::is_same_v<T, TF_Tensor*>) {
    return new TF_Tensor{item.clone()};
  } else {
    if constexpr (std::is_same_v<T, int32_t>) {
      require(std::in_range<int32_t>(item), "the attribute's value {} does not fit an int32", item);
    }
    return static_cast<T>(item);
  }
}

}  // namespace

void Unfinished::attempt(TF_Status* status, FunctionRef<void()> step) noexcept {
  guarded(status != nullptr || fault.code != TF_OK ? status : &fault, step);
}

void Unfinished::set(const char* name, FunctionRef<Attr()> value, TF_Status* status) noexcept {
  attempt(status, [&] {
    try {
      attrs.set(text_of(name), value());
    } catch (const Error&) {
      rethrow_within(fmt::format("the attribute '{}'", text_of(name)));
    }
  });
}

void Unfinished::check() const {
  if (fault.code != TF_OK) throw to_error(fault);
}

Attr string_attr(const void* value, size_t length) { return bytes_of(value, length); }

Attr list_attr(const void* const* values, const size_t* lengths, int count) {
  return list_of<std::string>(values, count,
                              [&](const void* text) { return bytes_of(text, *lengths++); });
}

Attr list_attr(const int64_t* values, int count) {
  return list_of<int64_t>(values, count, std::identity());
}
Attr list_attr(const float* values, int count) {
  return list_of<float>(values, count, std::identity());
}
Attr list_attr(const unsigned char* values, int count) {
  return list_of<bool>(values, count, std::identity());
}
Attr list_attr(const TF_DataType* values, int count) {
  return list_of<DType>(values, count, dtype_from_number);
}

Attr list_attr(const int64_t* const* dims, const int* num_dims, int count) {
  return list_of<Shape>(dims, count,
                        [&](const int64_t* one) { return shape_of(one, *num_dims++); });
}

AttrReader::AttrReader(const BoundOp& op, const char* name)
    : attr_(op.attrs().at(text_of(name))),
      rule_(op.type() != nullptr ? op.type()->signature().find_attr(text_of(name)) : nullptr) {}

TF_AttrMetadata AttrReader::metadata() const {
  // An empty list does not say what it would hold.
  const Attr::Kind kind = attr_.size() == 0 && rule_ != nullptr ? rule_->kind : attr_.kind();
  TF_AttrMetadata metadata{attr_.is_list(), -1, static_cast<TF_AttrType>(kind), -1};
  if (!attr_.is_list()) {
    if (kind == Attr::Kind::kString) metadata.total_size = std::ssize(attr_.as<std::string>());
    if (kind == Attr::Kind::kShape) metadata.total_size = attr_.as<Shape>().rank();
    return metadata;
  }
  metadata.list_size = static_cast<int64_t>(attr_.size());
  if (kind == Attr::Kind::kString) {
    metadata.total_size = 0;
    for (const auto& text : attr_.as<std::vector<std::string>>())
      metadata.total_size += std::ssize(text);
  } else if (kind == Attr::Kind::kShape) {
    metadata.total_size = 0;
    for (const Shape& shape : attr_.as<Shapes>()) metadata.total_size += std::ssize(shape.dims());
  }
  return metadata;
}

template <class T>
void AttrReader::read(T* value) const {
  *value = translated<T>(attr_.as<typename Held<T>::type>());
}

template <class T>
void AttrReader::read_list(T* values, int room) const {
  const auto& list = attr_.as<std::vector<typename Held<T>::type>>();
  for (int i = 0; i < room && i < std::ssize(list); ++i) values[i] = translated<T>(list[i]);
}

void AttrReader::read_string(void* value, size_t room) const {
  attr_.as<std::string>().copy(static_cast<char*>(value), room);
}

void AttrReader::read_strings(char** values, size_t* lengths, int room, void* storage,
                              size_t size) const {
  std::span free(static_cast<char*>(storage), size);
  for (const std::string& text : at_most(room, attr_.as<std::vector<std::string>>())) {
    require(text.size() <= free.size(), "{} bytes are too few for the attribute's strings", size);
    *values++ = free.data();
    *lengths++ = text.size();
    free = free.subspan(text.copy(free.data(), text.size()));
  }
}

template void AttrReader::read(int32_t*) const;
template void AttrReader::read(int64_t*) const;
template void AttrReader::read(float*) const;
template void AttrReader::read(unsigned char*) const;
template void AttrReader::read(TF_DataType*) const;
template void AttrReader::read(TF_Tensor**) const;
template void AttrReader::read_list(int32_t*, int) const;
template void AttrReader::read_list(int64_t*, int) const;
template void AttrReader::read_list(float*, int) const;
template void AttrReader::read_list(unsigned char*, int) const;
template void AttrReader::read_list(TF_DataType*, int) const;
template void AttrReader::read_list(TF_Tensor**, int) const;

}  // namespace tailrace::capi
