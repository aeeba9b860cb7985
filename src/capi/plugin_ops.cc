// A plugin's definitions of ops, and their shape functions.

#include <algorithm>

#include "capi/attrs.h"
#include "graph/added_op.h"
#include "graph/op_spec.h"
#include "tensorflow/c/ops.h"

using namespace tailrace;
using namespace tailrace::capi;

struct TF_OpDefinitionBuilder : Unfinished {
  OpSpec spec;
  void (*infer)(TF_ShapeInferenceContext*, TF_Status*) = nullptr;
};

struct TF_ShapeInferenceContext {
  const Site& site;
  Shapes outputs;
};

struct TF_ShapeHandle {
  Shape shape = Shape::unknown();
};

struct TF_DimensionHandle {
  int64_t value = kUnknown;
};

namespace {

int as_axis(int64_t number) {
  return static_cast<int>(std::clamp<int64_t>(number, -Shape::kMaxRank - 1, Shape::kMaxRank + 1));
}

}  // namespace

TF_OpDefinitionBuilder* TF_NewOpDefinitionBuilder(const char* op) {
  return guarded(nullptr,
                 [&] { return new TF_OpDefinitionBuilder{{}, {std::string(text_of(op))}}; });
}

void TF_RegisterOpDefinition(TF_OpDefinitionBuilder* builder, TF_Status* status) {
  const std::unique_ptr<TF_OpDefinitionBuilder> owned(builder);
  const auto infer = [function = builder->infer](const Site& site) {
    if (function == nullptr) return;
    TF_ShapeInferenceContext context{site, Shapes(site.num_outputs(), Shape::unknown())};
    TF_Status outcome;
    function(&context, &outcome);
    if (outcome.code != TF_OK) throw to_error(outcome);
    site.answer(context.outputs);
  };
  guarded(status, [&] {
    while_loading([&] {
      builder->check();
      define_op(to_signature(builder->spec), infer);
    });
  });
}

void TF_DeleteOpDefinitionBuilder(TF_OpDefinitionBuilder* builder) { delete builder; }

void TF_OpDefinitionBuilderAddInput(TF_OpDefinitionBuilder* builder, const char* spec) {
  builder->attempt(nullptr, [&] { builder->spec.inputs.emplace_back(text_of(spec)); });
}

void TF_OpDefinitionBuilderAddOutput(TF_OpDefinitionBuilder* builder, const char* spec) {
  builder->attempt(nullptr, [&] { builder->spec.outputs.emplace_back(text_of(spec)); });
}

void TF_OpDefinitionBuilderAddAttr(TF_OpDefinitionBuilder* builder, const char* spec) {
  builder->attempt(nullptr, [&] { builder->spec.attrs.emplace_back(text_of(spec)); });
}

void TF_OpDefinitionBuilderSetIsStateful(TF_OpDefinitionBuilder* builder, bool is_stateful) {
  builder->spec.is_stateful = is_stateful;
}

void TF_OpDefinitionBuilderSetShapeInferenceFunction(TF_OpDefinitionBuilder* builder,
                                                     void (*infer)(TF_ShapeInferenceContext*,
                                                                   TF_Status*)) {
  builder->infer = infer;
}

void TF_OpDefinitionBuilderSetIsCommutative(TF_OpDefinitionBuilder*, bool) {}
void TF_OpDefinitionBuilderSetIsAggregate(TF_OpDefinitionBuilder*, bool) {}
void TF_OpDefinitionBuilderSetAllowsUninitializedInput(TF_OpDefinitionBuilder*, bool) {}
void TF_OpDefinitionBuilderDeprecated(TF_OpDefinitionBuilder*, int, const char*) {}

TF_ShapeHandle* TF_NewShapeHandle() { return new (std::nothrow) TF_ShapeHandle; }

TF_ShapeHandle* TF_ShapeInferenceContextScalar(TF_ShapeInferenceContext* /*context*/) {
  return new (std::nothrow) TF_ShapeHandle{Shape()};
}

TF_ShapeHandle* TF_ShapeInferenceContextVectorFromSize(TF_ShapeInferenceContext* /*context*/,
                                                       size_t size) {
  return guarded(nullptr, [&] { return new TF_ShapeHandle{{static_cast<int64_t>(size)}}; });
}

