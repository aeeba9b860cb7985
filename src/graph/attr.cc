#include "tailrace/attr.h"

#include <algorithm>

#include "graph/attrs.h"
#include "tensor/tensors.h"

namespace tailrace {
namespace {

using Kind = Attr::Kind;

template <class T>
constexpr Kind kind_of() {
  if (std::is_same_v<T, std::string>) return Kind::kString;
  if (std::is_same_v<T, int64_t>) return Kind::kInt;
  if (std::is_same_v<T, float>) return Kind::kFloat;
  if (std::is_same_v<T, bool>) return Kind::kBool;
  if (std::is_same_v<T, DType>) return Kind::kType;
  if (std::is_same_v<T, Shape>) return Kind::kShape;
  return std::is_same_v<T, Tensor> ? Kind::kTensor : Kind::kFunction;
}

template <class T>
struct Item {
  using Type = T;
};
template <class T>
struct Item<std::vector<T>> {
  using Type = T;
};

template <class T>
std::string item_text(const T& item) {
  if constexpr (std::is_same_v<T, std::string>) {
    return "'" + item + "'";
  } else if constexpr (std::is_same_v<T, FunctionName>) {
    return item.name + (item.attrs.size() > 0 ? "[" + to_string(item.attrs) + "]" : "");
  } else {
    return fmt::format("{}", item);
  }
}

}  // namespace

Attr::Attr(Kind kind, bool is_list, size_t size, std::shared_ptr<const void> value)
    : kind_(kind), is_list_(is_list), size_(size), value_(std::move(value)) {}

Attr Attr::placeholder(std::string name) {
  Attr attr(std::move(name));
  attr.kind_ = Kind::kPlaceholder;
  return attr;
}

template <class T>
const T& Attr::as() const {
  constexpr Kind kWanted = kind_of<typename Item<T>::Type>();
  constexpr bool kWantsList = !std::is_same_v<T, typename Item<T>::Type>;
  if constexpr (kWantsList) {
    static const T* const kEmpty = new T;
    if (is_list_ && size_ == 0) return *kEmpty;
  }
  const Kind held = kind_ == Kind::kPlaceholder ? Kind::kString : kind_;
  if (held != kWanted || is_list_ != kWantsList) {
    invalid("expected an attribute of type {}, but got {}", type_name(kWanted, kWantsList), *this);
  }
  return *static_cast<const T*>(value_.get());
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define TAILRACE_ATTR_OF(T)                                                                    \
  Attr::Attr(T value) : Attr(kind_of<T>(), false, 1, std::make_shared<T>(std::move(value))) {} \
  Attr::Attr(std::vector<T> values) : Attr(kind_of<T>(), true, values.size(), {}) {            \
    value_ = std::make_shared<std::vector<T>>(std::move(values));                              \
  }                                                                                            \
  template const T& Attr::as() const;                                                          \
  template const std::vector<T>& Attr::as() const;
// NOLINTEND(bugprone-macro-parentheses)

TAILRACE_ATTR_OF(std::string)
TAILRACE_ATTR_OF(int64_t)
TAILRACE_ATTR_OF(float)
TAILRACE_ATTR_OF(bool)
TAILRACE_ATTR_OF(DType)
TAILRACE_ATTR_OF(Shape)
TAILRACE_ATTR_OF(Tensor)
TAILRACE_ATTR_OF(FunctionName)

std::string type_name(Kind kind, bool is_list) {
  const std::string_view name = kAttrKindNames[static_cast<size_t>(kind)];
  return is_list ? fmt::format("list({})", name) : std::string(name);
}

std::string to_string(const Attr& attr) {
  if (attr.kind() == Kind::kPlaceholder) return "$" + attr.as<std::string>();
  return dispatch_kind(attr.kind(), [&]<class T>() {
    if (!attr.is_list()) return item_text(attr.as<T>());
    std::vector<std::string> items;
    for (const T& item : attr.as<std::vector<T>>()) items.push_back(item_text(item));
    return "[" + joined(items) + "]";
  });
}

std::string to_string(const Attrs& attrs) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : attrs) entries.push_back(fmt::format("{}={}", name, value));
  return joined(entries);
}

Attrs::Attrs() = default;
Attrs::Attrs(const Attrs& other) = default;
Attrs::Attrs(Attrs&& other) noexcept = default;
Attrs& Attrs::operator=(const Attrs& other) = default;
Attrs& Attrs::operator=(Attrs&& other) noexcept = default;
Attrs::~Attrs() = default;

Attrs::Attrs(std::initializer_list<Entry> entries) {
  for (const auto& [name, value] : entries) set(name, value);
}

void Attrs::set(std::string_view name, Attr value) {
  const auto at = std::ranges::lower_bound(entries_, name, {}, &Entry::first);
  if (at != entries_.end() && at->first == name) {
    at->second = std::move(value);
  } else {
    entries_.emplace(at, name, std::move(value));
  }
}

const Attr* Attrs::find(std::string_view name) const noexcept {
  const auto at = std::ranges::find(entries_, name, &Entry::first);
  return at != entries_.end() ? &at->second : nullptr;
}

const Attr& Attrs::at(std::string_view name) const {
  const Attr* attr = find(name);
  require(attr != nullptr, "the attribute '{}' is missing", name);
  return *attr;
}

}  // namespace tailrace
