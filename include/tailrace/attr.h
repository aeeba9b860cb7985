#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tailrace/tensor.h"

namespace tailrace {

struct FunctionName;

/// The value of an operation's attribute: one item, or a list of items of one kind. Immutable.
class Attr {
 public:
  /// The numbers are those of the C API's TF_AttrType.
  enum class Kind : std::uint8_t {
    kString,
    kInt,
    kFloat,
    kBool,
    kType,
    kShape,
    kTensor,
    kPlaceholder,  ///< Inside a function: the name of one of the function's own attributes.
    kFunction,
  };

  Attr(std::string value);
  Attr(std::string_view value) : Attr(std::string(value)) {}
  Attr(const char* value) : Attr(std::string(value)) {}
  Attr(std::int64_t value);
  Attr(int value) : Attr(std::int64_t{value}) {}
  Attr(float value);
  Attr(double value) : Attr(static_cast<float>(value)) {}
  Attr(bool value);
  Attr(DType value);
  Attr(Shape value);
  Attr(Tensor value);
  Attr(FunctionName value);
  Attr(std::vector<std::string> values);
  Attr(std::vector<std::int64_t> values);
  Attr(std::vector<float> values);
  Attr(std::vector<bool> values);
  Attr(std::vector<DType> values);
  Attr(std::vector<Shape> values);
  Attr(std::vector<Tensor> values);
  Attr(std::vector<FunctionName> values);
  static Attr placeholder(std::string name);

  Kind kind() const noexcept { return kind_; }
  bool is_list() const noexcept { return is_list_; }
  /// The length of a list, or 1.
  std::size_t size() const noexcept { return size_; }

  /// The value, where T is std::string (for a placeholder too), std::int64_t, float, bool, DType,
  /// Shape, Tensor, FunctionName or a std::vector of one of them. Throws INVALID_ARGUMENT if the
  /// attribute holds something else. An empty list is a list of every kind.
  template <class T>
  const T& as() const;

 private:
  Attr(Kind kind, bool is_list, std::size_t size, std::shared_ptr<const void> value);

  Kind kind_;
  bool is_list_;
  std::size_t size_;
  std::shared_ptr<const void> value_;
};

/// As it would be written in a signature: 3, 'SAME', float32, [1, 2, 2, 1].
std::string to_string(const Attr& attr);

/// Attributes by name, kept in the order of their names.
class Attrs {
 public:
  using Entry = std::pair<std::string, Attr>;

  Attrs();
  Attrs(std::initializer_list<Entry> entries);
  Attrs(const Attrs& other);
  Attrs(Attrs&& other) noexcept;
  Attrs& operator=(const Attrs& other);
  Attrs& operator=(Attrs&& other) noexcept;
  ~Attrs();

  /// Adds or replaces one.
  void set(std::string_view name, Attr value);
  /// Null if there is none of that name.
  const Attr* find(std::string_view name) const noexcept;
  /// Throws INVALID_ARGUMENT if there is none of that name.
  const Attr& at(std::string_view name) const;

  template <class T>
  const T& get(std::string_view name) const {
    return at(name).as<T>();
  }
  template <class T>
  T get_or(std::string_view name, T otherwise) const {
    const Attr* attr = find(name);
    return attr != nullptr ? attr->as<T>() : otherwise;
  }

  auto begin() const noexcept { return entries_.begin(); }
  auto end() const noexcept { return entries_.end(); }
  std::size_t size() const noexcept { return entries_.size(); }

 private:
  std::vector<Entry> entries_;
};

/// A function of the graph's library, with values for the function's own attributes.
struct FunctionName {
  std::string name;
  Attrs attrs = {};
};

}  // namespace tailrace
