#include "model/folding.h"

#include <algorithm>
#include <set>

namespace tailrace {
namespace {

using Part = Folding::Part;

// About what fits on two screens, and the fewest boxes that tell anything.
constexpr size_t kMostBoxes = 40;
constexpr size_t kFewestBoxes = 6;
// Names come from strangers, and the tree is walked by recursion.
constexpr int kDeepestScope = 64;

std::string_view first_scope(std::string_view name) {
  const size_t slash = name.find('/');
  return slash == std::string_view::npos ? std::string_view() : name.substr(0, slash + 1);
}

// Without the scopes that TensorFlow makes for calls, or one that repeats the one before it.
std::string title_of(std::string_view path) {
  std::vector<std::string_view> kept;
  for (std::string_view rest = path; !rest.empty();) {
    const std::string_view name = rest.substr(0, rest.find('/'));
    rest.remove_prefix(std::min(name.size() + 1, rest.size()));
    const bool is_call =
        name.starts_with("PartitionedCall") || name.starts_with("StatefulPartitionedCall");
    if (!is_call && std::ranges::count(kept, name) == 0) kept.push_back(name);
  }
  return kept.empty() ? std::string(path.substr(0, path.find('/'))) : joined(kept, "/");
}

class Folder {
 public:
  explicit Folder(const Dataflow& dataflow) : steps_(dataflow.steps), edges_(dataflow.edges) {
    for (const Dataflow::Step& step : steps_) ++loop_sizes_[step.loop];
  }

  // The whole tree of scopes, for steps whose names share their first `known` characters.
  Part tree_of(std::vector<int> steps, size_t known, int depth) const {
    Part part{.steps = std::move(steps)};
    if (part.steps.empty()) return part;
    const std::string& name = steps_[part.steps[0]].name;
    if (part.steps.size() == 1 && depth > 0) {
      part.path = name;
      part.title = title_of(std::string_view(name).substr(known));
      part.loops = holds_loop(part);
      return part;
    }
    size_t shared = name.size();
    for (const int step : part.steps) {
      const auto differs = std::ranges::mismatch(name, steps_[step].name).in1;
      shared = std::min<size_t>(shared, differs - name.begin());
    }
    shared = shared == 0 ? 0 : name.rfind('/', shared - 1) + 1;
    part.path = name.substr(0, shared);
    part.title = title_of(std::string_view(part.path).substr(known));
    part.loops = holds_loop(part);
    if (depth == kDeepestScope) return part;

    std::vector<std::vector<int>> groups;
    std::map<std::string_view, size_t> group_of;
    for (const int step : part.steps) {
      const auto scope = first_scope(std::string_view(steps_[step].name).substr(shared));
      const size_t group =
          scope.empty() ? groups.size() : group_of.emplace(scope, groups.size()).first->second;
      groups.resize(std::max(groups.size(), group + 1));
      groups[group].push_back(step);
    }
    for (auto& group : groups) part.parts.push_back(tree_of(std::move(group), shared, depth + 1));
    return part;
  }

  // A step that is the only user of the one before it, and uses no other, goes into that one's box.
  void join_runs(Part& scope) const {
    std::map<int, std::set<int>> before;
    std::map<int, std::set<int>> after;
    for (const Dataflow::Edge& edge : edges_) {
      before[edge.to].insert(edge.from);
      after[edge.from].insert(edge.to);
    }
    join_runs(scope, before, after);
  }

 private:
  bool holds_loop(const Part& part) const {
    std::map<int, int> sizes;
    for (const int step : part.steps) ++sizes[steps_[step].loop];
    return std::ranges::any_of(sizes, [&](const auto& size) {
      return size.first != 0 && size.second == loop_sizes_.at(size.first);
    });
  }

