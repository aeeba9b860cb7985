// Regular expressions, in RE2's dialect.

#include <re2/re2.h>

#include "ops/string/text.h"

namespace tailrace {
namespace {

// Takes its pattern from an attribute or from the second input, and compiles it when it changes.
struct Regex : EachString {
  using Compiled = std::unique_ptr<const RE2>;

  static Shape shape(const Site& site) {
    for (const Fact& text : site.inputs().slice(1, site.inputs().size())) {
      with_rank(text.shape, 0, "a pattern or rewrite");
    }
    return site.input(0).shape;
  }
  std::string_view text(const Call& c, int input, std::string_view name) const {
    if (input < c.inputs().size()) return c.input(input).item<String>();
    return attr<std::string>(name);
  }
  const RE2& pattern(const Call& c, Compiled& last) const {
    const std::string_view source = text(c, 1, "pattern");
    if (!last || last->pattern() != source) {
      last = std::make_unique<RE2>(std::string(source), RE2::Quiet);
    }
    require(last->ok(), "the pattern '{}' is not valid: {}", source, last->error());
    return *last;
  }
};

struct RegexFullMatch : Regex {
  static constexpr auto signature =
      "RegexFullMatch(input: string, pattern: string) -> (output: bool)";

  Kernel kernel() const {
    return [this, compiled = Compiled()](Call& c) mutable {
      const RE2& regex = pattern(c, compiled);
      map(c, [&](std::string_view text) { return RE2::FullMatch(text, regex); });
    };
  }
};

struct StaticRegexFullMatch : RegexFullMatch {
  static constexpr auto signature =
      "StaticRegexFullMatch(input: string) -> (output: bool); pattern: string";
};

struct RegexReplace : Regex {
  static constexpr auto signature =
      "RegexReplace(input: string, pattern: string, rewrite: string) -> (output: string); "
      "replace_global: bool = true";
  bool is_global = attr<bool>("replace_global");

  Kernel kernel() const {
    return [this, compiled = Compiled()](Call& c) mutable {
      const RE2& regex = pattern(c, compiled);
      const std::string_view rewrite = text(c, 2, "rewrite");
      map(c, [&](std::string_view original) {
        std::string result(original);
        if (is_global) {
          RE2::GlobalReplace(&result, regex, rewrite);
        } else {
          RE2::Replace(&result, regex, rewrite);
        }
        return result;
      });
    };
  }
};

struct StaticRegexReplace : RegexReplace {
  static constexpr auto signature =
      "StaticRegexReplace(input: string) -> (output: string); pattern: string; rewrite: string; "
      "replace_global: bool = true";
};

}  // namespace

OpTable regex_ops() {
  return table<RegexFullMatch, StaticRegexFullMatch, RegexReplace, StaticRegexReplace>;
}

}  // namespace tailrace
