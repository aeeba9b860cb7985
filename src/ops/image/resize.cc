// The two resizes that networks run between layers.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/parallel.h"
#include "ops/formulas.h"
#include "ops/image/resampling.h"

namespace tailrace {
namespace {

// A pixel of the result lies `fraction` of the way from one source pixel to the next.
struct Between {
  int64_t low;
  int64_t high;
  float fraction;
};

std::vector<Between> neighbours(const Resize& op, int64_t from, int64_t to) {
  std::vector<Between> result(to);
  const float step = op.step(from, to);
  const auto inside = [from](float at) { return std::clamp<int64_t>(at, 0, from - 1); };
  for (int64_t i = 0; i < to; ++i) {
    const float at = op.position(i, step);
    result[i] = {inside(std::floor(at)), inside(std::ceil(at)), at - std::floor(at)};
  }
  return result;
}

template <class T>
inline void interpolate(const T* low, const T* high, float fraction, float* __restrict out,
                        int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const auto start = static_cast<float>(low[i]);
    out[i] = start + ((static_cast<float>(high[i]) - start) * fraction);
  }
}

// Works row by row, so that a source row is stretched once for all the rows that it feeds.
struct BilinearPlan {
  // The result's rows are shared out in bands, each with two rows of scratch memory.
  static constexpr int64_t kBandsPerThread = 4;

  template <class T>
  void stretch(const T* source, float* out) const {
    const auto loop = [&](auto count) {
      for (const Between& x : columns) {
        interpolate(source + (x.low * count), source + (x.high * count), x.fraction, out, count);
        out += count;
      }
    };
    if (channels == 1) return loop(std::integral_constant<int64_t, 1>());
    if (channels == 3) return loop(std::integral_constant<int64_t, 3>());
    loop(channels);
  }

  template <class T>
  void band(const T* images, float* out, int64_t begin, int64_t end, float* scratch) const {
    const int64_t line = std::ssize(columns) * channels;
    std::array<float*, 2> stretched = {scratch, scratch + line};
    std::array<int64_t, 2> held = {-1, -1};
    for (int64_t i = begin; i < end; ++i) {
      const Between& y = rows[i % std::ssize(rows)];
      const int64_t top = i / std::ssize(rows) * source_height;
      const std::array<int64_t, 2> wanted = {top + y.low, top + y.high};
      if (held[0] != wanted[0] && held[1] == wanted[0]) {
        std::swap(stretched[0], stretched[1]);
        std::swap(held[0], held[1]);
      }
      for (int k = 0; k < 2; ++k) {
        if (held[k] != wanted[k]) stretch(images + (wanted[k] * source_line), stretched[k]);
      }
      held = wanted;
      interpolate(stretched[0], stretched[1], y.fraction, out + (i * line), line);
    }
  }

  void operator()(Call& c) const {
    const Tensor images = c.input(0).dtype() == kUInt8 ? c.input(0) : c.input(0).cast(kFloat32);
    auto* out = c.out<float>();
    const int64_t line = std::ssize(columns) * channels;
    const int64_t count = images.dim(0) * std::ssize(rows);
    const bool is_small = count * line < kCyclesWorthSplitting || available_threads() == 1;
    const int64_t bands = std::min(count, is_small ? 1 : available_threads() * kBandsPerThread);
    Call::Scratch scratch = c.scratch(kFloat32, bands * 2 * line);
    parallel_tasks(bands, [&](int64_t i) {
      dispatch<kFloat32 | kUInt8>(images.dtype(), [&]<class T>() {
        band(images.data<T>(), out, count * i / bands, count * (i + 1) / bands,
             scratch.tensor.data<float>() + (i * 2 * line));
      });
    });
  }

  std::vector<Between> rows;
  std::vector<Between> columns;
  int64_t source_height;
  int64_t source_line;
  int64_t channels;
};

struct ResizeBilinear : Resize {
  static constexpr auto signature =
      "ResizeBilinear(images: T, const size: int32) -> (resized_images: float32); "
      "T: type in [int8, uint8, int16, uint16, int32, int64, floats]; "
      "align_corners: bool = false; half_pixel_centers: bool = false";

  Kernel kernel(const Site& site, const Fact& images) const {
    const Shape& from = images.shape;
    const Shape& to = site.shape();
    check_sizes(from, to);
    if (from == to || to[0] == 0) {
      return [](Call& c) {
        c.set_output(0, snapshot(c.input(0).cast(kFloat32)).reshaped(c.site().shape()));
      };
    }
    return BilinearPlan{neighbours(*this, from[1], to[1]), neighbours(*this, from[2], to[2]),
                        from[1], product(from, 2), from[3]};
  }
  Grads gradient(Backprop& b) const {
    if (!(kFloats | kHalves).has(b.x().dtype())) return {};
    return {op("ResizeBilinearGrad", {b.dy(), b.x()}, alignment())};
  }
};

struct ResizeBilinearGrad : ResizeGrad {
  static constexpr auto signature =
      "ResizeBilinearGrad(grads: float32, original_image: T) -> (output: T); "
      "T: type in [float32, bfloat16, float16, float64]; align_corners: bool = false; "
      "half_pixel_centers: bool = false";

