// The numbers of ops/random/philox.h.

template <class T>
struct Drawing {
  const UInt64* generator;  // Its key, and the low and high halves of its counter.
  T* y;
  Long count;
};

// A thread makes one block of Philox 4x32-10 into four floats in [0, 1).
template <class T>
__global__ void draw_uniform(const Drawing<T> d) {
  const Long first = 4 * thread_number();
  if (first >= d.count) return;
  const UInt64 low = d.generator[1] + thread_number();
  const UInt64 high = d.generator[2] + (low < d.generator[1] ? 1 : 0);
  unsigned key[] = {unsigned(d.generator[0]), unsigned(d.generator[0] >> 32)};
  unsigned block[] = {unsigned(low), unsigned(low >> 32), unsigned(high), unsigned(high >> 32)};
#pragma unroll
  for (int round = 0; round < 10; ++round) {
    const UInt64 a = UInt64{0xD2511F53} * block[0];
    const UInt64 b = UInt64{0xCD9E8D57} * block[2];
    block[0] = unsigned(b >> 32) ^ block[1] ^ key[0];
    block[1] = unsigned(b);
    block[2] = unsigned(a >> 32) ^ block[3] ^ key[1];
    block[3] = unsigned(a);
    key[0] += 0x9E3779B9;
    key[1] += 0xBB67AE85;
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (first + i < d.count)
      d.y[first + i] = __uint_as_float(0x3F800000 | (block[i] & 0x7FFFFF)) - 1;
  }
}
