#include "simd/product.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/handover.h"
#include "base/parallel.h"

namespace tailrace::simd {
namespace {

/// The block of B that every strip of A meets in turn. It and the next block, which is being
/// prefetched, take half of a 512 KB second-level cache.
constexpr int64_t kBlockFloats = 32768;
/// A transposed A uses a cache line for every k.
constexpr int64_t kTransposedDepth = 128;
/// An unpacked B is read where it lies if it spans no more than this, and so stays in the cache...
constexpr int64_t kSmallSpan = 8192;
/// ...or if there are too few rows to pay for a copy. It is then read in blocks so shallow that the
/// hardware can follow each of their rows as a stream.
constexpr int64_t kFewRows = 2 * kTileRows;
constexpr int64_t kStreamedDepth = 16;
/// Rows no longer than this make one stream together.
constexpr int64_t kNarrowB = 64;

/// Short strips run several to a call, while their A and C fit in the first-level cache.
constexpr int64_t kRepeatedFloats = 4096;

/// Multiply-adds in a cycle, on a typical core.
constexpr double kProductsPerCycle = 16;
/// Storing an element of C costs about as much as this many multiply-adds,
constexpr int64_t kMoveCost = 8;
/// and taking one that another core has written, this many.
constexpr int64_t kForeignCost = 48;
/// With fewer rows, a part waits for B to come from memory.
constexpr int64_t kRowsToHideB = 24;
/// Extra parts let a fast thread help a slow one, but each reads an operand again.
constexpr int64_t kPartsPerThread = 4;
constexpr double kCyclesPerExtraPart = 150'000;

/// Less than for other kernels, since each thread then keeps its share of B in its own cache.
constexpr double kCyclesForTwoThreads = kCyclesWorthSplitting / 2.0;
/// Where a handover is slow, a product must be longer by this many cycles for each nanosecond: its
/// operands and results change hands too, a line at a time.
constexpr double kCyclesPerHandoverNanosecond = 600;
constexpr int64_t kQuickHandover = 70;
constexpr int64_t kSlowestHandover = 400;

double cycles_of(const GemmShape& shape) {
  // Fewer rows than a tile's are bound by loading B, and take about as long as half a tile.
  return static_cast<double>(shape.batch * std::max<int64_t>(shape.m, kTileRows / 2) * shape.n) *
         static_cast<double>(shape.k + kMoveCost) / kProductsPerCycle;
}

/// The size of the fewest equal blocks of at most `limit`.
int64_t even_block(int64_t count, int64_t limit) {
  return count <= limit ? count : ceil_div(count, ceil_div(count, limit));
}

/// A strip of a transposed A is copied if it meets at least this many columns. Where it lies, its
/// cache lines are mostly unused and often compete for the same few sets.
constexpr int64_t kColumnsWorthCopying = 64;

void matrix_rows(const Matrix& a, Range rows, Range k, Segment& segment) {
  const int64_t row_step = a.transposed ? 1 : a.stride;
  const float* first = a.data + (rows.begin * row_step) + (k.begin * (a.transposed ? a.stride : 1));
  for (int64_t r = 0; r < rows.size(); ++r) segment.rows[r] = first + (r * row_step);
  segment.length = k.size();
}

/// Moves a whole strip of a transposed A to `copy`, as [k, kTileRows].
void compact(Segment& segment, int64_t stride, float* copy) {
  const float* from = segment.rows[0];
  for (int64_t i = 0; i < segment.length; ++i) {
    std::memcpy(copy + (i * kTileRows), from + (i * stride), kTileRows * sizeof(float));
  }
  for (int r = 0; r < kTileRows; ++r) segment.rows[r] = copy + r;
}

/// Runs every strip of `rows` over one block of B, which `strip` already describes.
void multiply_block(const Product& p, Range rows, Range columns, Range k, Strip& strip,
                    const float* next_block) {
  const StripKernel kernel = strip_kernel();
  const bool first = k.begin == 0;
  const bool last = k.end == p.k;
  Segment segments[kMaxSegments];
  float copy[kTransposedDepth * kTileRows];
  strip.columns = columns.size();
  strip.resume = !first;
  int64_t index = 0;
  const int64_t most_repeats = 1 + (kRepeatedFloats / (kTileRows * (k.size() + strip.columns)));
  const bool may_repeat = (strip.columns & (vector_width() - 1)) == 0 && !p.a.transposed;
  for (int64_t row = rows.begin; row < rows.end; row += strip.rows * strip.repeats, ++index) {
    strip.rows = strip_rows(rows.end - row);
    strip.upcoming = prefetch_share(next_block, k.size(), strip.b_step, index);
    // The last strips may be lower.
    const int64_t whole = (rows.end - row - (kTileRows / 2)) / kTileRows;
    strip.repeats =
        may_repeat && strip.upcoming == nullptr ? std::clamp<int64_t>(whole, 1, most_repeats) : 1;
    const Range these{row, row + strip.rows};
    int count = 0;
    if (p.k > 0 && p.gather != nullptr) {
      count = (*p.gather)(these, k, segments, strip);
    } else if (p.k > 0) {
      matrix_rows(p.a, these, k, segments[count++]);
      strip.a_step = p.a.transposed ? p.a.stride : 1;
      strip.a_advance = kTileRows * p.a.stride;
      if (p.a.transposed && strip.rows == kTileRows && strip.columns >= kColumnsWorthCopying) {
        compact(segments[0], p.a.stride, copy);
        strip.a_step = kTileRows;
      }
    }
    strip.segments = {segments, static_cast<size_t>(count)};
    strip.c = p.c + (row * p.c_stride) + columns.begin;
    strip.epilogue = moved_to(p.epilogue, row, columns.begin);
    // The residual goes in with the first block, which overwrites it if it is C itself.
    if (!first) strip.epilogue.residual = nullptr;
    if (!last) strip.epilogue.activation.kind = Activation::Kind::kNone;
    kernel(strip);
    if (strip.epilogue.activation.needs_own_pass()) {
      activate(p.epilogue.activation, strip.c, strip.rows * strip.repeats, strip.columns,
               p.c_stride);
    }
  }
}

/// Into how many bands of rows to cut C, so that the largest of `parts` parts costs least. Bands
/// are best where they are tall enough: from layer to layer each thread then keeps its own rows.
int64_t best_row_parts(const GemmShape& shape, int64_t width, int64_t parts) {
  int64_t best = 1;
  int64_t least = std::numeric_limits<int64_t>::max();
  for (int64_t down = parts; down > 0; --down) {
    if (parts % down != 0) continue;
    const int64_t tallest = std::min(shape.m, round_up(ceil_div(shape.m, down), kTileRows / 2));
    const int64_t columns = ceil_div(ceil_div(shape.n, width), parts / down) * width;
    int64_t cost = (std::max(tallest, kRowsToHideB) + (kMoveCost / 2)) * columns;
    if (down < parts) cost += kForeignCost * tallest * (1 + (columns / (shape.k + 1)));
    if (cost < least) {
      least = cost;
      best = down;
    }
  }
  return best;
}

}  // namespace

Range share_of(int64_t count, int64_t unit, int64_t i, int64_t shares) {
  const int64_t units = ceil_div(count, unit);
  return {std::min(count, units * i / shares * unit),
          std::min(count, units * (i + 1) / shares * unit)};
}

void multiply_part(const Product& p, Range rows, Range columns) {
  const int64_t width = panel_width();
  // The depth decides where the residual joins the sum, so it follows from the whole shape alone.
  const bool small = p.k * p.b.stride <= kSmallSpan;
  const bool in_place = !p.packed && !p.b.transposed && (small || p.m <= kFewRows);
  int64_t max_depth = p.a.transposed ? kTransposedDepth : p.max_depth;
  if (in_place && !small && p.b.stride > kNarrowB) max_depth = kStreamedDepth;
  const int64_t depth = even_block(p.k, max_depth);
  int64_t block_columns = columns.size();
  if (depth * block_columns > kBlockFloats) {
    const int64_t panels = std::max<int64_t>(1, kBlockFloats / (depth * width));
    block_columns = even_block(ceil_div(columns.size(), width), panels) * width;
  }

  Strip strip{.c_stride = p.c_stride};
  for (Range block{0, columns.begin}; block.end < columns.end;) {
    block = {block.end, std::min(block.end + block_columns, columns.end)};
    // The tile reads whole vectors, so a last, partial panel is a block of its own, and is copied.
    const bool direct = in_place && block.size() >= width;
    if (direct) block.end -= block.size() & (width - 1);
    Range k;
    do {
      k = {k.end, std::min(k.end + depth, p.k)};
      const float* next_block = nullptr;
      if (p.k == 0) {
        strip.panel_stride = 0;
      } else if (p.packed) {
        strip.b = p.b.data + (block.begin * p.k) + (k.begin * width);
        strip.b_step = width;
        strip.panel_stride = p.k * width;
        if (k.end < p.k) {
          next_block = strip.b + (depth * width);
        } else if (block.end < p.n) {
          next_block = p.b.data + (block.end * p.k);
        }
      } else if (direct) {
        strip.b = p.b.data + (k.begin * p.b.stride) + block.begin;
        strip.b_step = p.b.stride;
        strip.panel_stride = width;
      } else {
        float* copy = thread_scratch(k.size() * round_up(block.size(), width));
        pack_block(p.b, k, block, copy);
        strip.b = copy;
        strip.b_step = width;
        strip.panel_stride = k.size() * width;
      }
      multiply_block(p, rows, block, k, strip, next_block);
    } while (k.end < p.k);
  }
}

bool is_small(const GemmShape& shape) { return cycles_of(shape) < kCyclesForTwoThreads; }

bool is_worth_splitting(const GemmShape& shape) {
  const double cycles = cycles_of(shape);
  if (cycles < kCyclesForTwoThreads) return false;
  const auto needed = [](int64_t handover) {
    return kCyclesForTwoThreads +
           (kCyclesPerHandoverNanosecond * static_cast<double>(handover - kQuickHandover));
  };
  return cycles >= needed(kSlowestHandover) || cycles >= needed(handover_nanoseconds());
}

void for_each_part(const GemmShape& shape, FunctionRef<void(int64_t, Range, Range)> body) {
  if (shape.batch == 0 || shape.m == 0 || shape.n == 0) return;
  const double cycles = cycles_of(shape);
  const int64_t threads = is_worth_splitting(shape) ? available_threads() : 1;
  if (threads == 1) {
    for (int64_t i = 0; i < shape.batch; ++i) body(i, {0, shape.m}, {0, shape.n});
    return;
  }

  const double per_thread = cycles / static_cast<double>(threads);
  const auto rounds = static_cast<int64_t>(
      std::clamp(per_thread / kCyclesPerExtraPart, 1.0, static_cast<double>(kPartsPerThread)));
  const auto tasks = static_cast<int64_t>(
      std::min(static_cast<double>(threads * rounds), 2 * cycles / kCyclesForTwoThreads));
  if (shape.batch >= tasks * kPartsPerThread || shape.batch % tasks == 0) {
    parallel_tasks(tasks, [&](int64_t task) {
      const Range products = share_of(shape.batch, 1, task, tasks);
      for (int64_t i = products.begin; i < products.end; ++i) body(i, {0, shape.m}, {0, shape.n});
    });
    return;
  }

  const int64_t width = panel_width();
  // The threads' blocks are chosen first, and each is then cut along its longer side.
  const int64_t blocks = ceil_div(std::min(tasks, threads), shape.batch);
  const int64_t pieces = ceil_div(tasks, blocks * shape.batch);
  const int64_t down = best_row_parts(shape, width, blocks);
  const int64_t across = blocks / down;
  parallel_tasks(shape.batch * blocks * pieces, [&](int64_t task) {
    const int64_t block = task / pieces % blocks;
    Range rows = share_of(shape.m, kTileRows, block / across, down);
    Range columns = share_of(shape.n, width, block % across, across);
    const bool cuts_rows = rows.size() >= std::min(columns.size(), pieces * 2 * kRowsToHideB);
    Range& cut = cuts_rows ? rows : columns;
    const Range piece = share_of(cut.size(), cuts_rows ? kTileRows : width, task % pieces, pieces);
    cut = {cut.begin + piece.begin, cut.begin + piece.end};
    if (rows.size() > 0 && columns.size() > 0) body(task / pieces / blocks, rows, columns);
  });
}

}  // namespace tailrace::simd