  Filter spread(int64_t from, int64_t to) const {
    Filter filter;
    int64_t i = 0;
    for (const auto [low, high, fraction] : neighbours(*this, from, to)) {
      filter.taps.push_back({i, low, 1 - fraction});
      filter.taps.push_back({i++, high, fraction});
    }
    return filter.transposed();
  }
  void run(Call& c, const Tensor& grads, const Tensor& original) const {
    check_sizes(original.shape(), grads.shape());
    c.set_output(0, filtered(grads, spread(original.dim(1), grads.dim(1)),
                             spread(original.dim(2), grads.dim(2)), original.shape())
                        .cast(original.dtype()));
  }
  Grads gradient(Backprop& b) const {
    return {op("ResizeBilinear", {b.dy(), dims_of(b.x(), 1, 3)}, alignment())};
  }
};

// Copies pixels of a size that is known when compiling, or with 0, of `size` bytes.
template <size_t kSize>
void pick_pixels(const char* source, const Ints& columns, size_t size, char* out) {
  if constexpr (kSize != 0) size = kSize;
  for (const int64_t x : columns) {
    std::memcpy(out, source + (x * size), size);
    out += size;
  }
}

struct NearestResize : Resize {
  Ints nearest(int64_t from, int64_t to) const {
    Ints result(to);
    const float scale = step(from, to);
    for (int64_t i = 0; i < to; ++i) {
      const float at = (static_cast<float>(i) + (half_pixel_centers ? 0.5F : 0)) * scale;
      result[i] = std::min<int64_t>(align_corners ? std::round(at) : std::floor(at), from - 1);
    }
    return result;
  }
};

struct ResizeNearestNeighbor : NearestResize {
  static constexpr auto signature =
      "ResizeNearestNeighbor(images: T, const size: int32) -> (resized_images: T); "
      "T: type in [int8, uint8, int16, uint16, int32, int64, floats]; "
      "align_corners: bool = false; half_pixel_centers: bool = false";

  Kernel kernel(const Site& site, const Fact& images) const {
    const Shape& from = images.shape;
    const Shape& to = site.shape();
    check_sizes(from, to);
    const int64_t pixel = from[3] * static_cast<int64_t>(size_of(images.dtype));
    const auto pick = pixel == 1    ? pick_pixels<1>
                      : pixel == 3  ? pick_pixels<3>
                      : pixel == 4  ? pick_pixels<4>
                      : pixel == 12 ? pick_pixels<12>
                                    : pick_pixels<0>;
    return [=, rows = nearest(from[1], to[1]), columns = nearest(from[2], to[2])](Call& c) {
      const auto* source = static_cast<const char*>(c.input(0).raw());
      auto* out = static_cast<char*>(c.output().raw());
      const int64_t line = to[2] * pixel;
      parallel_for(to[0] * to[1], to[2] + (line / 16), [&](int64_t begin, int64_t end) {
        int64_t last = -1;
        for (int64_t i = begin; i < end; ++i) {
          const int64_t y = (i / to[1] * from[1]) + rows[i % to[1]];
          if (std::exchange(last, y) == y) {
            std::memcpy(out + (i * line), out + ((i - 1) * line), line);
          } else {
            pick(source + (y * from[2] * pixel), columns, pixel, out + (i * line));
          }
        }
      });
    };
  }
  Grads gradient(Backprop& b) const {
    return {op("ResizeNearestNeighborGrad", {b.dy(), dims_of(b.x(), 1, 3)}, alignment())};
  }
};

struct ResizeNearestNeighborGrad : NearestResize {
  static constexpr auto signature =
      "ResizeNearestNeighborGrad(grads: T, const size: int32) -> (output: T); "
      "T: type in [uint8, int8, int32, float16, float32, float64, bfloat16]; "
      "align_corners: bool = false; half_pixel_centers: bool = false";
  static constexpr DTypes computes_in = kFloats | kInt32;

  template <class T>
  void run(Call& c, const Tensor& grads) const {
    const Shape& to = c.site().shape();
    require(to[1] > 0 && to[2] > 0, "size must be positive, but is [{}, {}]", to[1], to[2]);
    fill_zeros(c.output());
    if (grads.size() == 0) return;
    const Ints rows = nearest(to[1], grads.dim(1));
    const Ints columns = nearest(to[2], grads.dim(2));
    const T* in = grads.data<T>();
    T* result = c.out<T>();
    const int64_t channels = to[3];
    for (int64_t n = 0; n < to[0]; ++n) {
      for (const int64_t y : rows) {
        for (const int64_t x : columns) {
          T* out = result + (((((n * to[1]) + y) * to[2]) + x) * channels);
          for (int64_t k = 0; k < channels; ++k) out[k] += *in++;
        }
      }
    }
  }
  Grads gradient(Backprop& b) const {
    return {op("ResizeNearestNeighbor", {b.dy(), dims_of(b.x(), 1, 3)}, alignment())};
  }
};

}  // namespace

OpTable resize_ops() {
  return table<ResizeBilinear, ResizeBilinearGrad, ResizeNearestNeighbor,
               ResizeNearestNeighborGrad>;
}

}  // namespace tailrace
