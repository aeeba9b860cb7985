// Several elementwise ops as one, which takes a small block through all of them at a time. The
// results are those of the separate ops, bit for bit.
//
// Values are numbered: the inputs, and then the result of each op. `operands` has two numbers for
// each op, and `parts` three for each input: an axis, an index and a count, as for Split.

#include "ops/math/chain.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/parallel.h"
#include "graph/op.h"
#include "ops/nn/activation.h"
#include "simd/scratch.h"
#include "tensor/strided_copy.h"

namespace tailrace {
namespace {

constexpr size_t kMostValues = (3 * kLongestChain) + 1;
/// A few blocks of this many floats stay in the first-level cache.
constexpr int64_t kBlock = 1024;
/// Rows of this length are worth a call each, and shorter ones are put together.
constexpr int64_t kLongRow = 256;

std::optional<simd::UnaryOp> unary_named(std::string_view type) {
  using enum simd::UnaryOp;
  static constexpr std::pair<std::string_view, simd::UnaryOp> kOthers[] = {
      {"Abs", kAbs},
      {"Neg", kNeg},
      {"Square", kSquare},
      {"Sqrt", kSqrt},
      {"Rsqrt", kRsqrt},
      {"Floor", kFloor},
      {"Exp", kExp},
      {"Log", kLog},
      {"Log1p", kLog1p},
      {"Erf", kErf},
      {"Reciprocal", kReciprocal}};
  for (const auto& [name, function] : kOthers) {
    if (name == type) return function;
  }
  return activation_function(type);
}

std::optional<simd::BinaryOp> binary_named(std::string_view type) {
  using enum simd::BinaryOp;
  static constexpr std::pair<std::string_view, simd::BinaryOp> kAll[] = {
      {"AddV2", kAdd},       {"Add", kAdd},
      {"BiasAdd", kAdd},     {"Sub", kSub},
      {"Mul", kMul},         {"RealDiv", kDiv},
      {"Maximum", kMax},     {"Minimum", kMin},
      {"LeakyRelu", kPrelu}, {"SquaredDifference", kSquaredDifference}};
  for (const auto& [name, function] : kAll) {
    if (name == type) return function;
  }
  return {};
}

struct Link {
  std::optional<simd::UnaryOp> unary;
  std::optional<simd::BinaryOp> binary;
  std::array<int, 2> operands;
};

/// A value as it is known for one set of input shapes.
struct Term {
  Shape shape;
  const Link* link = nullptr;
  /// Whether it is in memory: an input, the result, or what a larger value is broadcast from.
  bool is_stored = false;
  Layout layout = {};
};

// Computes one stored value from others.
class Pass {
 public:
  Pass(const std::vector<Term>& terms, int result) : result_(result) {
    std::array<int, kMostValues> last_reader{};
    last_reader[result] = result;
    for (int i = result; i >= 0; --i) {
      if (last_reader[i] == 0 && i != result) continue;
      if (terms[i].is_stored && i != result) {
        sources_.push_back({.value = i, .offset = terms[i].layout.offset});
        continue;
      }
      for (const int j : terms[i].link->operands) last_reader[j] = std::max(last_reader[j], i);
    }
    walk(terms);
    for (int i = 0; i <= result; ++i) {
      if (i == result || (last_reader[i] > 0 && !terms[i].is_stored)) {
        add_line(*terms[i].link, i, last_reader);
      }
    }
  }

  int result() const { return result_; }

  /// `stored` has the address of each stored value.
  void run(const float* const* stored, float* result) const {
    const int64_t blocks = ceil_div(rows_, block_rows_) * pieces_;
    const auto some = [&](int64_t begin, int64_t end) { run_blocks(stored, result, begin, end); };
    if (blocks == 1) {
      some(0, 1);
    } else {
      parallel_for(blocks, block_rows_ * piece_ * quarter_cycles_ / 4, some);
    }
  }

 private:
  struct Source {
    int value;
    int64_t offset;
    Ints strides = {};  // As `counts_`.
    bool is_scalar = false;
    bool is_dense = true;
    bool has_equal_rows = true;
    int64_t buffer = -1;
  };
  struct Line {
    simd::UnaryKernel unary;
    simd::BinaryKernel binary;
    std::array<int, 2> operands;
    int value;
    int64_t buffer;
  };

