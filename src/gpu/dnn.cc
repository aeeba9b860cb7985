#include "gpu/dnn.h"

#include <algorithm>

namespace tailrace::gpu {

void check_dnn(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 256> reason{};
  cudnnGetLastErrorString(reason.data(), reason.size());
  const bool is_full = status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  fail(is_full ? Code::kResourceExhausted : Code::kInternal, "cuDNN: {} {}",
       cudnnGetErrorString(status), reason.data());
}

cudnnHandle_t dnn() {
  static auto* const handle = [] {
    cudnnHandle_t made = nullptr;
    check_dnn(cudnnCreate(&made));
    check_dnn(cudnnSetStream(made, device().queue.stream()));
    return made;
  }();
  return handle;
}

cudnnDataType_t dnn_type(DType dtype) {
  if (kHalves.has(dtype)) return dtype == kFloat16 ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16;
  return dtype == kFloat64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
}

const void* dnn_factor(DType dtype, bool is_one) {
  static constexpr std::array kSingles{0.0F, 1.0F};
  static constexpr std::array kDoubles{0.0, 1.0};
  if (dtype == kFloat64) return &kDoubles[is_one ? 1 : 0];
  return &kSingles[is_one ? 1 : 0];
}

DnnCall::DnnCall(std::function<cudnnStatus_t(const Word*)> call)
    : routine_(routine_of([call = std::move(call)](cudaStream_t /*stream*/, const Word* words) {
        check_dnn(call(words));
      })) {}

bool DnnCall::operator()(DeviceCall& c, std::initializer_list<Word> arguments) {
  const auto push = [&](size_t /*way*/) { device().queue.push(routine_, arguments); };
  if (!works_) {
    works_ = device().fastest(1, 0, push).has_value();
  } else if (*works_) {
    push(0);
  }
  if (!*works_) c.decline();
  return *works_;
}

Ints Images::strides() const {
  if (channels_first) return strides_of(Shape(dims));
  Ints stored = dims;
  std::rotate(stored.begin() + 1, stored.begin() + 2, stored.end());
  Ints steps = strides_of(Shape(stored));
  std::rotate(steps.begin() + 1, steps.end() - 1, steps.end());
  return steps;
}

Owned<cudnnTensorDescriptor_t> Images::descriptor(DType dtype) const {
  cudnnTensorDescriptor_t made = nullptr;
  check_dnn(cudnnCreateTensorDescriptor(&made));
  Owned<cudnnTensorDescriptor_t> owned(made, cudnnDestroyTensorDescriptor);
  const Ints wide_steps = strides();
  const std::vector<int> sizes(dims.begin(), dims.end());
  const std::vector<int> steps(wide_steps.begin(), wide_steps.end());
  check_dnn(cudnnSetTensorNdDescriptor(made, dnn_type(dtype), static_cast<int>(sizes.size()),
                                       sizes.data(), steps.data()));
  return owned;
}

}  // namespace tailrace::gpu
