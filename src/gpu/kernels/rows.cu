// Kernels that normalise the last axis. Unless one says otherwise, a block of whole warps takes a
// row.

// Every thread of the block calls it, and gets the result.
template <class Fold, class W>
W fold_block(W value) {
  __shared__ W of_warps[kWarp];
  for (int half = kWarp / 2; half > 0; half /= 2) {
    value = Fold::apply(value, __shfl_xor_sync(kWholeWarp, value, half));
  }
  if (blockDim.x == kWarp) return value;
  if (threadIdx.x % kWarp == 0) of_warps[threadIdx.x / kWarp] = value;
  __syncthreads();
  value = of_warps[0];
  for (unsigned warp = 1; warp < blockDim.x / kWarp; ++warp) {
    value = Fold::apply(value, of_warps[warp]);
  }
  __syncthreads();
  return value;
}

template <class Visit>
void for_each_column(Long columns, Visit visit) {
  for (Long i = threadIdx.x; i < columns; i += blockDim.x) visit(i);
}

template <class T>
struct Exponentials {
  using W = Wide<T>;

  Exponentials(const T* row, Long columns) : x(row), largest(x[0]), total(0) {
    for_each_column(columns, [&](Long i) { largest = greater_of(largest, W(x[i])); });
    largest = fold_block<Max>(largest);
    for_each_column(columns, [&](Long i) { total += exp(W(x[i]) - largest); });
    total = fold_block<Sum>(total);
  }
  W probability(Long i) const { return exp(W(x[i]) - largest) / total; }
  W logarithm(Long i) const { return W(x[i]) - largest - log(total); }

  const T* x;
  W largest;
  W total;
};

template <class T>
struct Softmax {
  const T* x;
  T* y;
  Long columns;
};

template <class T, bool kGivesLogarithm>
__global__ void softmax(const Softmax<T> s) {
  const Exponentials<T> row(s.x + (blockIdx.x * s.columns), s.columns);
  T* y = s.y + (blockIdx.x * s.columns);
  for_each_column(s.columns, [&](Long i) {
    y[i] = T(kGivesLogarithm ? row.logarithm(i) : row.probability(i));
  });
}

template <class T, class Label>
struct CrossEntropy {
  const T* x;
  const Label* labels;
  T* loss;
  T* gradient;
  Long columns;
};

template <class T>
__global__ void cross_entropy(const CrossEntropy<T, T> c) {
  const Long first = blockIdx.x * c.columns;
  const Exponentials<T> row(c.x + first, c.columns);
  Wide<T> loss = 0;
  for_each_column(c.columns, [&](Long i) {
    const Wide<T> label = c.labels[first + i];
    loss -= label * row.logarithm(i);
    c.gradient[first + i] = T(row.probability(i) - label);
  });
  loss = fold_block<Sum>(loss);
  if (threadIdx.x == 0) c.loss[blockIdx.x] = T(loss);
}

template <class T, class Label>
__global__ void sparse_cross_entropy(const CrossEntropy<T, Label> c) {
  const Long first = blockIdx.x * c.columns;
  const Exponentials<T> row(c.x + first, c.columns);
  const Long label = c.labels[blockIdx.x];
  for_each_column(c.columns, [&](Long i) {
    c.gradient[first + i] = T(row.probability(i) - (i == label ? 1 : 0));
    if (i == label) c.loss[blockIdx.x] = T(0 - row.logarithm(i));
  });
}

template <class T>
struct LayerNorm {
  const T* x;
  const T* scale;
  const T* shift;
  T* y;
  Long columns;
  double epsilon;
};

template <class T>
__global__ void layer_norm(const LayerNorm<T> n) {
  const T* x = n.x + (blockIdx.x * n.columns);
  T* y = n.y + (blockIdx.x * n.columns);
  T mean = 0;
  for_each_column(n.columns, [&](Long i) { mean += x[i]; });
  mean = fold_block<Sum>(mean) / T(n.columns);
  T squares = 0;
  for_each_column(n.columns, [&](Long i) { squares += (x[i] - mean) * (x[i] - mean); });
  const T inverse = rsqrt((fold_block<Sum>(squares) / T(n.columns)) + T(n.epsilon));
  for_each_column(n.columns,
                  [&](Long i) { y[i] = ((x[i] - mean) * inverse * n.scale[i]) + n.shift[i]; });
}

template <class T>
struct LocalResponse {
  const T* x;
  T* y;
  Long count;
  Long columns;
  Long radius;
  double bias;
  double alpha;
  double beta;
};

// A thread takes an element.
template <class T>
__global__ void local_response(const LocalResponse<T> n) {
  const Long at = thread_number();
  if (at >= n.count) return;
  const Long column = at % n.columns;
  const Long last = at + lesser_of(n.radius, n.columns - 1 - column);
  float squares = 0;
  for (Long i = at - lesser_of(n.radius, column); i <= last; ++i) {
    squares += float(n.x[i]) * float(n.x[i]);
  }
  n.y[at] = T(float(n.x[at]) * powf(float(n.bias) + (float(n.alpha) * squares), -float(n.beta)));
}
