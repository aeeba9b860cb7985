#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <string>
#include <string_view>

namespace tailrace {

/// One element of a string tensor: any bytes, NULs included.
///
/// It has the layout of the C API's TF_TString, so string tensors cross that door without a copy.
/// Zeroed memory is an empty String.
class String {
 public:
  String() = default;
  String(std::string_view text) { *this = text; }
  String(const std::string& text) : String(std::string_view(text)) {}
  String(const char* text) : String(std::string_view(text)) {}
  String(const String& other) : String(other.view()) {}
  String(String&& other) noexcept : bytes_(other.bytes_) { other.bytes_ = {}; }
  ~String();

  /// `text` may point into this String.
  String& operator=(std::string_view text);
  String& operator=(const std::string& text) { return *this = std::string_view(text); }
  String& operator=(const char* text) { return *this = std::string_view(text); }
  String& operator=(const String& other) { return *this = other.view(); }
  String& operator=(String&& other) noexcept {
    bytes_.swap(other.bytes_);
    return *this;
  }

  /// Valid until this String is changed, moved or destroyed.
  std::string_view view() const noexcept;
  operator std::string_view() const noexcept { return view(); }
  std::string str() const { return std::string(view()); }
  std::size_t size() const noexcept { return view().size(); }
  bool empty() const noexcept { return view().empty(); }

  friend bool operator==(const String& a, const String& b) noexcept { return a.view() == b.view(); }
  friend auto operator<=>(const String& a, const String& b) noexcept {
    return a.view() <=> b.view();
  }

 private:
  alignas(8) std::array<char, 24> bytes_{};
};

}  // namespace tailrace
