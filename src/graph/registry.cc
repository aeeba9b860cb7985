#include "graph/registry.h"

#include <map>

#include "base/suggest.h"

namespace tailrace {
namespace {

using Registry = std::map<std::string_view, OpType>;

const Registry& registry() {
  // Never destroyed: hosts run and free graphs during exit.
  static const Registry* const kRegistry = [] {
    auto* ops = new Registry;
    const auto add = [&](const OpCode& code, std::string_view text) {
      ops->try_emplace(name_in_signature(text), code, text);
    };
    for (const OpTable& table : builtin_op_tables()) {
      for (const OpCode& code : table) add(code, code.signature);
    }
    for (std::string_view lines = declared_op_signatures(); !lines.empty();) {
      const std::string_view line = lines.substr(0, lines.find('\n'));
      if (!line.empty() && !line.starts_with('#')) add({}, line);
      lines.remove_prefix(std::min(line.size() + 1, lines.size()));
    }
    return ops;
  }();
  return *kRegistry;
}

// Kept apart from the built-in ops, so that looking one of those up takes no lock.
struct Added {
  std::mutex mutex;
  std::map<std::string_view, const OpType*> types;
};

Added& added() {
  static auto* const kAdded = new Added;
  return *kAdded;
}

const OpType* find_builtin(std::string_view name) {
  const auto found = registry().find(name);
  return found != registry().end() ? &found->second : nullptr;
}

}  // namespace

OpType::OpType(const OpCode& code, std::string_view text)
    : code_(code), text_(text), name_(name_in_signature(text)) {}

OpType::OpType(const OpCode& code, OpSignature signature)
    : code_(code), name_(signature.name), signature_(std::move(signature)) {}

const OpSignature& OpType::signature() const {
  if (!text_.empty()) std::call_once(parsed_, [&] { signature_ = parse_signature(text_); });
  return signature_;
}

void add_op(const OpType& type) {
  const std::lock_guard lock(added().mutex);
  const auto found = added().types.find(type.name());
  const OpType* known = found != added().types.end() ? found->second : find_builtin(type.name());
  if (known != nullptr && known->runs()) {
    fail(Code::kAlreadyExists, "there is already an op named '{}'", type.name());
  }
  added().types[type.name()] = &type;
}

const OpType* find_op(std::string_view name) {
  const OpType* builtin = find_builtin(name);
  if (builtin != nullptr && builtin->runs()) return builtin;
  const std::lock_guard lock(added().mutex);
  const auto found = added().types.find(name);
  return found != added().types.end() ? found->second : builtin;
}

const OpType& op_named(std::string_view name) {
  if (const OpType* type = find_op(name)) return *type;
  std::vector<std::string_view> names;
  for (const OpType* type : public_ops()) names.emplace_back(type->name());
  fail(Code::kNotFound, "there is no op or function named '{}'{}", name, did_you_mean(name, names));
}

std::vector<const OpType*> public_ops() {
  std::unique_lock lock(added().mutex);
  auto types = added().types;
  lock.unlock();
  for (const auto& [name, type] : registry()) types.try_emplace(name, &type);
  std::vector<const OpType*> ops;
  for (const auto& [name, type] : types) {
    if (!name.starts_with('_')) ops.push_back(type);
  }
  return ops;
}

std::vector<std::string> runnable_op_names() {
  std::vector<std::string> names;
  for (const OpType* type : public_ops()) {
    if (type->runs()) names.push_back(type->name());
  }
  return names;
}

}  // namespace tailrace
