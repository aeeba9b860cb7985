#pragma once

#include <mutex>

#include "graph/op_code.h"
#include "graph/op_signature.h"

namespace tailrace {

/// An op, or a function that is called like one. Thread-safe.
class OpType {
 public:
  /// The signature is parsed on first use; `text` must outlive this object.
  OpType(const OpCode& code, std::string_view text);
  OpType(const OpCode& code, OpSignature signature);

  const std::string& name() const { return name_; }
  const OpCode& code() const { return code_; }
  const OpSignature& signature() const;
  /// False for an op that only has a signature.
  bool runs() const { return code_.kernel != nullptr || code_.role != Role::kOrdinary; }

 private:
  OpCode code_;
  std::string_view text_;
  std::string name_;
  mutable std::once_flag parsed_;
  mutable OpSignature signature_;
};

/// The ops that are built in: tables of those that run, and lines with the signatures of the rest.
/// src/ops defines these two, and the registry calls them on its first use.
std::vector<OpTable> builtin_op_tables();
std::string_view declared_op_signatures();

/// Adds an op while the process runs; `type` must never be destroyed. It may take the place of one
/// that only has a signature. Throws ALREADY_EXISTS if an op of that name runs.
void add_op(const OpType& type);

/// Null if there is none of that name. What is returned lasts for the life of the process.
const OpType* find_op(std::string_view name);
/// Throws NOT_FOUND, and suggests similar names.
const OpType& op_named(std::string_view name);
/// In the order of their names. The planner's own ops, whose names begin with "_", are left out.
std::vector<const OpType*> public_ops();
std::vector<std::string> runnable_op_names();

}  // namespace tailrace
