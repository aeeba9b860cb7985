// A plugin's kernels: registering, creating and running them.

#include <condition_variable>

#include "capi/attrs.h"
#include "graph/added_op.h"
#include "graph/serialized.h"
#include "runtime/devices.h"
#include "tensorflow/c/kernels.h"

using namespace tailrace;
using namespace tailrace::capi;

struct TF_OpKernelConstruction {
  const Site& site;
  TF_Status failure = {};
};

struct TF_OpKernelContext {
  const Tensor& input(int index) const {
    if (index < 0 || index >= call.inputs().size())
      fail(Code::kOutOfRange, "there is no input {}", index);
    return call.input(index);
  }
  Tensor& output(int index) {
    if (index < 0 || index >= call.num_outputs())
      fail(Code::kOutOfRange, "there is no output {}", index);
    return outputs[index];
  }

  const Call& call;
  std::vector<Tensor> outputs;
  TF_Status failure = {};
};

struct TF_AsyncOpKernelDoneCallback {
  std::mutex mutex;
  std::condition_variable changed;
  bool is_done = false;
};

namespace {

struct Functions {
  void* (*create)(TF_OpKernelConstruction*);
  void (*compute)(void*, TF_OpKernelContext*);
  void (*compute_async)(void*, TF_OpKernelContext*, TF_AsyncOpKernelDoneCallback*);
  void (*destroy)(void*);
};

std::vector<Tensor> compute(const Functions& functions, void* state, const Call& call) {
  TF_OpKernelContext context{call, std::vector<Tensor>(call.num_outputs())};
  if (functions.compute != nullptr) {
    functions.compute(state, &context);
  } else {
    TF_AsyncOpKernelDoneCallback done;
    functions.compute_async(state, &context, &done);
    std::unique_lock lock(done.mutex);
    done.changed.wait(lock, [&] { return done.is_done; });
  }
  if (context.failure.code != TF_OK) throw to_error(context.failure);
  return std::move(context.outputs);
}

AddedKernel::Compute create(const Functions& functions, const Site& site) {
  TF_OpKernelConstruction construction{site};
  const std::shared_ptr<void> state(
      functions.create != nullptr ? functions.create(&construction) : nullptr,
      [destroy = functions.destroy](void* made) {
        if (destroy != nullptr) destroy(made);
      });
  if (construction.failure.code != TF_OK) throw to_error(construction.failure);
  return [functions, state](const Call& call) { return compute(functions, state.get(), call); };
}

void note_failure(const TF_Status& status, TF_Status& first) {
  if (first.code == TF_OK) TF_SetStatus(&first, status.code, status.message.c_str());
}

TF_StringView view_of(std::string_view text) { return {text.data(), text.size()}; }

AttrReader attr_of(const TF_OpKernelConstruction* construction, const char* name) {
  return {construction->site.op(), name};
}

}  // namespace

struct TF_KernelBuilder : Unfinished {
  static TF_KernelBuilder* make(const char* op, const char* device, Functions functions) {
    return guarded(nullptr, [&] {
      return new TF_KernelBuilder{
          {},
          std::string(text_of(op)),
          text_of(device) == "CPU",
          functions.compute != nullptr || functions.compute_async != nullptr,
          {[functions](const Site& site) { return create(functions, site); }}};
    });
  }

  std::string op;
  bool is_for_cpu;
  bool computes;
  AddedKernel kernel;
};

TF_KernelBuilder* TF_NewKernelBuilder(const char* op, const char* device,
                                      void* (*create)(TF_OpKernelConstruction*),
                                      void (*compute)(void*, TF_OpKernelContext*),
                                      void (*destroy)(void*)) {
  return TF_KernelBuilder::make(op, device, {create, compute, nullptr, destroy});
}

TF_KernelBuilder* TF_NewAsyncKernelBuilder(const char* op, const char* device,
                                           void* (*create)(TF_OpKernelConstruction*),
                                           void (*compute)(void*, TF_OpKernelContext*,
                                                           TF_AsyncOpKernelDoneCallback*),
                                           void (*destroy)(void*)) {
  return TF_KernelBuilder::make(op, device, {create, nullptr, compute, destroy});
}

void TF_RunAsyncOpKernelDoneCallback(TF_AsyncOpKernelDoneCallback* done) {
  const std::lock_guard lock(done->mutex);
  done->is_done = true;
  done->changed.notify_one();
}

void TF_KernelBuilder_TypeConstraint(TF_KernelBuilder* builder, const char* attr, TF_DataType type,
                                     TF_Status* status) {
  builder->attempt(status, [&] {
    DTypes& allowed = builder->kernel.constraints[std::string(text_of(attr))];
    allowed = allowed | dtype_from_number(type);
  });
}

void TF_KernelBuilder_Label(TF_KernelBuilder* builder, const char* label) {
  builder->attempt(nullptr, [&] { builder->kernel.label = text_of(label); });
}

