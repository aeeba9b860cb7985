#include "model/drawing.h"

#include <algorithm>
#include <set>

#include "formats/graphviz.h"
#include "formats/text.h"
#include "model/folding.h"
#include "model/likely_signature.h"

namespace tailrace {
namespace {

using Part = Folding::Part;
using Step = Dataflow::Step;
using Edge = Dataflow::Edge;

constexpr size_t kMostBoxes = 2000;
constexpr size_t kMostOpsNamed = 3;
constexpr size_t kMostShapesOnEdge = 2;
// In bytes. A title is broken after the first slash past the one, and cut at the other.
constexpr size_t kWidestLine = 24;
constexpr size_t kLongestTitle = 160;

constexpr auto kHead = R"(digraph model {
graph [fontname="Helvetica", fontsize=11, labeljust=l, nodesep=0.3, ranksep=0.22, pad=0.2, newrank=true]
node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled", color="#8a94a0", height=0.3, margin="0.1,0.03"]
edge [fontname="Helvetica", fontsize=9, color="#66707c", fontcolor="#4a525c", arrowsize=0.6]
)";
constexpr auto kInputFill = "#d5efd5";
constexpr auto kOutputFill = "#fde3bd";
constexpr auto kProductFill = "#d4e5f9";
constexpr auto kOtherFill = "#f1f2f4";
constexpr auto kLoopColour = "#7b4bb7";
constexpr auto kFaultColour = "#d01818";

// A label is a table, since the lines of a plain one touch.
std::string row_of(std::string_view html) { return fmt::format("<tr><td>{}</td></tr>", html); }

std::string label_of(std::string_view rows) {
  return fmt::format(R"(label=<<table border="0" cellspacing="0" cellpadding="1">{}</table>>)",
                     rows);
}

std::string heading(std::string_view title, bool loops = false) {
  std::string rows;
  std::string_view rest = title.empty() ? " " : title.substr(0, kLongestTitle);
  while (!rest.empty()) {
    const size_t end = std::min(rest.find('/', kWidestLine), rest.size() - 1) + 1;
    const bool is_last = end == rest.size();
    rows += row_of(fmt::format("<b>{}{}</b>{}", dot_text(rest.substr(0, end)),
                               is_last && title.size() > kLongestTitle ? "…" : "",
                               is_last && loops ? " (loop)" : ""));
    rest.remove_prefix(end);
  }
  return rows;
}

std::string small_line(std::string_view text, std::string_view colour = "#3c434b") {
  if (text.empty()) return "";
  return row_of(fmt::format(R"(<font point-size="9" color="{}">{}</font>)", colour,
                            dot_text(text.substr(0, kLongestTitle))));
}

// Whether a node's name is only its op's, as in "mul_1".
bool says_op(std::string_view title, std::string_view op) {
  const std::string_view name = title.substr(title.rfind('/') + 1);
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  return std::ranges::equal(name.substr(0, name.find('_')), op, {}, lower, lower);
}

std::string dimensions(const Shape& shape) {
  std::vector<std::string> dims;
  for (const int64_t dim : shape) dims.push_back(dim == kUnknown ? "?" : std::to_string(dim));
  return joined(dims, "×");
}

// From white to a red on which black can still be read.
std::string heat(double share) {
  const auto fade = [&](double last) { return static_cast<int>(255 - ((255 - last) * share)); };
  return fmt::format("#{:02x}{:02x}{:02x}", fade(250), fade(110), fade(80));
}

class Painter {
 public:
  Painter(const Dataflow& dataflow, const Part& whole, const std::map<std::string, double>& seconds)
      : steps_(dataflow.steps), box_of_(steps_.size()) {
    number_boxes(whole);
    if (boxes_.size() > kMostBoxes) {
      fail(Code::kResourceExhausted,
           "the picture would have {} boxes, and the limit is {}; choose a smaller depth, or an "
           "output that needs less of the graph",
           boxes_.size(), kMostBoxes);
    }
    charge(seconds);
    for (size_t i = 0; i < steps_.size(); ++i) {
      if (steps_[i].kind != Step::Kind::kOp) paint_end(i);
    }
    if (whole.loops) {
      paint_scope(whole);
    } else {
      for (const Part& part : whole.parts) paint(part);
    }
    paint_edges(dataflow.edges);
    dot += "}\n";
  }

