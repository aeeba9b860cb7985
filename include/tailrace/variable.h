#pragma once

#include <variant>

#include "tailrace/initializers.h"
#include "tailrace/session.h"

namespace tailrace {

struct VariableRecord;

/// Builds a loss from a variable's value.
using Regularizer = std::function<Output(const Output& value)>;

/// The names of the collections that Tailrace and TensorFlow fill or read.
namespace collections {
inline constexpr auto kGlobalVariables = "variables";
inline constexpr auto kLocalVariables = "local_variables";
inline constexpr auto kTrainableVariables = "trainable_variables";
inline constexpr auto kRegularizationLosses = "regularization_losses";
inline constexpr auto kGlobalStep = "global_step";
inline constexpr auto kTableInitializers = "table_initializer";
}  // namespace collections

struct VariableOptions {
  /// For a literal or an initializer; by default the literal's own, or float32.
  DType dtype = DType::kInvalid;
  /// For get_variable. By default the scope's, or else glorot_uniform for floats and zeros
  /// otherwise.
  Initializer initializer = {};
  /// Its loss goes in kRegularizationLosses. For get_variable, by default the scope's.
  Regularizer regularizer = {};
  bool trainable = true;
  /// A resource variable's reads are snapshots; those of a reference variable see later writes.
  bool use_resource = false;
  std::vector<std::string> collections = {collections::kGlobalVariables};
};

/// State that lasts from run to run, with a value of its own in each Session. It is a cheap handle.
///
/// A Variable is not a tensor. `v + 1` computes a new tensor and changes nothing; `v.assign(v + 1)`
/// is an operation that changes the Session's state each time that it is run.
class Variable {
 public:
  /// A new variable under the current name scope, by default "Variable", "Variable_1" and so on.
  explicit Variable(const Input& initial_value, std::string_view name = {},
                    const VariableOptions& options = {});

  /// That of its operation, with no ":0".
  const std::string& name() const;
  DType dtype() const;
  Shape shape() const;
  bool trainable() const;
  bool is_resource() const;
  Graph graph() const { return graph_; }

  /// Its reference or resource handle, which is what ops that write it take.
  Output handle() const;
  /// What it stands for as an op's input.
  Output value() const;
  /// A new read, which waits for the current control dependencies.
  Output read_value() const;
  Output is_initialized() const;
  /// These are null for an imported variable whose graph does not initialise it.
  Operation initializer() const;
  Output initial_value() const;

  /// Each gives the new value.
  Output assign(const Input& value, bool validate_shape = true) const;
  Output assign_add(const Input& delta) const;
  Output assign_sub(const Input& delta) const;

  /// Its value in a session, and a new one for it. Neither adds to the graph.
  Tensor eval(const Session& session) const;
  void load(const Session& session, const Tensor& value) const;

  friend bool operator==(const Variable&, const Variable&) noexcept = default;

 private:
  friend class Ledger;
  Variable(Graph graph, std::shared_ptr<VariableRecord> record)
      : graph_(std::move(graph)), record_(std::move(record)) {}

  Graph graph_;
  std::shared_ptr<VariableRecord> record_;
};

enum class Reuse : std::uint8_t {
  kNo,    ///< As in the scope around it; at the root, get_variable only makes variables.
  kYes,   ///< It only finds them.
  kAuto,  ///< It finds them, or else makes them.
};

using Getter =
    std::function<Variable(const std::string& full_name, const std::optional<Shape>& shape,
                           const VariableOptions& options)>;
/// Stands in for get_variable, and may call `next` to do what would have been done without it.
using CustomGetter =
    std::function<Variable(const Getter& next, const std::string& full_name,
                           const std::optional<Shape>& shape, const VariableOptions& options)>;

/// What is left out is inherited from the scope around it.
struct VariableScopeOptions {
  Reuse reuse = Reuse::kNo;
  Initializer initializer = {};
  Regularizer regularizer = {};
  CustomGetter custom_getter = {};
};

/// Puts `name/` before the names that get_variable is given, and opens a NameScope. A name that
/// ends in a slash is entered from the root, and "/" is the root itself; an empty one stays where
/// it is.
class VariableScope : BuildScope {
 public:
  explicit VariableScope(std::string_view name, const VariableScopeOptions& options = {});
  /// As in "outer/inner/"; "/" for the root.
  const std::string& name() const { return name_; }

 private:
  std::string name_;
};

/// Makes or finds the variable of that name under the current VariableScope, in the current graph.
/// Name scopes do not count. It finds only what it made: see find_variable for the others.
Variable get_variable(std::string_view name, const std::optional<Shape>& shape = {},
                      const VariableOptions& options = {});

/// The variable whose operation has that name ("w" or "w:0"), however it was made or imported. A
/// resource variable is also found by its shared name.
std::optional<Variable> find_variable(const Graph& graph, std::string_view name);
/// Every variable of the graph, in a collection or not.
std::vector<Variable> all_variables(const Graph& graph);

using CollectionItem = std::variant<Variable, Output, Operation, std::string>;

void add_to_collection(const Graph& graph, const std::string& key, const CollectionItem& item);
/// With a `scope`, only the items at the start of whose names that regular expression matches.
std::vector<CollectionItem> get_collection(const Graph& graph, const std::string& key,
                                           std::string_view scope = {});
std::vector<Variable> global_variables(const Graph& graph, std::string_view scope = {});
std::vector<Variable> trainable_variables(const Graph& graph, std::string_view scope = {});

/// One operation that runs the initializers of these variables, or of all global ones.
Operation variables_initializer(const std::vector<Variable>& variables);
Operation global_variables_initializer(const Graph& graph);

enum class Users : std::uint8_t { kRefuse, kRemove };

/// Takes a variable, or operations, out of the graph, with whatever served only to compute them.
/// That frees their names, their collection entries, and their state in every Session; handles to
/// them then throw FAILED_PRECONDITION. If anything else uses them, this throws FAILED_PRECONDITION
/// with the users' names, or removes those too. Groups and savers do not count as users.
void remove(const Variable& variable, Users users = Users::kRefuse);
void remove(const Operation& operation, Users users = Users::kRefuse);
void remove(const std::vector<Operation>& operations, Users users = Users::kRefuse);

}  // namespace tailrace
