#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

namespace tailrace {

/// A dimension, or a count of elements, that is not known until the graph runs.
inline constexpr std::int64_t kUnknown = -1;

/// A tensor's dimensions. In a graph some of them, or even their number, may be unknown.
///
/// An axis may be negative, and then counts from the end. A bad axis, a dimension below kUnknown
/// and a rank above kMaxRank throw INVALID_ARGUMENT.
class Shape {
 public:
  static constexpr int kMaxRank = 254;

  /// The shape of a scalar.
  Shape() = default;
  Shape(std::initializer_list<std::int64_t> dims) : Shape(std::span(dims.begin(), dims.size())) {}
  explicit Shape(std::span<const std::int64_t> dims);
  /// `rank` unknown dimensions; with the default, even the rank is unknown.
  static Shape unknown(std::int64_t rank = kUnknown);

  Shape(const Shape& other) : rank_(other.rank_), near_(other.near_) {
    if (other.far_ != nullptr) copy_far(other);
  }
  Shape(Shape&& other) noexcept : rank_(other.rank_), near_(other.near_), far_(other.far_) {
    other.rank_ = 0;
    other.far_ = nullptr;
  }
  Shape& operator=(const Shape& other) {
    if (far_ != nullptr || other.far_ != nullptr) return *this = Shape(other);
    rank_ = other.rank_;
    near_ = other.near_;
    return *this;
  }
  Shape& operator=(Shape&& other) noexcept {
    const int rank = other.rank_;
    other.rank_ = 0;
    rank_ = rank;
    near_ = other.near_;
    std::swap(far_, other.far_);
    return *this;
  }
  ~Shape() { delete[] far_; }

  bool has_rank() const noexcept { return rank_ >= 0; }
  /// The number of dimensions, or kUnknown.
  int rank() const noexcept { return rank_; }
  /// Whether the rank and every dimension are known.
  bool is_known() const noexcept;
  /// The product of the dimensions, or kUnknown. Throws if it overflows.
  std::int64_t elements() const;

  /// One dimension. Where the rank is unknown, every dimension is kUnknown.
  std::int64_t operator[](int axis) const {
    return axis >= 0 && axis < rank_ ? begin()[axis] : dim_from_end(axis);
  }
  /// The dimensions; none where the rank is unknown.
  std::span<const std::int64_t> dims() const noexcept { return {begin(), end()}; }
  const std::int64_t* begin() const noexcept { return far_ != nullptr ? far_ : near_.data(); }
  const std::int64_t* end() const noexcept { return begin() + (rank_ > 0 ? rank_ : 0); }

  /// These leave a shape of unknown rank as it is.
  void set(int axis, std::int64_t dim);
  void push_back(std::int64_t dim);

  /// Unknown parts equal only unknown parts.
  friend bool operator==(const Shape& a, const Shape& b) noexcept {
    if (a.rank_ != b.rank_) return false;
    const std::int64_t* x = a.begin();
    const std::int64_t* y = b.begin();
    for (int i = 0; i < a.rank_; ++i) {
      if (x[i] != y[i]) return false;
    }
    return true;
  }

 private:
  static constexpr int kNearRank = 6;

  void copy_far(const Shape& other);
  std::int64_t dim_from_end(int axis) const;

  int rank_ = 0;
  std::array<std::int64_t, kNearRank> near_{};
  std::int64_t* far_ = nullptr;  // Room for kMaxRank dimensions, once near_ is too small.
};

/// As in "[2,?,3]", "[]" and, for an unknown rank, "[...]".
std::string to_string(const Shape& shape);

}  // namespace tailrace