  // Merges the axes that every source steps through alike, and chooses the blocks.
  void walk(const std::vector<Term>& terms) {
    const Shape& shape = terms[result_].shape;
    for (int axis = -1; axis >= -shape.rank(); --axis) {
      if (shape[axis] == 1) continue;
      const auto stride_of = [&](const Source& source) -> int64_t {
        const Term& term = terms[source.value];
        if (-axis > term.shape.rank() || term.shape[axis] == 1) return 0;
        return term.layout.strides.end()[axis];
      };
      if (!counts_.empty() && std::ranges::all_of(sources_, [&](const Source& source) {
            return stride_of(source) == source.strides.back() * counts_.back();
          })) {
        counts_.back() *= shape[axis];
        continue;
      }
      const int64_t inner = Shape(counts_).elements();
      for (Source& source : sources_) {
        source.strides.push_back(stride_of(source));
        source.is_dense &= stride_of(source) == inner;
        source.has_equal_rows &= counts_.empty() || stride_of(source) == 0;
      }
      counts_.push_back(shape[axis]);
    }
    columns_ = counts_.empty() ? 1 : counts_[0];
    rows_ = shape.elements() / columns_;
    block_rows_ = columns_ < kLongRow ? std::min(rows_, kBlock / columns_) : 1;
    pieces_ = ceil_div(columns_, kBlock);
    piece_ = std::min(columns_, kBlock);
    for (Source& source : sources_) {
      if (source.is_dense) continue;
      source.is_scalar = source.has_equal_rows && source.strides[0] == 0;
      if (!source.is_scalar && (block_rows_ > 1 || source.strides[0] != 1))
        source.buffer = new_buffer();
    }
  }

  int64_t new_buffer() {
    return std::exchange(floats_,
                         floats_ + round_up(block_rows_ * piece_, simd::kFloatsPerCacheLine));
  }

  void add_line(const Link& link, int value, const std::array<int, kMostValues>& last_reader) {
    Line line{nullptr, nullptr, link.operands, value, -1};
    auto form = simd::Operands::kVectorVector;
    for (const Source& source : sources_) {
      if (source.is_scalar && source.value == link.operands[0])
        form = simd::Operands::kScalarVector;
      if (source.is_scalar && source.value == link.operands[1])
        form = simd::Operands::kVectorScalar;
    }
    if (link.unary) line.unary = simd::unary_kernel(*link.unary);
    if (link.binary) line.binary = simd::binary_kernel(*link.binary, form);
    for (const Line& earlier : lines_) {
      if (last_reader[earlier.value] == value) line.buffer = earlier.buffer;
    }
    if (line.buffer < 0 && value != result_) line.buffer = new_buffer();
    quarter_cycles_ += link.unary && simd::cycles_each(*link.unary) > 1 ? 6 : 1;
    lines_.push_back(line);
  }

  int64_t offset_of(const Source& source, int64_t row) const {
    int64_t offset = source.offset;
    for (size_t i = 1; i < counts_.size() && row > 0; ++i) {
      const bool is_last = i + 1 == counts_.size();
      offset += (is_last ? row : row % counts_[i]) * source.strides[i];
      if (!is_last) row /= counts_[i];
    }
    return offset;
  }

  void spread(const Source& source, const float* from, int64_t row, int64_t rows, int64_t length,
              float* to) const {
    const int64_t step = source.strides[0];
    for (int64_t r = row; r < row + rows; ++r, to += length) {
      const float* first = from + offset_of(source, r);
      if (step == 1) {
        std::copy_n(first, length, to);
      } else if (step == 0) {
        std::fill_n(to, length, *first);
      } else {
        for (int64_t i = 0; i < length; ++i) to[i] = first[i * step];
      }
    }
  }

  void run_blocks(const float* const* stored, float* result, int64_t begin, int64_t end) const {
    float* buffers = simd::thread_scratch(floats_);
    const float* values[kMostValues];
    for (int64_t block = begin; block < end; ++block) {
      const int64_t row = (pieces_ == 1 ? block : block / pieces_) * block_rows_;
      const int64_t column = pieces_ == 1 ? 0 : block % pieces_ * piece_;
      const int64_t rows = std::min(block_rows_, rows_ - row);
      const int64_t length = std::min(piece_, columns_ - column);
      const int64_t first = (row * columns_) + column;
      for (const Source& source : sources_) {
        const float* from = stored[source.value];
        if (source.is_dense) {
          values[source.value] = from + source.offset + first;
          continue;
        }
        from += column * source.strides[0];
        values[source.value] =
            source.buffer < 0 ? from + offset_of(source, row) : buffers + source.buffer;
        if (source.buffer >= 0 && (block == begin || !source.has_equal_rows || pieces_ > 1)) {
          spread(source, from, row, rows, length, buffers + source.buffer);
        }
      }
      for (const Line& line : lines_) {
        float* y = line.value == result_ ? result + first : buffers + line.buffer;
        if (line.unary != nullptr) {
          line.unary(values[line.operands[0]], y, rows * length);
        } else {
          line.binary(values[line.operands[0]], values[line.operands[1]], y, rows * length);
        }
        values[line.value] = y;
      }
    }
  }

