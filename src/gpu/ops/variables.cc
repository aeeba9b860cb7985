// Reading and updating variables that are on the device.

#include "gpu/ops/table.h"
#include "gpu/rows.h"
#include "graph/registry.h"
#include "ops/array/indexing.h"
#include "ops/state/update.h"

namespace tailrace::gpu {
namespace {

// Statements in the names of the op's inputs, and of its one switch, if it has one.
struct Update {
  std::string_view name;
  std::string_view statements;
  const char* flag = "";
};

constexpr Update kOptimizers[] = {
    {"GradientDescent", "var -= delta * alpha;"},
    {"Momentum",
     "accum = accum * momentum + grad; "
     "var -= flag ? grad * lr + accum * momentum * lr : accum * lr;",
     "use_nesterov"},
    {"KerasMomentum",
     "accum = accum * momentum - grad * lr; var += flag ? accum * momentum - grad * lr : accum;",
     "use_nesterov"},
    {"Adam",
     "m += (grad - m) * (1 - beta1); v += (grad * grad - v) * (1 - beta2); "
     "const W alpha = lr * sqrt(1 - beta2_power) / (1 - beta1_power); "
     "var -= (flag ? grad * (1 - beta1) + beta1 * m : m) * alpha / (sqrt(v) + epsilon);",
     "use_nesterov"},
    {"AdamWithAmsgrad",
     "m += (grad - m) * (1 - beta1); v += (grad * grad - v) * (1 - beta2); "
     "vhat = vhat < v ? v : vhat; "
     "var -= m * (lr * sqrt(1 - beta2_power) / (1 - beta1_power)) / (sqrt(vhat) + epsilon);"},
    {"AdaMax",
     "m += (grad - m) * (1 - beta1); v = beta2 * v < fabs(grad) ? fabs(grad) : beta2 * v; "
     "var -= lr / (1 - beta1_power) * (m / (v + epsilon));"},
    {"Adagrad", "if (flag) accum += grad * grad; var -= grad * lr / sqrt(accum);", "update_slots"},
    {"AdagradV2", "if (flag) accum += grad * grad; var -= grad * lr / (sqrt(accum) + epsilon);",
     "update_slots"},
    {"RMSProp",
     "ms += (grad * grad - ms) * (1 - rho); "
     "mom = mom * momentum + grad * lr / sqrt(ms + epsilon); var -= mom;"},
    {"CenteredRMSProp",
     "ms += (grad * grad - ms) * (1 - rho); mg += (grad - mg) * (1 - rho); "
     "mom = mom * momentum + grad * lr / sqrt(ms - mg * mg + epsilon); var -= mom;"},
    {"Adadelta",
     "accum = accum * rho + grad * grad * (1 - rho); "
     "const W update = sqrt(accum_update + epsilon) / sqrt(accum + epsilon) * grad; "
     "var -= update * lr; accum_update = accum_update * rho + update * update * (1 - rho);"},
};

constexpr Update kAccumulations[] = {{"AssignAdd", "ref += value;"},
                                     {"AssignSub", "ref -= value;"},
                                     {"AssignAddVariableOp", "resource += value;"},
                                     {"AssignSubVariableOp", "resource -= value;"}};

// The variables come first. Of the other inputs, one has the shape of what changes, and the rest
// are scalars, or in a sparse update, the indices of the rows that change.
class Updating {
 public:
  Updating(const Update& update, const Use& use) : addresses_(use.site.inputs().size()) {
    const std::vector<Parameter>& parameters = use.site.op().type()->signature().inputs;
    for (int i = 0; i < std::ssize(parameters); ++i) {
      if (parameters[i].is_ref || parameters[i].dtype == kResource) {
        ++variables_;
      } else if (parameters[i].name == "indices") {
        indices_ = i;
      } else {
        dtype_ = use.input(i).dtype;
        if (use.input(i).rank() > 0) shape_ = use.input(i).shape;
      }
    }
    if (!is_possible()) return;
    std::vector<Map::Term> terms;
    for (int i = 0; i < std::ssize(parameters); ++i) {
      const std::string& name = parameters[i].name;
      if (i < variables_) terms.push_back(whole(name, dtype_, shape_, Map::Use::kUpdated));
      if (i >= variables_ && i != indices_) {
        terms.push_back(spread(name, dtype_, use.input(i).shape, shape_));
      }
    }
    const bool flag = use.attrs().get_or(update.flag, false);
    map_ = {shape_, terms, fmt::format("constexpr bool flag = {}; {}", flag, update.statements)};
  }

  bool is_possible() const { return kRealTypes.has(dtype_) && shape_.elements() > 0; }

  void operator()(DeviceCall& c) {
    const Shape held = variable_of(c.input(0), dtype_).shape();
    bool fits = held == (is_sparse() ? with_dim(shape_, 0, held.rank() > 0 ? held[0] : 0) : shape_);
    for (int i = 1; i < variables_; ++i) fits &= variable_of(c.input(i), dtype_).shape() == held;
    std::optional<Scattering> put_back;
    if (fits && is_sparse()) {
      Ints rows;
      read_rows(c.on_host(indices_), held[0], rows);
      fits = !put_back.emplace(rows).repeats_a_row();
    }
    if (!fits) {
      c.decline();
      return;
    }

    addresses_.resize(variables_);
    for (int i = variables_; i < c.site().inputs().size(); ++i) {
      if (i != indices_) addresses_.push_back(address_of(c.on_device(i)));
    }
    std::vector<Tensor> rows;
    for (int i = 0; i < variables_; ++i) {
      VariableState& variable = variable_in(c.input(i));
      variable.place_on(device());  // A slot goes where its variable is.
      const Tensor& value = variable.update_on_device();
      addresses_[i] =
          address_of(put_back ? rows.emplace_back(gathered(value, c.on_device(indices_))) : value);
    }
    map_(addresses_);
    for (int i = 0; put_back && i < variables_; ++i) {
      (*put_back)(rows[i], 0, variable_in(c.input(i)).update_on_device());
    }
    if (c.site().num_outputs() > 0) c.set_output(0, c.input(0));
  }

 private:
  bool is_sparse() const { return indices_ > 0; }

  int variables_ = 0;
  int indices_ = 0;
  DType dtype_ = kInvalid;
  Shape shape_;
  Map map_;
  Words addresses_;
};

DeviceKernel updating(const Update& update, const Use& use) {
  Updating kernel(update, use);
  if (!kernel.is_possible()) return {};
  return kernel;
}

DeviceKernel read(const Use& /*use*/) {
  return [](DeviceCall& c) {
    c.set_output(0, variable_of(c.input(0), c.site().dtype()).read_on_device());
  };
}

}  // namespace

void add_variables(OpList& list) {
  const auto maker_of = [](const Update& update) {
    return [&update](const Use& use) { return updating(update, use); };
  };
  for (const Update& update : kOptimizers) {
    for (const char* form : {"Apply", "ResourceApply", "SparseApply", "ResourceSparseApply"}) {
      list.add({fmt::format("{}{}", form, update.name)}, maker_of(update));
    }
  }
  for (const Update& update : kAccumulations) list.add({update.name}, maker_of(update));
  list.add({"ReadVariableOp", "_ReadReference"}, read);
}

}  // namespace tailrace::gpu
