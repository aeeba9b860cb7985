#pragma once

#include <optional>

#include "graph/op_code.h"
#include "graph/op_signature.h"

namespace tailrace {

class OpType;

/// Where a Store has the state of single nodes. No valid container has a space in its name.
inline constexpr auto kNodeStateContainer = "node state";

/// An op with its attributes: all about a node that does not depend on its inputs. Immutable, and
/// shared by the copies of the node in plans.
class BoundOp {
 public:
  /// One input or output tensor.
  struct Slot {
    DType dtype = kInvalid;
    bool is_ref = false;
    bool is_const = false;
    bool is_widened = false;  ///< Kernels see it as computed_dtype().
  };

  /// Fills in defaults. Throws if the attributes break the signature, which leaves the outputs in
  /// doubt. Whatever else is wrong becomes the defect(). A function's `type` must outlive this.
  BoundOp(const OpType& type, Attrs attrs);
  /// A stand-in, with `outputs` of unknown dtype, for an op that could not be bound.
  BoundOp(std::string type_name, Attrs attrs, Error defect, int outputs);
  BoundOp(const BoundOp&) = delete;
  BoundOp& operator=(const BoundOp&) = delete;
  ~BoundOp();

  const std::string& name() const { return name_; }
  /// Null for a stand-in.
  const OpType* type() const { return type_; }
  const OpCode& code() const { return *code_; }
  /// An op with a defect has no special role: running it throws.
  Role role() const { return defect_ ? Role::kOrdinary : code_->role; }
  bool has(Traits traits) const { return (code_->traits & traits) != 0; }
  const Attrs& attrs() const { return attrs_; }
  /// Why it cannot run, if it cannot.
  const std::optional<Error>& defect() const { return defect_; }
  /// Gives it a defect, unless it has one. Only before it is shared.
  void reject(Error defect);

  bool is_stateful() const;
  /// Whether its outputs follow from its inputs alone, and it changes nothing.
  bool is_pure() const { return is_pure_; }

  const std::vector<Slot>& inputs() const { return inputs_; }
  const std::vector<Slot>& outputs() const { return outputs_; }
  /// The tensors [begin, end) that stand for an input, or an output, of the signature.
  std::pair<int, int> input_range(int index) const { return range(input_starts_, index); }
  std::pair<int, int> output_range(int index) const { return range(output_starts_, index); }
  std::pair<int, int> input_range(std::string_view name) const;
  std::pair<int, int> output_range(std::string_view name) const;

  DType computed_dtype() const { return computed_dtype_; }
  bool widens() const { return widens_; }

  /// Where an op with state keeps it in the Store.
  std::string container() const { return attrs_.get_or<std::string>("container", ""); }
  std::string shared_name(std::string_view node_name) const;

  /// Throws INVALID_ARGUMENT unless the number and dtypes of the inputs suit the signature.
  void check_inputs(Facts inputs) const;
  /// Facts with the outputs' dtypes alone.
  std::vector<Fact> unknown_outputs() const;

  // These need an op without a defect.
  void infer(const Site& site) const;
  Kernel kernel(const Site& site) const;
  /// Throws NOT_FOUND if the op has no rule.
  Grads gradient(Backprop& backprop) const;

 private:
  static std::pair<int, int> range(const std::vector<int>& starts, int index) {
    return index + 1 < std::ssize(starts) ? std::pair(starts[index], starts[index + 1])
                                          : std::pair(0, 0);
  }
  void lay_out(const std::vector<Parameter>& parameters, std::vector<Slot>& slots,
               std::vector<int>& starts);
  void create_op();

  std::string name_;
  const OpType* type_ = nullptr;
  const OpCode* code_;
  Attrs attrs_;
  Attrs declared_attrs_;  // What the op sees, if `attrs_` has others too.
  const Op* op_ = nullptr;
  std::optional<Error> defect_;
  std::vector<Slot> inputs_;
  std::vector<Slot> outputs_;
  std::vector<int> input_starts_;
  std::vector<int> output_starts_;
  DType computed_dtype_ = kInvalid;
  bool widens_ = false;
  bool is_pure_ = false;
};

/// Sets the type and length attributes that are missing from `attrs` and follow from the inputs.
/// `lengths` says how many inputs stand for each one of the signature. If it is empty, they are
/// worked out as far as the attributes and the number of inputs allow.
void deduce_attrs(const OpSignature& signature, std::span<const DType> inputs,
                  std::span<const int> lengths, Attrs& attrs);

}  // namespace tailrace
