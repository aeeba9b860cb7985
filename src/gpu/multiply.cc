#include "gpu/multiply.h"

#include <cublasLt.h>

#include "gpu/memo.h"

// The library's matrices are column-major, so it computes the transpose: b' a'.

namespace tailrace::gpu {
namespace {

constexpr uint64_t kMostWorkspaceBytes = uint64_t{32} << 20U;
constexpr int kAlgorithmsTried = 8;

void check_blas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(status == CUBLAS_STATUS_ALLOC_FAILED ? Code::kResourceExhausted : Code::kInternal,
       "cuBLASLt: {}", cublasLtGetStatusString(status));
}

cublasLtHandle_t library() {
  static auto* const handle = [] {
    cublasLtHandle_t made = nullptr;
    check_blas(cublasLtCreate(&made));
    return made;
  }();
  return handle;
}

cudaDataType_t data_type(DType dtype) {
  if (kHalves.has(dtype)) return dtype == kFloat16 ? CUDA_R_16F : CUDA_R_16BF;
  return dtype == kFloat64 ? CUDA_R_64F : CUDA_R_32F;
}

template <class Setter, class Handle, class Name, class Value>
void set(Setter setter, const std::shared_ptr<Handle>& owner, Name name, Value value) {
  check_blas(setter(owner.get(), name, &value, sizeof(value)));
}

// The library's description of a product, and of as much of an epilogue as it is to do.
class Description {
 public:
  Description(const Product& p, const Epilogue& fused)
      : is_double_(p.dtype == kFloat64),
        is_half_(kHalves.has(p.dtype)),
        has_bias_(fused.has_bias()),
        has_residual_(fused.has_residual()),
        a_(p.transposes_a ? layout(p, p.m, p.k, p.repeats_a) : layout(p, p.k, p.m, p.repeats_a)),
        b_(p.transposes_b ? layout(p, p.k, p.n, p.repeats_b) : layout(p, p.n, p.k, p.repeats_b)),
        y_(layout(p, p.n, p.m, false)) {
    const cublasComputeType_t single =
        p.dtype == kFloat32 && p.allows_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    cublasLtMatmulDesc_t made = nullptr;
    check_blas(cublasLtMatmulDescCreate(&made, is_double_ ? CUBLAS_COMPUTE_64F : single,
                                        data_type(wide_dtype(p.dtype))));
    operation_.reset(made, cublasLtMatmulDescDestroy);
    describe(CUBLASLT_MATMUL_DESC_TRANSA, p.transposes_b ? CUBLAS_OP_T : CUBLAS_OP_N);
    describe(CUBLASLT_MATMUL_DESC_TRANSB, p.transposes_a ? CUBLAS_OP_T : CUBLAS_OP_N);
    const auto with_bias = fused.is_relu() ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
    const auto without = fused.is_relu() ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT;
    describe(CUBLASLT_MATMUL_DESC_EPILOGUE, has_bias_ ? with_bias : without);
  }

  // The likeliest first.
  std::vector<cublasLtMatmulHeuristicResult_t> algorithms(const Tensor* bias) const {
    if (has_bias_) describe(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias->raw());
    cublasLtMatmulPreference_t made = nullptr;
    check_blas(cublasLtMatmulPreferenceCreate(&made));
    const Owned<cublasLtMatmulPreference_t> preference(made, cublasLtMatmulPreferenceDestroy);
    set(cublasLtMatmulPreferenceSetAttribute, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
        kMostWorkspaceBytes);
    if (is_half_) {  // Partial sums stay in float32.
      set(cublasLtMatmulPreferenceSetAttribute, preference,
          CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
    }
    std::vector<cublasLtMatmulHeuristicResult_t> found(kAlgorithmsTried);
    int count = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(library(), operation_.get(), b_.get(), a_.get(), y_.get(),
                                       y_.get(), made, kAlgorithmsTried, found.data(), &count);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) check_blas(status);
    found.resize(count);
    return found;
  }

