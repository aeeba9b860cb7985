#include "tensor/strided_copy.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "base/parallel.h"

namespace tailrace {
namespace {

using Axis = StridedCopy::Axis;
using Plane = StridedCopy::Plane;

// A contiguous run up to this long, if its length is a power of two, counts as one element.
constexpr int64_t kWidestElement = 16;
// A tile's cache lines, on both sides of a transposition, stay in the first-level cache.
constexpr int64_t kTile = 16;
// An axis this long divides evenly enough among threads.
constexpr int64_t kEnoughToSplit = 32;

template <int64_t kSize>
struct Bytes {
  char bytes[kSize];
};

template <class T>
void assign(char* to, const char* from) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    std::memcpy(to, from, sizeof(T));
  } else {
    *reinterpret_cast<T*>(to) = *reinterpret_cast<const T*>(from);
  }
}

void copy_runs(const char* from, char* to, Axis rows, Axis columns) {
  for (int64_t i = 0; i < rows.count; ++i) {
    std::memcpy(to + (i * rows.to), from + (i * rows.from), columns.count * columns.to);
  }
}

template <class T>
void copy_each(const char* from, char* to, Axis rows, Axis columns) {
  for (int64_t i = 0; i < rows.count; ++i) {
    for (int64_t j = 0; j < columns.count; ++j) {
      assign<T>(to + (i * rows.to) + (j * columns.to), from + (i * rows.from) + (j * columns.from));
    }
  }
}

template <class T>
void fill_rows(const char* from, char* to, Axis rows, Axis columns) {
  constexpr int64_t kSize = sizeof(T);
  const int64_t bytes = columns.count * kSize;
  for (int64_t i = 0; i < rows.count; ++i) {
    char pattern[kWidestElement];
    for (int64_t j = 0; j < kWidestElement; j += kSize) {
      assign<T>(pattern + j, from + (i * rows.from));
    }
    char* row = to + (i * rows.to);
    int64_t j = 0;
    for (; j + kWidestElement <= bytes; j += kWidestElement) {
      std::memcpy(row + j, pattern, kWidestElement);
    }
    for (; j < bytes; j += kSize) assign<T>(row + j, pattern);
  }
}

// Four-byte elements, contiguous along the rows' axis in `from` and along the columns' in `to`.
void transpose_tile(const char* from, char* to, Axis rows, Axis columns) {
  using Quad = uint32_t __attribute__((vector_size(16)));
  const auto load = [](const char* place) {
    Quad quad;
    std::memcpy(&quad, place, sizeof quad);
    return quad;
  };
  const auto store = [](char* place, Quad quad) { std::memcpy(place, &quad, sizeof quad); };
  const int64_t whole_rows = rows.count - (rows.count % 4);
  const int64_t whole_columns = columns.count - (columns.count % 4);
  for (int64_t i = 0; i < whole_rows; i += 4) {
    for (int64_t j = 0; j < whole_columns; j += 4) {
      const char* in = from + (i * 4) + (j * columns.from);
      char* out = to + (i * rows.to) + (j * 4);
      const Quad a = load(in);
      const Quad b = load(in + columns.from);
      const Quad c = load(in + (2 * columns.from));
      const Quad d = load(in + (3 * columns.from));
      const Quad ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
      const Quad ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
      const Quad cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5);
      const Quad cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
      store(out, __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5));
      store(out + rows.to, __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7));
      store(out + (2 * rows.to), __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5));
      store(out + (3 * rows.to), __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7));
    }
  }
  if (whole_columns < columns.count) {
    copy_each<Bytes<4>>(from + (whole_columns * columns.from), to + (whole_columns * 4),
                        {columns.count - whole_columns, columns.from, 4}, {whole_rows, 4, rows.to});
  }
  if (whole_rows < rows.count) {
    copy_each<Bytes<4>>(from + (whole_rows * 4), to + (whole_rows * rows.to),
                        {rows.count - whole_rows, 4, rows.to}, columns);
  }
}

template <Plane kCopyTile>
void copy_tiles(const char* from, char* to, Axis rows, Axis columns) {
  // Where one side is short, as with an image's channels, tiles grow along the other.
  const int64_t height = kTile * kTile / std::min(columns.count, kTile);
  const int64_t width = kTile * kTile / std::min(rows.count, kTile);
  for (int64_t i = 0; i < rows.count; i += height) {
    for (int64_t j = 0; j < columns.count; j += width) {
      kCopyTile(from + (i * rows.from) + (j * columns.from), to + (i * rows.to) + (j * columns.to),
                {std::min(height, rows.count - i), rows.from, rows.to},
                {std::min(width, columns.count - j), columns.from, columns.to});
    }
  }
}

bool crosses(Axis rows, Axis columns) {
  return rows.from != 0 && std::abs(rows.from) < std::abs(columns.from);
}

template <int64_t kSize>
Plane plane_for(Axis rows, Axis columns) {
  if (columns.to == kSize && columns.from == kSize && columns.count > 1) return copy_runs;
  if (columns.to == kSize && columns.from == 0) return fill_rows<Bytes<kSize>>;
  if (!crosses(rows, columns)) return copy_each<Bytes<kSize>>;
  if (kSize == 4 && rows.from == 4 && columns.to == 4) return copy_tiles<transpose_tile>;
  return copy_tiles<copy_each<Bytes<kSize>>>;
}