void TF_DeleteShapeHandle(TF_ShapeHandle* shape) { delete shape; }
TF_DimensionHandle* TF_NewDimensionHandle() { return new (std::nothrow) TF_DimensionHandle; }
void TF_DeleteDimensionHandle(TF_DimensionHandle* dim) { delete dim; }

int64_t TF_ShapeInferenceContextNumInputs(TF_ShapeInferenceContext* context) {
  return context->site.inputs().size();
}

void TF_ShapeInferenceContextGetInput(TF_ShapeInferenceContext* context, int index,
                                      TF_ShapeHandle* result, TF_Status* status) {
  guarded(status, [&] {
    require(index >= 0 && index < context->site.inputs().size(), "there is no input {}", index);
    result->shape = context->site.input(index).shape;
  });
}

void TF_ShapeInferenceContext_GetAttrType(TF_ShapeInferenceContext* context, const char* name,
                                          TF_DataType* value, TF_Status* status) {
  guarded(status, [&] { AttrReader(context->site.op(), name).read(value); });
}

void TF_ShapeInferenceContextSetOutput(TF_ShapeInferenceContext* context, int index,
                                       TF_ShapeHandle* shape, TF_Status* status) {
  guarded(status, [&] {
    require(index >= 0 && index < std::ssize(context->outputs), "there is no output {}", index);
    context->outputs[index] = shape->shape;
  });
}

void TF_ShapeInferenceContextSetUnknownShape(TF_ShapeInferenceContext* context, TF_Status* status) {
  guarded(status, [&] { std::ranges::fill(context->outputs, Shape::unknown()); });
}

int TF_ShapeInferenceContextRankKnown(TF_ShapeInferenceContext* /*context*/,
                                      TF_ShapeHandle* shape) {
  return shape->shape.has_rank();
}

int64_t TF_ShapeInferenceContextRank(TF_ShapeInferenceContext* /*context*/, TF_ShapeHandle* shape) {
  return shape->shape.rank();
}

void TF_ShapeInferenceContextDim(TF_ShapeInferenceContext* /*context*/, TF_ShapeHandle* shape,
                                 int64_t index, TF_DimensionHandle* result) {
  result->value = guarded(nullptr, kUnknown, [&] { return shape->shape[as_axis(index)]; });
}

int TF_DimensionHandleValueKnown(TF_DimensionHandle* dim) { return dim->value != kUnknown; }
int64_t TF_DimensionHandleValue(TF_DimensionHandle* dim) { return dim->value; }

void TF_ShapeInferenceContextWithRank(TF_ShapeInferenceContext* /*context*/, TF_ShapeHandle* shape,
                                      int64_t rank, TF_ShapeHandle* result, TF_Status* status) {
  guarded(status, [&] { result->shape = with_rank(shape->shape, as_axis(rank), "a tensor"); });
}

void TF_ShapeInferenceContextWithRankAtLeast(TF_ShapeInferenceContext* /*context*/,
                                             TF_ShapeHandle* shape, int64_t rank,
                                             TF_ShapeHandle* result, TF_Status* status) {
  guarded(status,
          [&] { result->shape = with_rank_at_least(shape->shape, as_axis(rank), "a tensor"); });
}

void TF_ShapeInferenceContextWithRankAtMost(TF_ShapeInferenceContext* /*context*/,
                                            TF_ShapeHandle* shape, int64_t rank,
                                            TF_ShapeHandle* result, TF_Status* status) {
  guarded(status,
          [&] { result->shape = with_rank_at_most(shape->shape, as_axis(rank), "a tensor"); });
}

void TF_ShapeInferenceContextSubshape(TF_ShapeInferenceContext* /*context*/, TF_ShapeHandle* shape,
                                      int64_t begin, int64_t end, TF_ShapeHandle* result,
                                      TF_Status* status) {
  guarded(status, [&] { result->shape = subshape(shape->shape, as_axis(begin), as_axis(end)); });
}

void TF_ShapeInferenceContextConcatenateShapes(TF_ShapeInferenceContext* /*context*/,
                                               TF_ShapeHandle* first, TF_ShapeHandle* second,
                                               TF_ShapeHandle* result, TF_Status* status) {
  guarded(status, [&] { result->shape = first->shape + second->shape; });
}
