// Gathering and scattering rows. The host has checked the indices.

// y[batch, outer, j, :] = x[batch, outer, indices[batch, j], :]
template <class T, class Index>
struct Gathering {
  const T* x;
  const Index* indices;
  T* y;
  Long count;
  Long outer;
  Long limit;
  Long picks;
  Long width;
};

template <class T, class Index>
__global__ void gather(const Gathering<T, Index> g) {
  const Long at = thread_number();
  if (at >= g.count) return;
  const Long row = at / g.width;
  const Long table = row / g.picks;
  const Long index = g.indices[(table / g.outer * g.picks) + (row % g.picks)];
  g.y[at] = g.x[(((table * g.limit) + index) * g.width) + (at % g.width)];
}

struct Move {
  Long to;
  Long from;
};

template <class T>
struct Scattering {
  const T* x;
  const Move* moves;  // In order. A negative `to` is left out.
  T* y;
  Long count;
  Long width;
};

// The first thread of those with one destination makes all their moves, so no two race. A sign of 0
// assigns.
template <class T, int kSign>
__global__ void scatter(const Scattering<T> s) {
  const Long first = thread_number() / s.width;
  const Long column = thread_number() % s.width;
  if (first >= s.count) return;
  const Long to = s.moves[first].to;
  if (to < 0 || (first > 0 && s.moves[first - 1].to == to)) return;
  Wide<T> total = s.y[(to * s.width) + column];
  for (Long i = first; i < s.count && s.moves[i].to == to; ++i) {
    const Wide<T> value = s.x[(s.moves[i].from * s.width) + column];
    total = kSign == 0 ? value : total + (kSign * value);
  }
  s.y[(to * s.width) + column] = T(total);
}