  // The words are a, b, y, the bias, the residual and the workspace.
  void start(const cublasLtMatmulHeuristicResult_t& algorithm, cudaStream_t stream,
             const Word* words) const {
    static constexpr std::array kSingles{0.0F, 1.0F};
    static constexpr std::array kDoubles{0.0, 1.0};
    const auto factor = [&](bool is_one) -> const void* {
      if (is_double_) return &kDoubles[is_one ? 1 : 0];
      return &kSingles[is_one ? 1 : 0];
    };
    if (has_bias_) describe(CUBLASLT_MATMUL_DESC_BIAS_POINTER, pointer_in(words[3]));
    check_blas(cublasLtMatmul(library(), operation_.get(), factor(true), pointer_in(words[1]),
                              b_.get(), pointer_in(words[0]), a_.get(), factor(has_residual_),
                              pointer_in(words[has_residual_ ? 4 : 2]), y_.get(),
                              pointer_in(words[2]), y_.get(), &algorithm.algo, pointer_in(words[5]),
                              algorithm.workspaceSize, stream));
  }

 private:
  static Owned<cublasLtMatrixLayout_t> layout(const Product& p, int64_t rows, int64_t columns,
                                              bool repeats) {
    cublasLtMatrixLayout_t made = nullptr;
    check_blas(cublasLtMatrixLayoutCreate(&made, data_type(p.dtype), rows, columns, rows));
    Owned<cublasLtMatrixLayout_t> owned(made, cublasLtMatrixLayoutDestroy);
    if (p.batch == 1) return owned;
    set(cublasLtMatrixLayoutSetAttribute, owned, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
        static_cast<int32_t>(p.batch));
    set(cublasLtMatrixLayoutSetAttribute, owned, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
        repeats ? int64_t{0} : rows * columns);
    return owned;
  }

  template <class Value>
  void describe(cublasLtMatmulDescAttributes_t name, Value value) const {
    set(cublasLtMatmulDescSetAttribute, operation_, name, value);
  }

  bool is_double_;
  bool is_half_;
  bool has_bias_;
  bool has_residual_;
  Owned<cublasLtMatrixLayout_t> a_;
  Owned<cublasLtMatrixLayout_t> b_;
  Owned<cublasLtMatrixLayout_t> y_;
  Owned<cublasLtMatmulDesc_t> operation_;
};

struct Way {
  Routine routine;
  int64_t workspace_bytes;
  bool fuses_epilogue;
};

std::vector<Way> ways_of(const Product& product, const Epilogue& epilogue, const Tensor* bias) {
  std::vector<Way> ways;
  for (const bool fuses : {true, false}) {
    if (fuses && !epilogue.suits_library()) continue;
    const Description description(product, fuses ? epilogue : Epilogue());
    for (const auto& algorithm : description.algorithms(bias)) {
      const auto start = [=](cudaStream_t stream, const Word* words) {
        description.start(algorithm, stream, words);
      };
      ways.push_back({routine_of(start), static_cast<int64_t>(algorithm.workspaceSize), fuses});
    }
  }
  return ways;
}

}  // namespace

void multiply(const Product& p, const Tensor& a, const Tensor& b, Tensor& y,
              const Epilogue& epilogue, const Epilogue::Inputs& inputs) {
  const auto push = [&](const Way& way) {
    const auto optional = [&](const Tensor* tensor) {
      return way.fuses_epilogue && tensor != nullptr ? address_of(*tensor) : 0;
    };
    const Tensor workspace =
        way.workspace_bytes > 0 ? device().allocate(kUInt8, {way.workspace_bytes}) : Tensor();
    device().queue.push(way.routine,
                        {address_of(a), address_of(b), address_of(y), optional(inputs.bias),
                         optional(inputs.residual), address_of(workspace)});
    if (way.fuses_epilogue) {
      epilogue.apply_rest(y);
    } else {
      epilogue.apply(inputs, y);
    }
  };
  static auto* const best = new Memo<std::array<Word, 11>, Way>;
  const std::array<Word, 11> key{p.m,
                                 p.n,
                                 p.k,
                                 p.batch,
                                 p.allows_tf32,
                                 p.transposes_a,
                                 p.transposes_b,
                                 p.repeats_a,
                                 p.repeats_b,
                                 epilogue.kind(),
                                 static_cast<Word>(p.dtype)};
  push(best->find_or_make(key, [&] {
    const Queue::Turn turn(device().queue);
    const std::vector<Way> ways = ways_of(p, epilogue, inputs.bias);
    const double operations = static_cast<double>(y.size()) * static_cast<double>(p.k);
    const auto way = device().fastest(ways.size(), operations, [&](size_t i) { push(ways[i]); });
    if (!way) fail(Code::kUnimplemented, "cuBLASLt cannot multiply {} by {}", a.shape(), b.shape());
    return ways[*way];
  }));
}

}  // namespace tailrace::gpu
