// Prints docs/ops.md.

#include <algorithm>

#include "base/error.h"
#include "graph/registry.h"

namespace tailrace {
namespace {

constexpr auto kPreamble = R"(# Ops

Generated from the op table by `make docs`.

{} ops run. Each has the signature that it has in TensorFlow 2.19, and takes the attributes, dtypes
and ranks that TensorFlow's CPU kernel does, unless a limit is stated below. What is past a limit
fails with UNIMPLEMENTED. An op marked * has a gradient rule, if only to say that none flows.
`tailrace inspect MODEL` lists the ops of a model that cannot run.

## Ops that run

{}

## Limits

A tensor has at most 254 dimensions. A list, tensor array or queue holds at most 2^24 elements, and
lists, optionals and maps nest at most 100 deep. So do function calls, which may not be recursive.

| Ops | Limit |
|---|---|
{}
## Ops that do not run

A graph may hold these {}, and their outputs may be fed. Any other op can be imported too.

{}
)";

// A paragraph for each initial.
std::string paragraphs(const std::vector<std::string>& names) {
  constexpr size_t kWidth = 100;
  std::string text;
  size_t line_start = 0;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i > 0) {
      const bool fits = text.size() - line_start + names[i].size() + 3 <= kWidth;
      text += names[i][0] != names[i - 1][0] ? "\n\n" : fits ? ", " : ",\n";
      if (text.ends_with('\n')) line_start = text.size();
    }
    text += names[i];
  }
  return text;
}

void print_reference() {
  std::vector<std::string> running;
  std::vector<std::string> declared;
  std::vector<std::pair<std::string_view, std::vector<std::string>>> limits;
  for (const OpType* type : public_ops()) {
    const OpCode& code = type->code();
    // The gradients of branches, loops and calls are built for them as a whole.
    const bool has_rule = code.gradient != nullptr ||
                          (code.role >= Role::kSwitch && code.role != Role::kControlTrigger);
    (type->runs() ? running : declared).push_back(type->name() + (has_rule ? "\\*" : ""));
    const std::string_view limit = code.limits;
    if (limit.empty()) continue;
    auto same = std::ranges::find(limits, limit, &decltype(limits)::value_type::first);
    if (same == limits.end()) same = limits.insert(same, {limit, {}});
    same->second.push_back(type->name());
  }
  std::string rows;
  for (const auto& [limit, names] : limits)
    rows += fmt::format("| {} | {} |\n", joined(names), limit);
  fmt::print(kPreamble, running.size(), paragraphs(running), rows, declared.size(),
             paragraphs(declared));
}

}  // namespace
}  // namespace tailrace

int main() { tailrace::print_reference(); }
