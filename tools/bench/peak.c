// Independent multiply-adds on the widest vectors that this CPU has.

#if defined(__AVX512F__)
#define BYTES 64
#elif defined(__AVX__)
#define BYTES 32
#else
#define BYTES 16
#endif
#if defined(__aarch64__)
#define SUMS 24
#else
#define SUMS 12
#endif

typedef float Vector __attribute__((vector_size(BYTES)));

static volatile float kept;

/// Returns the number of floating-point operations that it did.
double multiply_add(long times) {
  const Vector factor = (Vector){0} + kept;
  Vector sums[SUMS];
  for (int i = 0; i < SUMS; ++i) sums[i] = factor + (float)i;
  for (long time = 0; time < times; ++time) {
#pragma GCC unroll 24
    for (int i = 0; i < SUMS; ++i) sums[i] = sums[i] * factor + factor;
  }
  for (int i = 0; i < SUMS; ++i) {
    for (unsigned lane = 0; lane < BYTES / sizeof(float); ++lane) kept = sums[i][lane];
  }
  return 2.0 * (double)times * SUMS * BYTES / sizeof(float);
}
