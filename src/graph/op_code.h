#pragma once

#include "graph/call.h"
#include "graph/formula.h"

namespace tailrace {

/// The ops that the planner or the executor carries out itself, and so must tell apart.
enum class Role : uint8_t {
  kOrdinary,
  kConstant,
  kNoOp,
  kIdentity,  ///< Output i is input i.
  kVariable,  ///< Gives a variable's handle or reference.
  kSwitch,
  kMerge,
  kEnter,
  kExit,
  kNextIteration,
  kControlTrigger,
  kCall,
  kIf,
  kCase,
  kWhile,
};

using Traits = unsigned;
/// It reads, or writes, the variables behind its handles or references, under the executor's lock.
inline constexpr Traits kReadsVariable = 1U << 0U;
inline constexpr Traits kWritesVariable = 1U << 1U;
/// It keeps its input as the new contents of a variable or table, so plans do not cache that input.
inline constexpr Traits kInitializes = 1U << 2U;
/// Its result may change from run to run, though its signature does not say `stateful`.
inline constexpr Traits kNeverFolded = 1U << 3U;
inline constexpr Traits kTouchesFiles = 1U << 4U;
/// It may answer Call::not_yet.
inline constexpr Traits kMayBlock = 1U << 5U;
/// It only rearranges the elements of its signature's first input, so inference can follow the
/// known parts of a shape through it.
inline constexpr Traits kMovesElements = 1U << 6U;
/// Its kernel looks at the elements of `const` inputs alone, so the others may stay on a GPU.
inline constexpr Traits kIgnoresElements = 1U << 7U;

/// The base of every op; graph/op.h has the contract.
struct Op {
  static constexpr Role role = Role::kOrdinary;
  static constexpr Traits traits = 0;
  static constexpr DTypes computes_in = {};
  static constexpr const char* type_attr = "T";
  static constexpr const char* limits = "";

  /// T as for Attr::as. The second form is for an attribute that only some versions of an op have.
  template <class T>
  const T& attr(std::string_view name) const {
    return attrs.get<T>(name);
  }
  template <class T>
  T attr(std::string_view name, T otherwise) const {
    return attrs.get_or<T>(name, std::move(otherwise));
  }
  /// Those of the named attributes that the node has, to hand on to another op.
  Attrs attrs_named(std::initializer_list<std::string_view> names) const;

  const Attrs& attrs;
};

/// An op with its C++ type erased. A function is null where the op has no such part.
struct OpCode {
  const char* signature = "";
  Role role = Role::kOrdinary;
  Traits traits = 0;
  DTypes computes_in = {};
  const char* type_attr = "";
  const char* limits = "";
  const Op* (*create)(const Attrs& attrs) = nullptr;
  void (*destroy)(const Op* op) = nullptr;
  void (*check)(const Op& op) = nullptr;
  void (*infer)(const Op& op, const Site& site) = nullptr;
  Kernel (*kernel)(const Op& op, const Site& site, DType computed) = nullptr;
  Grads (*gradient)(const Op& op, Backprop& backprop) = nullptr;
};

using OpTable = std::span<const OpCode>;

}  // namespace tailrace
