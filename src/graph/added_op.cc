#include "graph/added_op.h"

#include <dlfcn.h>

#include <algorithm>
#include <list>

#include "graph/attrs.h"
#include "graph/bound_op.h"
#include "tailrace/custom_op.h"

namespace tailrace {
namespace {

// What one library added.
struct Load {
  std::vector<const OpType*> ops;
  bool has_kernels = false;
  std::optional<Error> error;
};

thread_local Load* current_load = nullptr;

struct Tables {
  std::recursive_mutex mutex;
  std::map<std::string, std::list<AddedKernel>> kernels;
  std::mutex loading;
  std::map<void*, Load> loads;
};

Tables& tables() {
  static auto* const kTables = new Tables;
  return *kTables;
}

struct AddedType : OpType {
  using OpType::OpType;

  std::function<void(const Site&)> infer;
};

struct Instance : Object {
  explicit Instance(AddedKernel::Compute made) : compute(std::move(made)) {}
  std::string describe() const override { return "a custom op's kernel"; }

  AddedKernel::Compute compute;
};

struct AddedOp : Op {
  // Without state, one instance serves the node in every Session.
  mutable std::mutex mutex = {};
  mutable Handle instance = {};
};

const AddedKernel& kernel_for(const BoundOp& op) {
  const auto meets = [&](const auto& constraint) {
    const auto allows = [&](DType dtype) { return constraint.second.has(dtype); };
    const Attr& attr = op.attrs().at(constraint.first);
    return attr.is_list() ? std::ranges::all_of(attr.as<std::vector<DType>>(), allows)
                          : allows(attr.as<DType>());
  };
  const std::lock_guard lock(tables().mutex);
  const AddedKernel* best = nullptr;
  for (const AddedKernel& kernel : tables().kernels[op.name()]) {
    if (kernel.label == op.attrs().get_or<std::string>("_kernel", "") &&
        std::ranges::all_of(kernel.constraints, meets) &&
        (best == nullptr || kernel.priority > best->priority)) {
      best = &kernel;
    }
  }
  if (best == nullptr) {
    fail(Code::kNotFound, "no CPU kernel is registered for {} with {}", op.name(),
         to_string(op.attrs()));
  }
  return *best;
}

Handle instance_for(const AddedOp& op, const Site& site) {
  const auto make = [&]() -> Handle {
    return std::make_shared<Instance>(kernel_for(site.op()).create(site));
  };
  if (site.op().is_stateful()) return site.own_object(make);
  const std::lock_guard lock(op.mutex);
  if (!op.instance) op.instance = make();
  return op.instance;
}

// The rest of a plan relies on the signature and the shape rule.
void give_outputs(std::vector<Tensor> outputs, Call& call) {
  if (std::ssize(outputs) != call.num_outputs()) {
    fail(Code::kInternal, "its kernel gave {} outputs, not {}", outputs.size(), call.num_outputs());
  }
  for (int i = 0; i < call.num_outputs(); ++i) {
    const Fact& promised = call.site().output(i);
    Tensor& given = outputs[i];
    if (!given) fail(Code::kInternal, "its kernel did not give output {}", i);
    if (given.dtype() != promised.dtype || !compatible(given.shape(), promised.shape)) {
      fail(Code::kInternal, "its kernel gave {}{} as output {}, which must be {}{}", given.dtype(),
           given.shape(), i, promised.dtype, promised.shape);
    }
    call.set_output(i, std::move(given));
  }
}

constexpr OpCode kAddedCode{
    .traits = kNeverFolded,
    .create = [](const Attrs& attrs) -> const Op* { return new AddedOp{{attrs}}; },
    .destroy = [](const Op* op) { delete static_cast<const AddedOp*>(op); },
    .infer =
        [](const Op& /*op*/, const Site& site) {
          const auto& type = static_cast<const AddedType&>(*site.op().type());
          if (type.infer) type.infer(site);
        },
    .kernel = [](const Op& op, const Site& site, DType /*computed*/) -> Kernel {
      return [instance = instance_for(static_cast<const AddedOp&>(op), site)](Call& call) {
        give_outputs(static_cast<const Instance&>(*instance).compute(call), call);
      };
    }};

[[noreturn]] void fail_to_open(const std::string& library, std::string_view reason) {
  // As they are mangled.
  constexpr std::array kNamespaces = {"10tensorflow", "3tsl", "4absl", "6google8protobuf"};
  const size_t symbol = reason.find("undefined symbol: _Z");
  const auto is_named = [&](const char* name) {
    return reason.find(name, symbol) != std::string_view::npos;
  };
  if (std::ranges::any_of(kNamespaces, is_named)) {
    fail(Code::kUnimplemented,
         "the plugin '{}' needs TensorFlow's C++ library, which Tailrace does not have; write it "
         "against the C API of tensorflow/c/ops.h and kernels.h instead ({})",
         library, reason.substr(symbol));
  }
  fail(Code::kNotFound, "cannot load the plugin '{}': {}", library, reason);
}

template <class Item, class Inputs, class Convert>
std::vector<Item> list_of(const Inputs& inputs, const Convert& convert) {
  std::vector<Item> list;
  list.reserve(inputs.size());
  for (int i = 0; i < inputs.size(); ++i) list.push_back(std::invoke(convert, inputs[i]));
  return list;
}

}  // namespace

void define_op(OpSignature signature, std::function<void(const Site&)> infer) {
  if (std::ranges::any_of(signature.inputs, &Parameter::is_ref) ||
      std::ranges::any_of(signature.outputs, &Parameter::is_ref)) {
    fail(Code::kUnimplemented, "{} is a custom op, so it cannot take or give references",
         signature.name);
  }
  auto type = std::make_unique<AddedType>(kAddedCode, std::move(signature));
  type->infer = std::move(infer);
  add_op(*type);
  const OpType* kept = type.release();
  if (current_load != nullptr) current_load->ops.push_back(kept);
}

void add_kernel(const std::string& op_name, AddedKernel kernel) {
  const std::lock_guard lock(tables().mutex);
  const OpType* type = find_op(op_name);
  if (type != nullptr && type->code().kernel != kAddedCode.kernel) define_op(type->signature(), {});
  tables().kernels[op_name].push_back(std::move(kernel));
  if (current_load != nullptr) current_load->has_kernels = true;
}

void while_loading(FunctionRef<void()> registration) {
  try {
    registration();
  } catch (const Error& error) {
    if (current_load != nullptr && !current_load->error) current_load->error = error;
    throw;
  }
}

std::vector<const OpType*> load_ops(const std::string& library) {
  require(!library.empty(), "a plugin's path cannot be empty");
  const std::lock_guard lock(tables().loading);
  Load load;
  current_load = &load;
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle != nullptr && !tables().loads.contains(handle) && !load.has_kernels) {
    if (void* start = dlsym(handle, "TF_InitKernel")) reinterpret_cast<void (*)()>(start)();
  }
  current_load = nullptr;
  if (handle == nullptr) fail_to_open(library, dlerror());
  if (dlsym(handle, "SE_InitPlugin") != nullptr) {
    fail(Code::kUnimplemented, "the plugin '{}' adds a device; Tailrace takes only ops", library);
  }
  const Load& first = tables().loads.try_emplace(handle, std::move(load)).first->second;
  if (first.error) fail(first.error->code(), "the plugin '{}': {}", library, first.error->what());
  return first.ops;
}

std::vector<std::string> load_plugin(const std::filesystem::path& library) {
  std::vector<std::string> names;
  for (const OpType* type : load_ops(library)) names.push_back(type->name());
  return names;
}

void register_op(CustomOp op) {
  const OpSignature signature = parse_signature(op.signature);
  require(static_cast<bool>(op.run), "the op {} needs a function to run", signature.name);
  const AddedKernel::Compute compute = [run = std::move(op.run)](const Call& call) {
    return run(list_of<Tensor>(call.inputs(), snapshot), call.site().op().attrs());
  };
  const std::lock_guard lock(tables().mutex);
  define_op(signature, [shapes = std::move(op.shapes)](const Site& site) {
    if (shapes) site.answer(shapes(list_of<Shape>(site.inputs(), &Fact::shape), site.op().attrs()));
  });
  add_kernel(signature.name,
             {[compute](const Site& /*site*/) { return AddedKernel::Compute(compute); }});
}

}  // namespace tailrace
