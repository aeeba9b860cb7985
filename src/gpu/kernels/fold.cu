// Reductions of [outer, length, inner] along the middle axis. The order of a sum follows from the
// shapes alone.

struct Sum {
  template <class T>
  static T start(T /*first*/) {
    return 0;
  }
  template <class T>
  static T apply(T a, T b) {
    return a + b;
  }
};

struct Prod {
  template <class T>
  static T start(T /*first*/) {
    return 1;
  }
  template <class T>
  static T apply(T a, T b) {
    return a * b;
  }
};

struct Max {
  template <class T>
  static T start(T first) {
    return first;
  }
  template <class T>
  static T apply(T a, T b) {
    return greater_of(a, b);
  }
};

struct Min : Max {
  template <class T>
  static T apply(T a, T b) {
    return lesser_of(a, b);
  }
};

constexpr int kWarp = 32;
constexpr unsigned kWholeWarp = 0xFFFFFFFF;
constexpr int kFoldThreads = 256;

template <class In, class Out>
struct Folding {
  const In* x;
  Out* y;  // [outer, chunks, inner], with a chunk for each blockIdx.y.
  Long results;
  Long length;
  Long inner;
  Long chunk;
  Long divisor;
};

// Threads that are neighbours in x read neighbours in memory: they share one result if `inner` is
// 1, and else those in y do. Both extents are powers of two.
template <class In, class Out, class Fold>
__global__ void fold(const Folding<In, Out> f) {
  using W = Wide<In>;
  __shared__ W partial[kFoldThreads];
  const bool is_across = f.inner > 1;
  const int lane = is_across ? threadIdx.y : threadIdx.x;
  const int lanes = is_across ? blockDim.y : blockDim.x;
  const Long result = is_across ? thread_number() : (blockIdx.x * Long{blockDim.y}) + threadIdx.y;
  const Long outer = result / f.inner;
  const Long within = result % f.inner;

  W total = 0;
  if (result < f.results) {
    const In* x = f.x + (outer * f.length * f.inner) + within;
    const Long end = lesser_of((blockIdx.y + 1) * f.chunk, f.length);
    total = Fold::start(W(x[0]));
#pragma unroll 4
    for (Long k = (blockIdx.y * f.chunk) + lane; k < end; k += lanes) {
      total = Fold::apply(total, W(x[k * f.inner]));
    }
  }
  const int own = (threadIdx.y * blockDim.x) + threadIdx.x;
  for (int half = lanes / 2; half > 0; half /= 2) {
    if (lane >= half && lane < 2 * half) partial[own] = total;
    __syncthreads();
    if (lane < half)
      total = Fold::apply(total, partial[own + (half * (is_across ? blockDim.x : 1))]);
  }
  if (lane > 0 || result >= f.results) return;
  if (f.divisor != 1) total = total / W(f.divisor);
  f.y[(((outer * gridDim.y) + blockIdx.y) * f.inner) + within] = Out(total);
}

template <class T, class Index>
struct Search {
  const T* x;
  Index* y;
  Long results;
  Long length;
  Long inner;
};

// A warp finds the first extreme of each run. NaN never wins.
template <class T, class Index, bool kSeeksMaximum>
__global__ void find_extreme(const Search<T, Index> s) {
  const Long result = thread_number() / kWarp;
  if (result >= s.results) return;
  const T* x = s.x + (result / s.inner * s.length * s.inner) + (result % s.inner);
  Wide<T> best = 0;
  Long found = -1;
  const auto consider = [&](Wide<T> value, Long place) {
    const bool is_better = kSeeksMaximum ? value > best : value < best;
    if (place >= 0 && value == value &&
        (found < 0 || is_better || (value == best && place < found))) {
      best = value;
      found = place;
    }
  };
  for (Long k = threadIdx.x % kWarp; k < s.length; k += kWarp) consider(x[k * s.inner], k);
  for (int half = kWarp / 2; half > 0; half /= 2) {
    const Wide<T> value = __shfl_xor_sync(kWholeWarp, best, half);
    consider(value, __shfl_xor_sync(kWholeWarp, found, half));
  }
  if (threadIdx.x % kWarp == 0) s.y[result] = found < 0 ? 0 : found;
}
