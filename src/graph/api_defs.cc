#include "graph/api_defs.h"

#include <algorithm>

#include "base/error.h"
#include "formats/message.h"
#include "tailrace/bindings.pb.h"

namespace tailrace {
namespace {

template <class From, class To>
void start_from(const From& parameters, To& entries) {
  for (const auto& parameter : parameters) {
    auto& entry = *entries.Add();
    entry.set_name(parameter.name());
    entry.set_rename_to(parameter.name());
    entry.set_description(parameter.description());
    if constexpr (requires { parameter.default_value(); }) {
      if (parameter.has_default_value()) *entry.mutable_default_value() = parameter.default_value();
    }
  }
}

proto::ApiDef plain_api_def(const proto::OpDef& op) {
  proto::ApiDef api;
  api.set_graph_op_name(op.name());
  api.set_visibility(proto::ApiDef::VISIBLE);
  api.add_endpoint()->set_name(op.name());
  start_from(op.input_arg(), *api.mutable_in_arg());
  start_from(op.output_arg(), *api.mutable_out_arg());
  start_from(op.attr(), *api.mutable_attr());
  for (const auto& input : op.input_arg()) api.add_arg_order(input.name());
  api.set_summary(op.summary());
  api.set_description(op.description());
  return api;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

// The word after "<<" in a line such as "description: <<END", or nothing.
std::string_view block_marker(std::string_view line) {
  const size_t colon = line.find(':');
  if (colon == std::string_view::npos) return {};
  line.remove_prefix(std::min(line.find_first_not_of(' ', colon + 1), line.size()));
  return line.starts_with("<<") ? line.substr(2) : std::string_view();
}

std::string with_blocks_quoted(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    if (const std::string_view marker = block_marker(line); !marker.empty()) {
      plain += fmt::format("{}: \"", line.substr(0, line.find(':')));
      for (bool is_first = true; !(line = take_line(text)).starts_with(marker); is_first = false) {
        require(!text.empty(), "the text that begins with <<{} does not end", marker);
        if (!is_first) plain += "\\n";
        for (const char c : line)
          plain += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
      }
      plain += '"';
      line.remove_prefix(marker.size());
    }
    plain += fmt::format("{}\n", line);
  }
  return plain;
}

template <class Entries>
void override_entries(const Entries& changes, Entries& entries) {
  for (const auto& change : changes) {
    const auto entry = std::find_if(entries.begin(), entries.end(), [&](const auto& candidate) {
      return candidate.name() == change.name();
    });
    require(entry != entries.end(), "it has no argument or attribute '{}'", change.name());
    if constexpr (requires { change.default_value(); }) {
      if (change.has_default_value()) entry->clear_default_value();
    }
    entry->MergeFrom(change);
  }
}

void override_with(proto::ApiDef changes, proto::ApiDef& api) {
  override_entries(changes.in_arg(), *api.mutable_in_arg());
  override_entries(changes.out_arg(), *api.mutable_out_arg());
  override_entries(changes.attr(), *api.mutable_attr());
  if (changes.endpoint_size() > 0) api.clear_endpoint();
  if (changes.arg_order_size() > 0) {
    require(std::ranges::is_permutation(changes.arg_order(), api.arg_order()),
            "the arg_order must name each of its inputs once: {}", joined(api.arg_order()));
    api.clear_arg_order();
  }
  std::string description = (changes.description().empty() ? api : changes).description();
  if (!changes.description_prefix().empty()) {
    description.insert(0, changes.description_prefix() + "\n");
  }
  if (!changes.description_suffix().empty()) description += "\n" + changes.description_suffix();
  changes.set_description(description);
  changes.clear_description_prefix();
  changes.clear_description_suffix();
  changes.clear_in_arg();
  changes.clear_out_arg();
  changes.clear_attr();
  api.MergeFrom(changes);
}

// Documentation writes a name as `name`.
void rename_in_documentation(proto::ApiDef& api) {
  std::vector<std::string*> texts = {api.mutable_summary(), api.mutable_description()};
  std::vector<std::pair<std::string, std::string>> renamed;
  const auto note = [&](auto& entries) {
    for (auto& entry : entries) {
      texts.push_back(entry.mutable_description());
      renamed.emplace_back("`" + entry.name() + "`", "`" + entry.rename_to() + "`");
    }
  };
  note(*api.mutable_in_arg());
  note(*api.mutable_out_arg());
  note(*api.mutable_attr());
  for (const auto& [from, to] : renamed) {
    for (std::string* text : texts) {
      for (size_t at = 0; (at = text->find(from, at)) != std::string::npos; at += to.size()) {
        text->replace(at, from.size(), to);
      }
    }
  }
}

}  // namespace

ApiDefs::ApiDefs(std::string_view op_list) {
  proto::OpList list;
  parse_binary(op_list, list, "OpList");
  for (const proto::OpDef& op : list.op()) {
    by_op_[op.name()] = std::make_shared<proto::ApiDef>(plain_api_def(op));
  }
}

void ApiDefs::put(std::string_view text) {
  proto::ApiDefs changes;
  parse_binary_or_text(with_blocks_quoted(text), changes, "ApiDefs");
  const std::lock_guard lock(mutex_);
  decltype(by_op_) changed;
  for (const proto::ApiDef& change : changes.op()) {
    const std::string& name = change.graph_op_name();
    if (!by_op_.contains(name)) continue;
    auto api = std::make_shared<proto::ApiDef>(*(changed.contains(name) ? changed : by_op_)[name]);
    try {
      override_with(change, *api);
    } catch (const Error&) {
      rethrow_within(fmt::format("the ApiDef of {}", name));
    }
    changed[name] = std::move(api);
  }
  for (auto& [name, api] : changed) by_op_[name] = std::move(api);
}

std::string ApiDefs::get(std::string_view op_name) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_op_.find(op_name);
  if (found == by_op_.end()) fail(Code::kNotFound, "the OpList has no op named '{}'", op_name);
  proto::ApiDef api = *found->second;
  rename_in_documentation(api);
  return serialize(api);
}

}  // namespace tailrace
