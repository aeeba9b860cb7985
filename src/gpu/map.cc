#include "gpu/map.h"

#include <algorithm>

namespace tailrace::gpu {
namespace {

using Terms = std::vector<Map::Term>;

// A thread takes this many neighbours by one load, where the layouts allow.
constexpr int64_t kLanes = 4;

// The box with its axes merged wherever every term steps through them alike, the innermost first.
struct Walk {
  Walk(const Shape& box, const Terms& terms) : strides(terms.size()) {
    for (int axis = box.rank() - 1; axis >= 0; --axis) {
      if (box[axis] == 1) continue;
      bool merges = !sizes.empty();
      for (size_t t = 0; t < terms.size() && merges; ++t) {
        merges = terms[t].layout.strides[axis] == strides[t].back() * sizes.back();
      }
      if (merges) {
        sizes.back() *= box[axis];
        continue;
      }
      sizes.push_back(box[axis]);
      for (size_t t = 0; t < terms.size(); ++t) strides[t].push_back(terms[t].layout.strides[axis]);
    }
    if (sizes.empty()) {
      sizes = {1};
      std::ranges::fill(strides, Ints{0});
    }
    bool is_even = sizes[0] % kLanes == 0;
    is_large = box.elements() > INT32_MAX;
    for (size_t t = 0; t < terms.size(); ++t) {
      const Ints& steps = strides[t];
      const auto is_multiple = [](int64_t step) { return step % kLanes == 0; };
      is_even &= steps[0] == 0 || (steps[0] == 1 && is_multiple(terms[t].layout.offset) &&
                                   std::all_of(steps.begin() + 1, steps.end(), is_multiple));
      int64_t reach = 0;
      for (size_t i = 0; i < sizes.size(); ++i) reach += std::abs(steps[i]) * sizes[i];
      is_large |= reach > INT32_MAX;
    }
    if (!is_even) return;
    lanes = kLanes;
    sizes[0] /= kLanes;
    for (Ints& steps : strides) steps[0] *= kLanes;
  }

  Ints sizes;
  std::vector<Ints> strides;  // By term.
  int64_t lanes = 1;
  bool is_large = false;  // Whether indices need 64 bits, which divide far more slowly.
};

std::string source_of(const Walk& walk, const Terms& terms, std::string_view statements,
                      const Map::Constants& constants) {
  std::string loads;
  std::string reads;
  std::string writes;
  std::string stores;
  DType wide = terms[0].dtype;
  for (size_t t = 0; t < terms.size(); ++t) {
    const auto& [name, dtype, layout, use] = terms[t];
    const std::string_view type = type_name(dtype);
    const int64_t lanes = walk.strides[t][0] == 0 ? 1 : walk.lanes;
    const std::string element = fmt::format("lanes{}.at[{}]", t, lanes > 1 ? "lane" : "0");
    loads +=
        fmt::format("  auto* const place{0} = place.of<{1}, {2}>(map, {0});\n", t, type, lanes);
    if (use == Map::Use::kWritten) {
      loads += fmt::format("  Lanes<{}, {}> lanes{};\n", type, lanes, t);
      reads += fmt::format("    Wide<{}> {};\n", type, name);
    } else {
      wide = dtype;
      loads += fmt::format("  auto lanes{0} = *place{0};\n", t);
      reads += fmt::format("    Wide<{}> {} = {};\n", type, name, element);
    }
    if (use == Map::Use::kRead) continue;
    writes += fmt::format("    {} = {}({});\n", element, type, name);
    stores += fmt::format("  *place{0} = lanes{0};\n", t);
  }
  for (size_t i = 0; i < constants.size(); ++i) {
    loads += fmt::format("  const W {} = map.constants[{}];\n", constants[i].first, i);
  }
  return fmt::format(
      "__global__ void generated(const Map<{0}, {1}, {2}> map) {{\n"
      "  using W = Wide<{3}>;\n"
      "  if (thread_number() >= map.count) return;\n"
      "  const Place<{4}, {1}> place(map.sizes);\n"
      "{5}"
      "#pragma unroll\n"
      "  for (int lane = 0; lane < {6}; ++lane) {{\n{7}    {8}\n{9}  }}\n{10}}}\n",
      terms.size(), walk.sizes.size(), constants.size() + 1, type_name(wide),
      walk.is_large ? "Long, UInt64" : "int, unsigned", loads, walk.lanes, reads, statements,
      writes, stores);
}

DType bits_of(DType dtype) {
  constexpr std::array kByWidth{kUInt8, kUInt16, kUInt32, kUInt64};
  return kByWidth.at(std::countr_zero(size_of(dtype)));
}

}  // namespace

Map::Map(const Shape& box, const Terms& terms, std::string_view statements,
         const Constants& constants) {
  if (box.elements() == 0) return;
  const Walk walk(box, terms);
  const int64_t count = box.elements() / walk.lanes;
  program_ = Program::written(source_of(walk, terms, statements, constants));
  grid_ = Grid::of(count);
  terms_ = terms.size();
  for (const Term& term : terms) {
    arguments_.push_back(term.layout.offset * static_cast<int64_t>(size_of(term.dtype)));
  }
  arguments_.push_back(count);
  arguments_.insert(arguments_.end(), walk.sizes.begin(), walk.sizes.end());
  for (const Ints& steps : walk.strides) {
    arguments_.insert(arguments_.end(), steps.begin(), steps.end());
  }
  for (const auto& [name, value] : constants) arguments_.push_back(word_of(value));
  arguments_.push_back(0);  // An array cannot be empty.
}

Map Map::copy(DType dtype, const Shape& box, const Layout& from, const Layout& to) {
  return {box, {{"x", bits_of(dtype), from}, {"y", bits_of(dtype), to, Use::kWritten}}, "y = x;"};
}

Map Map::transposition(DType dtype, const Shape& shape, const Ints& permutation) {
  const Shape box = permuted(shape, permutation);
  const Ints strides = strides_of(shape);
  Layout from;
  for (const int64_t axis : permutation) from.strides.push_back(strides[axis]);
  return copy(dtype, box, from, Layout::dense(box));
}

Map Map::zeros(DType dtype, const Shape& shape) {
  return {shape, {whole("y", bits_of(dtype), shape, Use::kWritten)}, "y = 0;"};
}

void Map::operator()(std::span<const Word> addresses) const {
  thread_local Words arguments;
  arguments = arguments_;
  for (size_t t = 0; t < terms_; ++t) arguments[t] += addresses[t];
  program_(grid_, arguments);
}

Map::Term spread(std::string name, DType dtype, const Shape& shape, const Shape& box) {
  return {std::move(name), dtype, Layout::broadcast(shape, box.rank())};
}

Map::Term whole(std::string name, DType dtype, const Shape& box, Map::Use use) {
  return {std::move(name), dtype, Layout::dense(box), use};
}

Tensor Rearranged::of(const Tensor& source, bool is_fixed) {
  if (is_fixed && kept_ && source.raw() == source_.raw()) return kept_;
  if (!map_) map_ = Map::transposition(source.dtype(), shape_, permutation_);
  Tensor result = device().allocate(source.dtype(), source.shape());
  (*map_)(source, result);
  source_ = is_fixed ? source : Tensor();
  kept_ = is_fixed ? result : Tensor();
  return result;
}

}  // namespace tailrace::gpu