void TF_KernelBuilder_Priority(TF_KernelBuilder* builder, int32_t priority) {
  builder->kernel.priority = priority;
}

void TF_KernelBuilder_HostMemory(TF_KernelBuilder*, const char*) {}

void TF_RegisterKernelBuilder(const char* /*kernel_name*/, TF_KernelBuilder* builder,
                              TF_Status* status) {
  const std::unique_ptr<TF_KernelBuilder> owned(builder);
  guarded(status, [&] {
    while_loading([&] {
      builder->check();
      require(builder->computes, "the kernel of {} has no function to compute with", builder->op);
      if (builder->is_for_cpu) add_kernel(builder->op, std::move(builder->kernel));
    });
  });
}

void TF_DeleteKernelBuilder(TF_KernelBuilder* builder) { delete builder; }

void TF_OpKernelConstruction_Failure(TF_OpKernelConstruction* construction, TF_Status* status) {
  note_failure(*status, construction->failure);
}

TF_StringView TF_OpKernelConstruction_GetName(TF_OpKernelConstruction* construction) {
  return view_of(construction->site.node_name());
}

TF_Buffer* TF_OpKernelConstruction_GetNodeDef(TF_OpKernelConstruction* construction,
                                              TF_Status* status) {
  return guarded(status, [&] {
    const Site& site = construction->site;
    return new_buffer(serialized(
        Node{.name = std::string(site.node_name()), .op = {std::shared_ptr<void>(), &site.op()}}));
  });
}

bool TF_OpKernelConstruction_HasAttr(TF_OpKernelConstruction* construction, const char* name,
                                     TF_Status* status) {
  return guarded(status,
                 [&] { return construction->site.op().attrs().find(text_of(name)) != nullptr; });
}

void TF_OpKernelConstruction_GetAttrSize(TF_OpKernelConstruction* construction, const char* name,
                                         int32_t* list_size, int32_t* total_size,
                                         TF_Status* status) {
  *list_size = *total_size = -1;
  guarded(status, [&] {
    const TF_AttrMetadata metadata = attr_of(construction, name).metadata();
    *list_size = static_cast<int32_t>(metadata.list_size);
    *total_size = static_cast<int32_t>(metadata.total_size);
  });
}

void TF_OpKernelConstruction_GetAttrInt32(TF_OpKernelConstruction* construction, const char* name,
                                          int32_t* value, TF_Status* status) {
  guarded(status, [&] { attr_of(construction, name).read(value); });
}

void TF_OpKernelConstruction_GetAttrInt32List(TF_OpKernelConstruction* construction,
                                              const char* name, int32_t* values, int room,
                                              TF_Status* status) {
  guarded(status, [&] { attr_of(construction, name).read_list(values, room); });
}

void TF_OpKernelConstruction_GetAttrInt64(TF_OpKernelConstruction* construction, const char* name,
                                          int64_t* value, TF_Status* status) {
  guarded(status, [&] { attr_of(construction, name).read(value); });
}

void TF_OpKernelConstruction_GetAttrInt64List(TF_OpKernelConstruction* construction,
                                              const char* name, int64_t* values, int room,
                                              TF_Status* status) {
  guarded(status, [&] { attr_of(construction, name).read_list(values, room); });
}

void TF_OpKernelConstruction_GetAttrFloat(TF_OpKernelConstruction* construction, const char* name,
                                          float* value, TF_Status* status) {
  guarded(status, [&] { attr_of(construction, name).read(value); });
}

void TF_OpKernelConstruction_GetAttrFloatList(TF_OpKernelConstruction* construction,
                                              const char* name, float* values, int room,
                                              TF_Status* status) {
  guarded(status, [&] { attr_of(construction, name).read_list(values, room); });
}

void TF_OpKernelConstruction_GetAttrBool(TF_OpKernelConstruction* construction, const char* name,
                                         unsigned char* value, TF_Status* status) {
  guarded(status, [&] { attr_of(construction, name).read(value); });
}

void TF_OpKernelConstruction_GetAttrBoolList(TF_OpKernelConstruction* construction,
                                             const char* name, unsigned char* values, int room,
                                             TF_Status* status) {
  guarded(status, [&] { attr_of(construction, name).read_list(values, room); });
}

void TF_OpKernelConstruction_GetAttrType(TF_OpKernelConstruction* construction, const char* name,
                                         TF_DataType* value, TF_Status* status) {
  guarded(status, [&] { attr_of(construction, name).read(value); });
}

void TF_OpKernelConstruction_GetAttrTypeList(TF_OpKernelConstruction* construction,
                                             const char* name, TF_DataType* values, int room,
                                             TF_Status* status) {
  guarded(status, [&] { attr_of(construction, name).read_list(values, room); });
}

void TF_OpKernelConstruction_GetAttrTensor(TF_OpKernelConstruction* construction, const char* name,
                                           TF_Tensor** value, TF_Status* status) {
  guarded(status, [&] { attr_of(construction, name).read(value); });
}