Plane plane_for(DType dtype, int64_t size, Axis rows, Axis columns) {
  if (!is_plain(dtype)) return dtype == kString ? copy_each<String> : copy_each<Handle>;
  switch (size) {
    case 1:
      return plane_for<1>(rows, columns);
    case 2:
      return plane_for<2>(rows, columns);
    case 4:
      return plane_for<4>(rows, columns);
    case 8:
      return plane_for<8>(rows, columns);
    default:
      return plane_for<kWidestElement>(rows, columns);
  }
}

// The axes that count, in the order of the target's memory, with neighbours merged where both
// sides step through them as through one.
std::vector<Axis> merged_axes(std::span<const int64_t> box, const Layout& from, const Layout& to,
                              int64_t size) {
  std::vector<Axis> axes;
  axes.reserve(box.size() + 2);
  for (size_t i = 0; i < box.size(); ++i) {
    if (box[i] == 1) continue;
    const Axis axis{box[i], from.strides[i] * size, to.strides[i] * size};
    auto place = axes.end();
    while (place != axes.begin() && place[-1].to < axis.to) --place;
    axes.insert(place, axis);
  }
  size_t kept = 0;
  for (Axis axis : axes) {
    if (kept > 0 && axes[kept - 1].from == axis.count * axis.from &&
        axes[kept - 1].to == axis.count * axis.to) {
      axis.count *= axes[--kept].count;
    }
    axes[kept++] = axis;
  }
  axes.resize(kept);
  return axes;
}

}  // namespace

Layout Layout::broadcast(const Shape& shape, int rank) {
  with_rank_at_most(shape, rank, "a tensor to broadcast");
  Layout layout{0, Ints(rank, 0)};
  int64_t stride = 1;
  for (int i = 1; i <= shape.rank(); ++i) {
    if (shape[-i] != 1) layout.strides[rank - i] = stride;
    stride *= shape[-i];
  }
  return layout;
}

StridedCopy::StridedCopy(DType dtype, std::span<const int64_t> box, const Layout& from,
                         const Layout& to)
    : dtype_(dtype),
      element_size_(static_cast<int64_t>(size_of(dtype))),
      from_offset_(from.offset),
      to_offset_(to.offset) {
  require(from.strides.size() == box.size() && to.strides.size() == box.size(),
          "a box of rank {} cannot go from rank {} to rank {}", box.size(), from.strides.size(),
          to.strides.size());
  if (std::any_of(box.begin(), box.end(), [](int64_t count) { return count <= 0; })) return;

  int64_t size = element_size_;
  axes_ = merged_axes(box, from, to, size);
  if (is_plain(dtype) && !axes_.empty() && axes_.back().from == size && axes_.back().to == size) {
    const int64_t run = axes_.back().count * size;
    if (run <= kWidestElement && std::has_single_bit(static_cast<uint64_t>(run))) {
      size = run;
      axes_.pop_back();
    }
  }
  while (axes_.size() < 2) axes_.insert(axes_.begin(), Axis());

  // In a transposition, the source's fastest axis goes next to the target's.
  const Axis columns = axes_.back();
  Axis& rows = axes_[axes_.size() - 2];
  if (std::abs(columns.from) > size) {
    for (Axis& axis : axes_) {
      if (crosses(axis, columns) && (rows.from == 0 || crosses(axis, rows))) std::swap(axis, rows);
    }
  }
  plane_ = plane_for(dtype, size, rows, columns);

  int64_t elements = 1;
  for (size_t i = 0; i < axes_.size(); ++i) {
    elements *= axes_[i].count;
    const int64_t best = axes_[split_axis_].count;
    if (best < kEnoughToSplit && axes_[i].count > best) split_axis_ = i;
  }
  // Runs and fills move about 16 bytes in a cycle, the other loops one element.
  const bool streams = is_plain(dtype) && (columns.from == 0 || columns.from == size);
  cycles_ = streams ? elements * size / 16 : elements;
}

void StridedCopy::run(size_t axis, const char* from, char* to, int64_t split_count) const {
  Axis outer = axes_[axis];
  if (axis == split_axis_) outer.count = split_count;
  if (axis + 2 == axes_.size()) {
    Axis inner = axes_.back();
    if (axis + 1 == split_axis_) inner.count = split_count;
    plane_(from, to, outer, inner);
    return;
  }
  for (int64_t i = 0; i < outer.count; ++i) {
    run(axis + 1, from + (i * outer.from), to + (i * outer.to), split_count);
  }
}

void StridedCopy::operator()(const Tensor& from, Tensor& to, int64_t from_shift,
                             int64_t to_shift) const {
  require(from.dtype() == dtype_ && to.dtype() == dtype_, "cannot copy {} into {} as {}",
          from.dtype(), to.dtype(), dtype_);
  if (axes_.empty()) return;
  const char* in =
      static_cast<const char*>(from.raw()) + ((from_offset_ + from_shift) * element_size_);
  char* out = static_cast<char*>(to.raw()) + ((to_offset_ + to_shift) * element_size_);
  const Axis& split = axes_[split_axis_];
  if (cycles_ < kCyclesWorthSplitting) {
    run(0, in, out, split.count);
    return;
  }
  // Threads get whole tiles where there are enough of them.
  const int64_t step = split.count >= kTile * kEnoughToSplit ? kTile : 1;
  const int64_t steps = (split.count + step - 1) / step;
  parallel_for(steps, cycles_ / steps, [&](int64_t begin, int64_t end) {
    const int64_t first = begin * step;
    run(0, in + (first * split.from), out + (first * split.to),
        std::min(end * step, split.count) - first);
  });
}

}  // namespace tailrace
