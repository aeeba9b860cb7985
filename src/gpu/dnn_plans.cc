#include "gpu/dnn_plans.h"

#include <algorithm>

namespace tailrace::gpu {
namespace {

constexpr size_t kPlansTried = 12;
constexpr int64_t kMostWorkspaceBytes = int64_t{2} << 30U;
// The numbers by which a plan knows its tensors.
constexpr std::array<int64_t, 3> kTensorIds{1, 2, 3};

// Everything in cuDNN's graph API is such a bag of attributes.
class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;
  using Type = cudnnBackendAttributeType_t;

  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t made = nullptr;
    check_dnn(cudnnBackendCreateDescriptor(type, &made));
    owned_.reset(made, cudnnBackendDestroyDescriptor);
  }

  cudnnBackendDescriptor_t get() const { return owned_.get(); }

  Descriptor& set(Name name, Type type, const void* values, int64_t count = 1) {
    check_dnn(cudnnBackendSetAttribute(get(), name, type, count, values));
    return *this;
  }
  template <class Value>
  Descriptor& set_one(Name name, Type type, Value value) {
    return set(name, type, &value);
  }
  Descriptor& set(Name name, const Ints& values) {
    return set(name, CUDNN_TYPE_INT64, values.data(), std::ssize(values));
  }
  Descriptor& set(Name name, const Descriptor& part) {
    parts_.push_back(part);
    return set_one(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, part.get());
  }
  bool try_finish() const { return cudnnBackendFinalize(get()) == CUDNN_STATUS_SUCCESS; }
  Descriptor& finish() {
    check_dnn(cudnnBackendFinalize(get()));
    return *this;
  }

  // Overwrites `values`, and drops those that it had no use for.
  template <class Value>
  std::vector<Value> read(Name name, Type type, std::vector<Value> values) const {
    int64_t count = 0;
    check_dnn(
        cudnnBackendGetAttribute(get(), name, type, std::ssize(values), &count, values.data()));
    values.resize(std::min<size_t>(count, values.size()));
    return values;
  }
  std::vector<Descriptor> read_parts(Name name, cudnnBackendDescriptorType_t type) const {
    int64_t count = 0;
    check_dnn(
        cudnnBackendGetAttribute(get(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &count, nullptr));
    std::vector<Descriptor> parts;
    std::vector<cudnnBackendDescriptor_t> handles;
    while (std::ssize(parts) < count) handles.push_back(parts.emplace_back(type).get());
    if (count == 0) return parts;
    parts.erase(parts.begin() + std::ssize(read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, handles)),
                parts.end());
    for (Descriptor& part : parts) part.parts_.push_back(*this);
    return parts;
  }

 private:
  std::vector<Descriptor> parts_;  // They must outlive it.
  std::shared_ptr<void> owned_;
};

Descriptor tensor_of(const Images& images, DType dtype, int64_t id) {
  constexpr int64_t kWidestLoad = 16;
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set_one(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, dnn_type(dtype))
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, images.dims)
      .set(CUDNN_ATTR_TENSOR_STRIDES, images.strides())
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, Ints{id})
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, Ints{kWidestLoad})
      .finish();
}

struct OperationNames {
  cudnnBackendDescriptorType_t type;
  Descriptor::Name image, filter, output, window, alpha, beta;
};

// By Pass.
constexpr OperationNames kOperations[] = {
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA}};

Descriptor graph_of(const DnnConvolution& c) {
  const bool is_double = c.dtype == kFloat64;
  const Descriptor window =
      Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
          .set_one(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE,
                   is_double ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT)
          .set_one(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
                   CUDNN_CROSS_CORRELATION)
          .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, Ints{std::ssize(c.strides)})
          .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, c.paddings)
          .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, c.paddings)
          .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, c.dilations)
          .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, c.strides)
          .finish();
  const OperationNames& names = kOperations[static_cast<int>(c.pass)];
  const Descriptor::Type scalar = is_double ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT;
  const Descriptor operation = Descriptor(names.type)
                                   .set(names.image, tensor_of(c.image, c.dtype, kTensorIds[0]))
                                   .set(names.filter, tensor_of(c.filter, c.dtype, kTensorIds[1]))
                                   .set(names.output, tensor_of(c.output, c.dtype, kTensorIds[2]))
                                   .set(names.window, window)
                                   .set(names.alpha, scalar, dnn_factor(c.dtype, true))
                                   .set(names.beta, scalar, dnn_factor(c.dtype, false))
                                   .finish();
  return Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation)
      .set_one(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, dnn())
      .finish();
}

std::vector<Descriptor> configurations(const Descriptor& graph, cudnnBackendHeurMode_t mode) {
  Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set_one(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
  if (!heuristic.try_finish()) return {};
  return heuristic.read_parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
}

bool is_acceptable(const Descriptor& configuration, const DnnConvolution& c, bool must_repeat) {
  const Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  configuration.read(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                     std::vector{engine.get()});
  const auto is_ruled_out = [&](cudnnBackendNumericalNote_t note) {
    return note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
           note == CUDNN_NUMERICAL_NOTE_FFT ||  // One NaN would spoil a whole image.
           (note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC && must_repeat) ||
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && c.dtype == kFloat32 && !c.allows_tf32);
  };
  const auto notes =
      engine.read(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                  std::vector<cudnnBackendNumericalNote_t>(CUDNN_NUMERICAL_NOTE_TYPE_COUNT));
  const auto habits =
      engine.read(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                  std::vector<cudnnBackendBehaviorNote_t>(CUDNN_BEHAVIOR_NOTE_TYPE_COUNT));
  // An engine that is compiled for the occasion takes a second to try.
  return std::ranges::none_of(notes, is_ruled_out) &&
         std::ranges::count(habits, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0;
}

std::optional<DnnPlan> plan_of(const Descriptor& configuration) {
  Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  plan.set_one(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, dnn())
      .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
  if (!plan.try_finish()) return {};
  const int64_t bytes =
      plan.read(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, Ints(1)).at(0);
  if (bytes > kMostWorkspaceBytes) return {};
  const auto start = [plan](cudaStream_t /*stream*/, const Word* words) {
    Descriptor tensors(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    tensors.set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, words, 3)
        .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, kTensorIds.data(), 3)
        .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, words + 3)
        .finish();
    check_dnn(cudnnBackendExecute(dnn(), plan.get(), tensors.get()));
  };
  return DnnPlan{routine_of(start), bytes};
}

std::vector<DnnPlan> acceptable_plans(const DnnConvolution& convolution) {
  const Descriptor graph = graph_of(convolution);
  std::vector<DnnPlan> plans;
  for (const bool must_repeat : {true, false}) {
    for (const auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      for (const Descriptor& configuration : configurations(graph, mode)) {
        if (plans.size() == kPlansTried ||
            !is_acceptable(configuration, convolution, must_repeat)) {
          continue;
        }
        if (auto plan = plan_of(configuration)) plans.push_back(std::move(*plan));
      }
      if (!plans.empty()) return plans;
    }
  }
  return plans;
}

}  // namespace

std::vector<DnnPlan> plans_for(const DnnConvolution& convolution) {
  dnn();
  try {
    return acceptable_plans(convolution);
  } catch (const Error& error) {
    if (error.code() == Code::kResourceExhausted) throw;
    return {};  // It refuses even to describe some.
  }
}

}  // namespace tailrace::gpu
