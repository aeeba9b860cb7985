#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tailrace/attr.h"
#include "tensor/dtypes.h"

namespace tailrace {

/// One input or output of an op. It stands for a list if it has a length_attr or a types_attr.
struct Parameter {
  std::string name;
  DType dtype = kInvalid;   ///< Set where the type is fixed.
  std::string type_attr;    ///< Or else: the attribute that gives the type,
  std::string types_attr;   ///< or the one that gives the types of a mixed list.
  std::string length_attr;  ///< For a list of one type: the attribute that gives its length.
  bool is_ref = false;
  bool is_const = false;  ///< Its value, not only its shape, decides the kernel.

  bool is_list() const { return !length_attr.empty() || !types_attr.empty(); }
};

struct AttrRule {
  std::string name;
  Attr::Kind kind = Attr::Kind::kInt;
  bool is_list = false;
  std::optional<Attr> default_value;
  std::optional<int64_t> minimum;  ///< Of an int, or of a list's length.
  DTypes allowed_types;            ///< Empty allows all.
  std::vector<std::string> allowed_strings;

  /// Throws INVALID_ARGUMENT unless `value` obeys the rule.
  void check(const Attr& value) const;
  /// Sets kind and is_list from a name such as "list(int)".
  void set_type(std::string_view type);
};

/// What an op, or a function, takes and gives.
struct OpSignature {
  std::string name;
  std::vector<Parameter> inputs;
  std::vector<Parameter> outputs;
  std::vector<AttrRule> attrs;
  bool is_stateful = false;

  const AttrRule* find_attr(std::string_view attr_name) const;
};

/// Reads a signature such as
///
///     stateful Name(a: T, const b: N * int32, c: Ref(T)) -> (d: Tout); T: type in [floats, int32];
///     N: int >= 1; Tout: list(type); mode: string in ['A', 'B'] = 'A'; s: shape = {}
///
/// Besides dtypes, a list of allowed types may name these sets: floats (float16, bfloat16, float32,
/// float64), complex, signed, unsigned, integers, quantized, reals (floats and integers) and
/// numbers (reals, complex and quantized).
OpSignature parse_signature(std::string_view text);

/// The op's name in such a text.
std::string_view name_in_signature(std::string_view text);

}  // namespace tailrace
