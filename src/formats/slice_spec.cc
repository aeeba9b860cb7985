#include "formats/slice_spec.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace tailrace {
namespace {

// Without the empty parts.
std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t begin = 0; begin < text.size();) {
    const size_t end = std::min(text.find(separator, begin), text.size());
    if (end > begin) parts.push_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return parts;
}

int64_t parse_count(std::string_view text) {
  int64_t count = -1;
  const char* end = text.data() + text.size();
  require(std::from_chars(text.data(), end, count).ptr == end && count >= 0, "'{}' is not a count",
          text);
  return count;
}

// Keys sort as their numbers do. A number takes n bytes, big-endian in two's complement, of which
// the first n bits are flipped.
void append_ordered(std::string& key, int64_t value) {
  const int64_t magnitude = value < 0 ? ~value : value;
  int size = 1;
  while (size < 10 && magnitude >> ((7 * size) - 1) != 0) ++size;
  for (int i = 0; i < size; ++i) {
    const int flipped_bits = std::clamp(size - (8 * i), 0, 8);
    const int shift = std::min(8 * (size - 1 - i), 63);
    key += static_cast<char>((value >> shift) ^ (0xFF00 >> flipped_bits));
  }
}

}  // namespace

SliceSpec::SliceSpec(Shape whole_shape, Ints box_starts, Ints box_lengths)
    : whole(std::move(whole_shape)),
      starts(std::move(box_starts)),
      lengths(std::move(box_lengths)) {
  bool fits = whole.elements() != kUnknown && std::ssize(starts) == whole.rank() &&
              lengths.size() == starts.size();
  for (int i = 0; fits && i < whole.rank(); ++i) {
    fits = lengths[i] == kAll
               ? starts[i] == 0
               : starts[i] >= 0 && lengths[i] >= 0 && starts[i] <= whole[i] - lengths[i];
  }
  if (!fits) {
    invalid("a slice with starts [{}] and lengths [{}] does not fit in the shape {}",
            joined(starts, ","), joined(lengths, ","), whole);
  }
}

SliceSpec SliceSpec::all_of(const Shape& shape) {
  return {shape, Ints(shape.dims().size(), 0), Ints(shape.dims().size(), kAll)};
}

Shape SliceSpec::shape() const {
  Shape box = whole;
  for (int i = 0; i < box.rank(); ++i) {
    if (lengths[i] != kAll) box.set(i, lengths[i]);
  }
  return box;
}

std::optional<SliceSpec> parse_slice_spec(std::string_view text) {
  if (text.empty()) return std::nullopt;
  try {
    const std::vector<std::string_view> words = split(text, ' ');
    require(words.size() >= 2, "expected dimensions and then a slice, as in '4 6 0,2:-'");
    Shape whole;
    for (size_t i = 0; i + 1 < words.size(); ++i) whole.push_back(parse_count(words[i]));
    Ints starts;
    Ints lengths;
    for (const std::string_view extent : split(words.back(), ':')) {
      const std::vector<std::string_view> numbers = split(extent, ',');
      const bool is_all = extent == "-";
      require(is_all || numbers.size() == 2, "'{}' is neither 'start,length' nor '-'", extent);
      starts.push_back(is_all ? 0 : parse_count(numbers[0]));
      lengths.push_back(is_all ? SliceSpec::kAll : parse_count(numbers[1]));
    }
    return SliceSpec(whole, starts, lengths);
  } catch (...) {
    rethrow_within(fmt::format("shape and slice '{}'", text));
  }
}

std::string slice_key(std::string_view name, const SliceSpec& slice) {
  std::string key(1, '\0');
  for (const char c : name) {
    key += c;
    if (c == '\0' || c == '\xFF') key += static_cast<char>(~c);
  }
  key += {'\0', '\1'};
  // The rank, after the number of bytes that it takes.
  if (slice.whole.rank() > 0) key += '\1';
  key += static_cast<char>(slice.whole.rank());
  for (int i = 0; i < slice.whole.rank(); ++i) {
    append_ordered(key, slice.starts[i]);
    append_ordered(key, slice.lengths[i]);
  }
  return key;
}

}  // namespace tailrace