  void join_runs(Part& scope, std::map<int, std::set<int>>& before,
                 std::map<int, std::set<int>>& after) const {
    std::vector<Part> parts;
    std::map<int, size_t> part_ending_in;
    for (Part& part : scope.parts) {
      join_runs(part, before, after);
      const int first = part.steps[0];
      const auto earlier = before[first].size() == 1 ? part_ending_in.find(*before[first].begin())
                                                     : part_ending_in.end();
      const auto multiplies = [&](int step) { return steps_[step].multiplies; };
      const bool may_join = !part.is_open() && !part.loops;
      if (may_join && earlier != part_ending_in.end() && after[earlier->first].size() == 1 &&
          std::ranges::none_of(part.steps, multiplies)) {
        std::ranges::copy(part.steps, std::back_inserter(parts[earlier->second].steps));
        part_ending_in[part.steps.back()] = earlier->second;
        continue;
      }
      if (may_join) part_ending_in[part.steps.back()] = parts.size();
      parts.push_back(std::move(part));
    }
    scope.parts = std::move(parts);
  }

  const std::vector<Dataflow::Step>& steps_;
  const std::vector<Dataflow::Edge>& edges_;
  std::map<int, int> loop_sizes_;
};

using Opens = FunctionRef<bool(const Part& scope, int depth)>;

size_t count_boxes(const Part& scope, Opens opens, int depth = 1) {
  size_t count = 0;
  for (const Part& part : scope.parts) {
    count += part.is_open() && opens(part, depth) ? count_boxes(part, opens, depth + 1) : 1;
  }
  return count;
}

void close_scopes(Part& scope, Opens opens, int depth = 1) {
  // Of the scopes around a loop, only the innermost is the loop.
  scope.loops &= std::ranges::none_of(scope.parts, &Part::loops);
  for (Part& part : scope.parts) {
    if (part.is_open() && opens(part, depth)) {
      close_scopes(part, opens, depth + 1);
    } else {
      part.parts.clear();
    }
  }
}

}  // namespace

Folding fold(const Dataflow& dataflow, int depth) {
  std::vector<int> ops;
  for (int i = 0; i < std::ssize(dataflow.steps); ++i) {
    if (dataflow.steps[i].kind == Dataflow::Step::Kind::kOp) ops.push_back(i);
  }
  const Folder folder(dataflow);
  Part whole = folder.tree_of(ops, 0, 0);
  if (depth > 0) {
    close_scopes(whole, [&](const Part&, int level) { return level < depth; });
    return {std::move(whole)};
  }

  // Going by size treats alike the layers of one kind, however deep their names are.
  size_t largest_closed = ops.size();
  bool opens_loops = true;
  bool opens_only_layers = true;
  const auto opens = [&](const Part& scope, int) {
    const auto multiplies = [&](int step) { return dataflow.steps[step].multiplies; };
    const bool is_worthy = !opens_only_layers || std::ranges::any_of(scope.steps, multiplies);
    return (is_worthy && scope.steps.size() > largest_closed) || (opens_loops && scope.loops);
  };
  const auto open_what_fits = [&] {
    for (largest_closed = ops.size(); largest_closed > 1;) {
      const size_t boxes = count_boxes(whole, opens);
      const size_t kept = std::exchange(largest_closed, largest_closed / 2);
      if (boxes >= kFewestBoxes && count_boxes(whole, opens) > std::max(boxes, kMostBoxes)) {
        largest_closed = kept;
        break;
      }
    }
    return count_boxes(whole, opens);
  };
  opens_loops = count_boxes(whole, opens) <= kMostBoxes;
  if (open_what_fits() < kFewestBoxes ||
      std::ranges::none_of(dataflow.steps, &Dataflow::Step::multiplies)) {
    opens_only_layers = false;
    open_what_fits();
  }
  const bool is_crowded = count_boxes(whole, opens) > kMostBoxes;
  close_scopes(whole, opens);
  if (is_crowded) folder.join_runs(whole);
  return {std::move(whole)};
}

}  // namespace tailrace