  std::string dot = kHead;

 private:
  void number_boxes(const Part& scope) {
    for (const Part& part : scope.parts) {
      number_boxes(part);
      if (part.is_open()) continue;
      // A box goes by its first step.
      for (const int step : part.steps) box_of_[step] = part.steps[0];
      boxes_.push_back(&part);
    }
  }

  // The time of a node that is not shown goes to the box of its scope, if there is one.
  void charge(const std::map<std::string, double>& seconds) {
    std::map<std::string_view, int> box_named;
    for (const Part* box : boxes_) {
      box_named.emplace(box->path, box->steps[0]);
      for (const int step : box->steps) box_named.emplace(steps_[step].name, box->steps[0]);
    }
    for (const auto& [node, time] : seconds) {
      total_seconds_ += time;
      std::string_view name = node;
      while (!name.empty() && !box_named.contains(name)) {
        name.remove_suffix(1);
        name = name.substr(0, name.rfind('/') + 1);
      }
      if (!box_named.contains(name)) continue;
      most_seconds_ = std::max(most_seconds_, seconds_[box_named.at(name)] += time);
    }
  }

  void paint_end(size_t index) {
    const Step& step = steps_[index];
    box_of_[index] = static_cast<int>(index);
    dot += fmt::format("n{} [{}, style=filled, fillcolor=\"{}\"]\n", index,
                       label_of(heading(step.name) + small_line(step.op)),
                       step.kind == Step::Kind::kInput ? kInputFill : kOutputFill);
  }

  void paint(const Part& part) { part.is_open() ? paint_scope(part) : paint_box(part); }

  void paint_scope(const Part& scope) {
    dot += fmt::format("subgraph cluster_{} {{\n{}; style=rounded; ", ++clusters_,
                       label_of(heading(scope.title, scope.loops)));
    dot += scope.loops ? fmt::format("color=\"{0}\"; fontcolor=\"{0}\"; penwidth=2\n", kLoopColour)
                       : "color=\"#c3c9d0\"; fontcolor=\"#66707c\"; penwidth=1\n";
    for (const Part& part : scope.parts) paint(part);
    dot += "}\n";
  }

  // In the order in which they run. Products and convolutions are the last to be left out.
  std::string ops_in(const Part& box) const {
    std::vector<std::string_view> ops;
    std::map<std::string_view, int> counts;
    std::set<std::string_view> major;
    for (const int index : box.steps) {
      const Step& step = steps_[index];
      if (counts[step.op]++ == 0) ops.push_back(step.op);
      if (step.multiplies || step.cannot_run) major.insert(step.op);
    }
    if (ops.size() > kMostOpsNamed + 1) {
      std::ranges::stable_partition(ops, [&](std::string_view op) { return major.contains(op); });
      ops.resize(kMostOpsNamed);
    }
    std::vector<std::string> named;
    size_t others = box.steps.size();
    for (const std::string_view op : ops) {
      named.push_back(counts[op] == 1 ? std::string(op) : fmt::format("{} {}", counts[op], op));
      others -= counts[op];
    }
    return joined(named) + (others > 0 ? fmt::format(" and {} more", others) : "");
  }

