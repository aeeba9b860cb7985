#include "base/suggest.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

#include "base/error.h"

namespace tailrace {
namespace {

constexpr size_t kMostSuggestions = 3;
constexpr size_t kLongestCompared = 256;

std::string folded(std::string_view name) {
  std::string text(name.substr(0, kLongestCompared));
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string did_you_mean(std::string_view wanted, std::span<const std::string_view> names) {
  const std::string target = folded(wanted);
  const size_t tolerated = 1 + (target.size() / 4);
  std::vector<std::pair<size_t, std::string_view>> near;
  for (const std::string_view name : names) {
    // People leave off a name's scopes as often as they misspell it.
    const std::string whole = folded(name);
    const size_t distance = std::min(edit_distance(target, whole),
                                     edit_distance(target, whole.substr(whole.rfind('/') + 1)));
    if (distance <= tolerated) {
      near.emplace_back(distance, name);
    } else if (target.size() > 2 && whole.find(target) != std::string::npos) {
      near.emplace_back(tolerated + whole.size(), name);
    }
  }
  if (near.empty()) return "";
  std::ranges::sort(near);
  near.resize(std::min(near.size(), kMostSuggestions));
  std::vector<std::string> quoted;
  for (const auto& [distance, name] : near) quoted.push_back(fmt::format("'{}'", name));
  return fmt::format("; did you mean {}?", joined(quoted, " or "));
}

}  // namespace tailrace
