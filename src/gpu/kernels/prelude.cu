// What every kernel may use. NVRTC has CUDA's built-in functions, and no standard library.

using Int8 = signed char;
using Long = long long;
using UInt8 = unsigned char;
using UInt16 = unsigned short;
using UInt64 = unsigned long long;

struct Float16 {
  Float16() = default;
  explicit Float16(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
  operator float() const {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }

  UInt16 bits;
};

struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(float value) {
    const unsigned all = __float_as_uint(value);
    bits = value != value ? 0x7FC0 : (all + 0x7FFF + ((all >> 16) & 1)) >> 16;
  }
  operator float() const { return __uint_as_float(unsigned{bits} << 16); }

  UInt16 bits;
};

template <class T>
T widened(T);
float widened(Float16);
float widened(BFloat16);
// The type that values of T are computed in.
template <class T>
using Wide = decltype(widened(T()));

// Neighbours that one instruction loads or stores.
template <class T, int kCount>
struct alignas(sizeof(T) * kCount) Lanes {
  T at[kCount];
};

inline Long thread_number() { return (blockIdx.x * Long{blockDim.x}) + threadIdx.x; }
inline float infinity() { return __uint_as_float(0x7F800000); }

// NaN wins in both.
template <class T>
T greater_of(T a, T b) {
  return a < b || b != b ? b : a;
}
template <class T>
T lesser_of(T a, T b) {
  return b < a || b != b ? b : a;
}

template <class T>
T sigmoid(T x) {
  return 1 / (1 + exp(-x));
}

template <class T>
T floored_remainder(T x, T y) {
  const T remainder = fmod(x, y);
  return remainder != 0 && (remainder < 0) != (y < 0) ? remainder + y : remainder;
}

// As on the host, a value beyond the range of the signed type Through gives its lowest.
template <class Through, class T>
Through truncated(T x) {
  const auto lowest = static_cast<Through>(UInt64{1} << ((8 * sizeof(Through)) - 1));
  return x >= T(lowest) && x < -T(lowest) ? static_cast<Through>(x) : lowest;
}

// The arguments of a generated kernel; see gpu/map.h. Axes are listed from the innermost.
template <int kTerms, int kRank, int kConstants>
struct Map {
  void* tensors[kTerms];
  Long count;
  Long sizes[kRank];
  Long strides[kTerms][kRank];
  double constants[kConstants];
};

// This thread's coordinates in a Map.
template <class Index, class Unsigned, int kRank>
struct Place {
  explicit Place(const Long (&sizes)[kRank]) {
    Unsigned rest = thread_number();
#pragma unroll
    for (int i = 0; i < kRank - 1; ++i) {
      at[i] = rest % Unsigned(sizes[i]);
      rest /= Unsigned(sizes[i]);
    }
    at[kRank - 1] = rest;
  }

  template <class T, int kLanes, class Arguments>
  Lanes<T, kLanes>* of(const Arguments& map, int term) const {
    Index offset = 0;
#pragma unroll
    for (int i = 0; i < kRank; ++i) offset += at[i] * Index(map.strides[term][i]);
    return reinterpret_cast<Lanes<T, kLanes>*>(static_cast<T*>(map.tensors[term]) + offset);
  }

  Index at[kRank];
};
