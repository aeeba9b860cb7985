#include "tailrace/byte_string.h"

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

#include "base/allowance.h"

namespace tailrace {
namespace {

// The low two bits of the first byte. Every kind keeps its size above them.
enum Kind : std::uint8_t { kSmall = 0, kLarge = 1, kOffset = 2, kView = 3 };
constexpr unsigned kKindBits = 2;
constexpr std::size_t kSmallCapacity = 22;

// C clients allocate and free large strings themselves, so the memory has to be malloc's.
struct Large {
  std::size_t size_and_kind;
  std::size_t capacity;
  char* data;
};

using Bytes = std::array<char, sizeof(Large)>;

Kind kind_of(const Bytes& bytes) { return static_cast<Kind>(bytes[0] & 3); }

template <class T>
T field(const Bytes& bytes, std::size_t offset) {
  T value;
  std::memcpy(static_cast<void*>(&value), &bytes[offset], sizeof value);
  return value;
}

}  // namespace

String::~String() {
  if (kind_of(bytes_) != kLarge) return;
  refund_text(view().size());
  std::free(field<Large>(bytes_, 0).data);
}

String& String::operator=(std::string_view text) {
  // The old memory is freed last, since the text may lie in it.
  char* old = kind_of(bytes_) == kLarge ? field<Large>(bytes_, 0).data : nullptr;
  if (old != nullptr) refund_text(view().size());
  if (text.empty()) {
    bytes_ = {};
  } else if (text.size() <= kSmallCapacity) {
    std::memmove(&bytes_[1], text.data(), text.size());
    bytes_[0] = static_cast<char>(text.size() << kKindBits);
    bytes_[1 + text.size()] = '\0';
  } else {
    charge_text(text.size());
    auto* data = static_cast<char*>(std::malloc(text.size() + 1));
    if (data == nullptr) throw std::bad_alloc();
    data[text.copy(data, text.size())] = '\0';
    const Large large{(text.size() << kKindBits) | kLarge, text.size(), data};
    std::memcpy(bytes_.data(), &large, sizeof large);
  }
  if (old != nullptr) std::free(old);
  return *this;
}

std::string_view String::view() const noexcept {
  switch (kind_of(bytes_)) {
    case kSmall:
      return {&bytes_[1], std::size_t{field<std::uint8_t>(bytes_, 0)} >> kKindBits};
    case kLarge:
      return {field<Large>(bytes_, 0).data, field<std::size_t>(bytes_, 0) >> kKindBits};
    case kOffset:
      return {bytes_.data() + field<std::uint32_t>(bytes_, 4),
              field<std::uint32_t>(bytes_, 0) >> kKindBits};
    case kView:
      break;
  }
  return {field<const char*>(bytes_, 8), field<std::size_t>(bytes_, 0) >> kKindBits};
}

}  // namespace tailrace