  int result_;
  std::vector<Source> sources_;
  std::vector<Line> lines_;
  Ints counts_;  // Of the merged axes, the innermost first.
  int64_t rows_ = 1;
  int64_t columns_ = 1;
  // A block is some short rows, or a piece of a long one.
  int64_t block_rows_ = 1;
  int64_t pieces_ = 1;
  int64_t piece_ = 1;
  int64_t floats_ = 0;
  int64_t quarter_cycles_ = 0;
};

struct Elementwise : Op {
  static constexpr auto signature =
      "_Elementwise(inputs: N * float32) -> (y: float32); N: int >= 1; ops: list(string); "
      "names: list(string); operands: list(int); parts: list(int)";
  const std::vector<std::string>& types = attr<std::vector<std::string>>("ops");
  const std::vector<std::string>& names = attr<std::vector<std::string>>("names");
  Ints parts = attr<Ints>("parts");
  std::vector<Link> links = read_links();

  std::vector<Link> read_links() const {
    const auto& operands = attr<Ints>("operands");
    const int64_t inputs = attr<int64_t>("N");
    bool is_sound = !types.empty() && names.size() == types.size() &&
                    operands.size() == 2 * types.size() && std::ssize(parts) == 3 * inputs &&
                    inputs + types.size() <= kMostValues;
    std::vector<Link> all;
    for (size_t i = 0; i < types.size() && is_sound; ++i) {
      const auto [low, high] = std::minmax(operands[2 * i], operands[(2 * i) + 1]);
      is_sound = low >= 0 && high < inputs + std::ssize(all) &&
                 operands_in_chain(types[i]) > (low == high ? 0 : 1);
      all.push_back({unary_named(types[i]),
                     binary_named(types[i]),
                     {static_cast<int>(operands[2 * i]), static_cast<int>(operands[(2 * i) + 1])}});
    }
    require(is_sound, "the planner makes no such chain");
    return all;
  }

  std::vector<Term> terms_of(Facts inputs) const {
    std::vector<Term> terms;
    for (const Fact& input : inputs) {
      const int64_t* part = &parts[3 * terms.size()];
      Term& term = terms.emplace_back(Term{input.shape, nullptr, true});
      if (input.shape.is_known()) term.layout = Layout::dense(input.shape);
      if (part[2] == 1 || !input.shape.has_rank()) continue;
      const int axis = normalize_axis(part[0], input.rank());
      if (input.shape[axis] == kUnknown) continue;
      require(part[1] >= 0 && part[1] < part[2] && input.shape[axis] % part[2] == 0,
              "axis {} of shape {} does not divide into {} equal parts", axis, input.shape,
              part[2]);
      term.shape.set(axis, input.shape[axis] / part[2]);
      if (input.shape.is_known())
        term.layout.offset = part[1] * term.shape[axis] * term.layout.strides[axis];
    }
    for (size_t i = 0; i < links.size(); ++i) {
      const auto [a, b] = links[i].operands;
      try {
        terms.push_back({broadcast(terms[a].shape, terms[b].shape), &links[i]});
      } catch (const Error&) {
        rethrow_within(fmt::format("node '{}' ({})", names[i], types[i]));
      }
    }
    return terms;
  }

  Shape shape(Facts inputs) const { return terms_of(inputs).back().shape; }

  Kernel kernel(const Site& site, Facts inputs) const {
    if (site.shape().elements() == 0) return [](Call& c) { c.output(); };
    std::vector<Term> terms = terms_of(inputs);
    terms.back().is_stored = true;
    for (const Term& term : std::span(terms).subspan(inputs.size())) {
      for (const int i : term.link->operands) {
        terms[i].is_stored |= terms[i].shape.elements() < term.shape.elements();
      }
    }
    std::vector<std::pair<Pass, int64_t>> smaller;  // Each with its place in the scratch memory.
    int64_t floats = 0;
    for (int i = inputs.size(); i + 1 < std::ssize(terms); ++i) {
      if (!terms[i].is_stored || terms[i].shape.elements() == 0) continue;
      terms[i].layout = Layout::dense(terms[i].shape);
      smaller.emplace_back(Pass(terms, i), floats);
      floats += terms[i].shape.elements();
    }
    int overwritten = 0;
    while (overwritten + 1 < inputs.size() && inputs[overwritten].shape != site.shape())
      ++overwritten;
    return [=, this, last = Pass(terms, static_cast<int>(terms.size()) - 1)](Call& c) {
      const float* stored[kMostValues];
      for (int i = 0; i < c.inputs().size(); ++i) stored[i] = c.in<float>(i);
      std::optional<Call::Scratch> scratch;
      if (floats > 0) scratch.emplace(c.context().buffers, kFloat32, floats);
      for (const auto& [pass, place] : smaller) {
        float* result =
            scratch->tensor.data<float>() + place;  // NOLINT(bugprone-unchecked-optional-access)
        pass.run(stored, result);
        stored[pass.result()] = result;
      }
      last.run(stored,
               (parts[(3 * overwritten) + 2] == 1 ? c.output_over({overwritten}) : c.output())
                   .data<float>());
    };
  }
};

}  // namespace

int operands_in_chain(std::string_view type) {
  if (binary_named(type)) return 2;
  return unary_named(type) ? 1 : 0;
}

OpTable chain_ops() { return table<Elementwise>; }

}  // namespace tailrace
