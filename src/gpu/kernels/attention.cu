// y = softmax(q k * scale + mask) v, with no scores in memory.

// Matrices with two batch axes.
struct Matrices {
  float* of(Long outer, Long inner) const { return data + (outer * by_outer) + (inner * by_inner); }

  float* data;
  Long by_outer;
  Long by_inner;
  Long by_row;
  Long by_column;
};

struct Attention {
  Matrices q;
  Matrices k;  // A row for each key.
  Matrices v;
  Matrices mask;  // Its data may be null.
  Matrices y;
  Long heads;  // The size of the inner batch axis.
  Long queries;
  Long keys;
  Long depth;
  Long width;
  double scale;
};

constexpr int kAttentionWarps = 4;
constexpr int kKeysPerWarp = kWarp / kAttentionWarps;

// kWarp rows from `first` on, with zeros beyond the matrix.
template <int kColumns, int kPitch>
void load_tile(const float* matrix, const Matrices& layout, Long first, Long rows, Long columns,
               float (&tile)[kWarp][kPitch]) {
#pragma unroll
  for (int i = 0; i < kColumns / kAttentionWarps; ++i) {
    const int at = (i * kAttentionWarps * kWarp) + threadIdx.x;
    const Long row = first + (at / kColumns);
    const int column = at % kColumns;
    tile[at / kColumns][column] = row < rows && column < columns
                                      ? matrix[(row * layout.by_row) + (column * layout.by_column)]
                                      : 0;
  }
}

// A block takes kWarp queries, one for each lane, and its warps share out the keys. So a lane keeps
// its query and its result in registers, and a whole warp reads each element of a key at once.
// kDepth and kWidth are multiples of four.
template <int kDepth, int kWidth>
__global__ void __launch_bounds__(kAttentionWarps* kWarp) attend(const Attention a) {
  alignas(16) __shared__ float keys[kWarp][kDepth];
  alignas(16) __shared__ float values[kWarp][kWidth];
  __shared__ float passing[kWarp][(kDepth > kWidth ? kDepth : kWidth) + 1];
  __shared__ float tops[kAttentionWarps][kWarp];
  __shared__ float totals[kAttentionWarps][kWarp];
  const int lane = threadIdx.x % kWarp;
  const int warp = threadIdx.x / kWarp;
  const unsigned blocks = (a.queries + kWarp - 1) / kWarp;
  const Long first = blockIdx.x % blocks * kWarp;
  const Long outer = blockIdx.x / blocks / unsigned(a.heads);
  const Long head = blockIdx.x / blocks % unsigned(a.heads);
  const bool is_masked = a.mask.data != nullptr && first + lane < a.queries;
  const float* mask = a.mask.of(outer, head) + ((first + lane) * a.mask.by_row);

  load_tile<kDepth>(a.q.of(outer, head), a.q, first, a.queries, a.depth, passing);
  __syncthreads();
  float query[kDepth];
#pragma unroll
  for (int d = 0; d < kDepth; ++d) query[d] = passing[lane][d] * float(a.scale);

  // The weights so far are relative to the highest score so far.
  const auto weight_of = [](float score, float top) {
    return score == -infinity() ? 0.0F : __expf(score - top);
  };
  float result[kWidth] = {};
  float top = -infinity();
  float total = 0;
  for (Long tile = 0; tile < a.keys; tile += kWarp) {
    __syncthreads();
    load_tile<kDepth>(a.k.of(outer, head), a.k, tile, a.keys, a.depth, keys);
    load_tile<kWidth>(a.v.of(outer, head), a.v, tile, a.keys, a.width, values);
    __syncthreads();
    float scores[kKeysPerWarp];
    const float old_top = top;
#pragma unroll
    for (int j = 0; j < kKeysPerWarp; ++j) {
      const int key = (warp * kKeysPerWarp) + j;
      float score = 0;
#pragma unroll
      for (int d = 0; d < kDepth; ++d) score += query[d] * keys[key][d];
      if (tile + key >= a.keys) {
        score = -infinity();
      } else if (is_masked) {
        score += mask[(tile + key) * a.mask.by_column];
      }
      scores[j] = score;
      top = fmaxf(top, score);
    }
    const float fading = weight_of(old_top, top);
    total *= fading;
#pragma unroll
    for (int d = 0; d < kWidth; ++d) result[d] *= fading;
#pragma unroll
    for (int j = 0; j < kKeysPerWarp; ++j) {
      const float weight = weight_of(scores[j], top);
      total += weight;
#pragma unroll
      for (int d = 0; d < kWidth; ++d) result[d] += weight * values[(warp * kKeysPerWarp) + j][d];
    }
  }

  tops[warp][lane] = top;
  totals[warp][lane] = total;
  __syncthreads();
  float highest = top;
  float whole = 0;
  for (int w = 0; w < kAttentionWarps; ++w) highest = fmaxf(highest, tops[w][lane]);
  for (int w = 0; w < kAttentionWarps; ++w) {
    whole += totals[w][lane] * weight_of(tops[w][lane], highest);
  }
  const float share = weight_of(top, highest) / whole;
  for (int w = 0; w < kAttentionWarps; ++w) {
    if (w == warp) {
#pragma unroll
      for (int d = 0; d < kWidth; ++d) {
        passing[lane][d] = (w == 0 ? 0 : passing[lane][d]) + (result[d] * share);
      }
    }
    __syncthreads();
  }
  float* y = a.y.of(outer, head);
  for (int at = threadIdx.x; at < kWarp * kWidth; at += kAttentionWarps * kWarp) {
    const Long row = first + (at / kWidth);
    const int column = at % kWidth;
    if (row < a.queries && column < a.width)
      y[(row * a.y.by_row) + column] = passing[at / kWidth][column];
  }
}