void TF_OpKernelConstruction_GetAttrTensorList(TF_OpKernelConstruction* construction,
                                               const char* name, TF_Tensor** values, int room,
                                               TF_Status* status) {
  guarded(status, [&] { attr_of(construction, name).read_list(values, room); });
}

void TF_OpKernelConstruction_GetAttrString(TF_OpKernelConstruction* construction, const char* name,
                                           char* value, size_t room, TF_Status* status) {
  guarded(status, [&] { attr_of(construction, name).read_string(value, room); });
}

void TF_OpKernelConstruction_GetAttrStringList(TF_OpKernelConstruction* construction,
                                               const char* name, char** values, size_t* lengths,
                                               int room, void* storage, size_t storage_size,
                                               TF_Status* status) {
  guarded(status, [&] {
    attr_of(construction, name).read_strings(values, lengths, room, storage, storage_size);
  });
}

TF_Buffer* TF_OpKernelConstruction_GetAttrFunction(TF_OpKernelConstruction* construction,
                                                   const char* name, TF_Status* status) {
  return guarded(status, [&] {
    return new_buffer(serialized(attr_of(construction, name).attr().as<FunctionName>()));
  });
}

void TF_OpKernelContext_Failure(TF_OpKernelContext* context, TF_Status* status) {
  note_failure(*status, context->failure);
}

TF_StringView TF_GetOpKernelName(TF_OpKernelContext* context) {
  return view_of(context->call.site().node_name());
}

TF_StringView TF_GetDeviceName(TF_OpKernelContext* /*context*/) { return view_of(kFirstCpu); }
int TF_GetDeviceId(TF_OpKernelContext* /*context*/) { return 0; }
int TF_NumInputs(TF_OpKernelContext* context) { return context->call.inputs().size(); }
int TF_NumOutputs(TF_OpKernelContext* context) { return context->call.num_outputs(); }

TF_DataType TF_InputDatatype(TF_OpKernelContext* context, int index) {
  return guarded(nullptr, [&] { return to_c(context->input(index).dtype()); });
}

void TF_GetInput(TF_OpKernelContext* context, int index, TF_Tensor** tensor, TF_Status* status) {
  *tensor = guarded(status, [&] { return new TF_Tensor{snapshot(context->input(index))}; });
}

void TF_InputRange(TF_OpKernelContext* context, const char* name, TF_InputRange_Args* range) {
  range->start = range->stop = -1;
  guarded(range->status, [&] {
    std::tie(range->start, range->stop) = context->call.site().op().input_range(text_of(name));
  });
}

TF_DataType TF_ExpectedOutputDataType(TF_OpKernelContext* context, int index) {
  return guarded(nullptr, [&] { return to_c(context->call.site().dtype(index)); });
}

void TF_SetOutput(TF_OpKernelContext* context, int index, const TF_Tensor* tensor,
                  TF_Status* status) {
  guarded(status, [&] { context->output(index) = tensor_of(tensor); });
}

TF_Tensor* TF_AllocateOutput(TF_OpKernelContext* context, int index, TF_DataType /*type*/,
                             const int64_t* dims, int num_dims, size_t /*length*/,
                             TF_Status* status) {
  return guarded(status, [&] {
    Tensor& output = context->output(index);
    output = uninitialized(context->call.site().dtype(index), Shape(items(dims, num_dims)));
    return new TF_Tensor{output};
  });
}

TF_Tensor* TF_ForwardInputOrAllocateOutput(TF_OpKernelContext* context, const int* /*candidates*/,
                                           int /*num_candidates*/, int index, const int64_t* dims,
                                           int num_dims, int* forwarded, TF_Status* status) {
  if (forwarded != nullptr) *forwarded = -1;
  return TF_AllocateOutput(context, index, TF_ExpectedOutputDataType(context, index), dims,
                           num_dims, 0, status);
}

TF_Tensor* TF_GetMutableOutput(TF_OpKernelContext* context, int index, TF_Status* status) {
  return guarded(status, [&] {
    require(static_cast<bool>(context->output(index)), "output {} has not been given", index);
    return new TF_Tensor{context->output(index)};
  });
}

TF_Tensor* TF_AllocateTemp(TF_OpKernelContext* /*context*/, TF_DataType type, const int64_t* dims,
                           int num_dims, TF_AllocatorAttributes* /*attributes*/,
                           TF_Status* status) {
  return guarded(status, [&] {
    return new TF_Tensor{uninitialized(dtype_from_number(type), Shape(items(dims, num_dims)))};
  });
}

bool TF_IsHostMemoryInput(TF_OpKernelContext* context, int index, TF_Status* status) {
  return guarded(status, [&] {
    context->input(index);  // Checks the index.
    return true;
  });
}

bool TF_IsHostMemoryOutput(TF_OpKernelContext* context, int index, TF_Status* status) {
  return guarded(status, [&] {
    context->output(index);  // Checks the index.
    return true;
  });
}