  void paint_box(const Part& box) {
    const auto any = [&](bool Step::* property) {
      return std::ranges::any_of(box.steps, [&](int step) { return steps_[step].*property; });
    };
    double parameters = 0;
    for (const int step : box.steps) parameters += steps_[step].parameters;
    std::vector<std::string> notes;
    if (parameters > 0)
      notes.push_back(abbreviated(parameters) + (parameters == 1 ? " parameter" : " parameters"));
    std::string fill = any(&Step::multiplies) ? kProductFill : kOtherFill;
    if (most_seconds_ > 0) {
      const double time = seconds_[box.steps[0]];
      fill = heat(time / most_seconds_);
      if (time > 0) {
        notes.push_back(fmt::format("{:.3g} ms, {:.0f}%", time * 1e3, 100 * time / total_seconds_));
      }
    }

    const std::string ops = ops_in(box);
    std::string label = heading(box.title, box.loops);
    if (!says_op(box.title, ops)) label += small_line(ops);
    label += small_line(joined(notes, " · "));
    std::string style;
    if (any(&Step::cannot_run)) {
      label += small_line("cannot run", kFaultColour);
      style = fmt::format(", color=\"{}\", penwidth=2", kFaultColour);
    } else if (box.loops) {
      style = fmt::format(", color=\"{}\", penwidth=2", kLoopColour);
    } else if (box.steps.size() == 1 && any(&Step::decides)) {
      style = ", shape=hexagon, style=filled, margin=0.02";
    }
    dot +=
        fmt::format("n{} [{}, fillcolor=\"{}\"{}]\n", box.steps[0], label_of(label), fill, style);
  }

  void paint_edges(const std::vector<Edge>& edges) {
    std::map<std::tuple<int, int, Edge::Kind>, std::set<std::string>> bundles;
    for (const Edge& edge : edges) {
      const int from = box_of_[edge.from];
      const int to = box_of_[edge.to];
      const auto is_loop = [&](const Part* box) { return box->steps[0] == from && box->loops; };
      if (from == to &&
          (edge.kind != Edge::Kind::kNextIteration || std::ranges::any_of(boxes_, is_loop))) {
        continue;
      }
      std::set<std::string>& shapes = bundles[{from, to, edge.kind}];
      if (edge.shape.rank() > 0) shapes.insert(dimensions(edge.shape));
    }
    for (const auto& [ends, shapes] : bundles) {
      const auto [from, to, kind] = ends;
      std::vector<std::string> shown(shapes.begin(), shapes.end());
      if (shown.size() > kMostShapesOnEdge) {
        shown.resize(kMostShapesOnEdge);
        shown.emplace_back("…");
      }
      const std::string label = shown.empty() ? "" : " " + joined(shown, "\\n ") + " ";
      if (kind == Edge::Kind::kNextIteration) {
        // Written the other way round, so that it does not pull the loop's end above its start.
        const bool goes_back = to <= from;
        dot += fmt::format(
            "n{0} -> n{1} [label=\"{2}\", dir={3}, style=dashed, color=\"{4}\", "
            "fontcolor=\"{4}\"]\n",
            goes_back ? to : from, goes_back ? from : to, label, goes_back ? "back" : "forward",
            kLoopColour);
      } else {
        dot += fmt::format("n{} -> n{} [label=\"{}\"{}]\n", from, to, label,
                           kind == Edge::Kind::kCondition ? ", style=dotted" : "");
      }
    }
  }

  const std::vector<Step>& steps_;
  std::vector<int> box_of_;
  std::vector<const Part*> boxes_;
  std::map<int, double> seconds_;
  double most_seconds_ = 0;
  double total_seconds_ = 0;
  int clusters_ = 0;
};

}  // namespace

std::string to_dot(const Graph& graph, const Signature& signature, const DrawingOptions& options) {
  require(options.depth >= 0, "the depth cannot be {}", options.depth);
  const Dataflow dataflow = dataflow_of(Excerpt(graph, signature, options.shapes));
  return Painter(dataflow, fold(dataflow, options.depth).whole, options.seconds).dot;
}

std::string to_dot(const Graph& graph, int depth) {
  Signature signature = likely_signature(graph);
  if (signature.outputs.empty()) {  // As in a graph whose building has only begun.
    for (const Operation& operation : graph.operations()) {
      if (operation.num_outputs() > 0 && operation.output().consumers().empty()) {
        signature.outputs[operation.name()] = operation.output();
      }
    }
  }
  return to_dot(graph, signature, {.depth = depth});
}

}  // namespace tailrace
