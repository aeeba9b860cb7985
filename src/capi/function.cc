// Gradients, loops and functions.

#include "capi/attrs.h"
#include "graph/import.h"
#include "graph/serialized.h"
#include "model/differentiation.h"
#include "model/loop_draft.h"
#include "tailrace/gradients.h"

using namespace tailrace;
using namespace tailrace::capi;

namespace {

std::vector<TF_Output> outputs_to_c(const Outputs& outputs) {
  std::vector<TF_Output> list;
  for (const Output& output : outputs) {
    list.push_back(output ? to_c(GraphState::of(output.operation).value_of(output))
                          : TF_Output{nullptr, -1});
  }
  return list;
}

// All that a TF_WhileParams points to. It is found again as the condition's graph.
struct PendingLoop : TF_Graph {
  explicit PendingLoop(const LoopDraft& loop) : TF_Graph{loop.condition.graph}, draft(loop) {}

  LoopDraft draft;
  TF_Graph body{draft.body.graph};
  std::vector<TF_Output> condition_inputs = outputs_to_c(draft.condition.variables);
  std::vector<TF_Output> body_inputs = outputs_to_c(draft.body.variables);
  std::vector<TF_Output> body_outputs{body_inputs.size(), TF_Output{nullptr, -1}};
};

}  // namespace

void TF_AddGradients(TF_Graph* graph, TF_Output* y, int ny, TF_Output* x, int nx, TF_Output* dx,
                     TF_Status* status, TF_Output* dy) {
  TF_AddGradientsWithPrefix(graph, nullptr, y, ny, x, nx, dx, status, dy);
}

void TF_AddGradientsWithPrefix(TF_Graph* graph, const char* prefix, TF_Output* y, int ny,
                               TF_Output* x, int nx, TF_Output* dx, TF_Status* status,
                               TF_Output* dy) {
  const auto lock = graph->state().lock();
  guarded(status, [&] {
    refuse_integers_without_rule(values_of(y, ny), values_of(x, nx));
    const GradientOptions options{.initial = outputs_in(graph->graph, dx, dx != nullptr ? ny : 0),
                                  .prefix = std::string(text_of(prefix))};
    std::ranges::copy(outputs_to_c(gradients(outputs_in(graph->graph, y, ny),
                                             outputs_in(graph->graph, x, nx), options)),
                      dy);
  });
}

TF_WhileParams TF_NewWhile(TF_Graph* graph, TF_Output* initial, int count, TF_Status* status) {
  return guarded(status, [&] {
    auto* loop = new PendingLoop(LoopDraft(outputs_in(graph->graph, initial, count)));
    return TF_WhileParams{.ninputs = count,
                          .cond_graph = loop,
                          .cond_inputs = loop->condition_inputs.data(),
                          .cond_output = {nullptr, -1},
                          .body_graph = &loop->body,
                          .body_inputs = loop->body_inputs.data(),
                          .body_outputs = loop->body_outputs.data()};
  });
}

void TF_FinishWhile(const TF_WhileParams* params, TF_Status* status, TF_Output* outputs) {
  guarded(status, [&] {
    require(params->cond_graph != nullptr, "TF_NewWhile did not make this loop");
    require(params->cond_output.oper != nullptr, "the loop's cond_output is not set");
    for (int i = 0; i < params->ninputs; ++i) {
      require(params->body_outputs[i].oper != nullptr, "the loop's body_outputs[{}] is not set", i);
    }
    const LoopDraft& draft = static_cast<const PendingLoop*>(params->cond_graph)->draft;
    const Outputs finals =
        draft.finish(outputs_in(draft.condition.graph, &params->cond_output, 1)[0],
                     outputs_in(draft.body.graph, params->body_outputs, params->ninputs),
                     std::string(text_of(params->name)));
    std::ranges::copy(outputs_to_c(finals), outputs);
  });
  TF_AbortWhile(params);
}

void TF_AbortWhile(const TF_WhileParams* params) {
  delete static_cast<PendingLoop*>(params->cond_graph);
}

TF_Function* TF_GraphToFunction(const TF_Graph* graph, const char* name,
                                unsigned char append_hash_to_name, int num_opers,
                                const TF_Operation* const* opers, int num_inputs,
                                const TF_Output* inputs, int num_outputs, const TF_Output* outputs,
                                const char* const* output_names, const TF_FunctionOptions* options,
                                const char* description, TF_Status* status) {
  return TF_GraphToFunctionWithControlOutputs(
      graph, name, append_hash_to_name, num_opers, opers, num_inputs, inputs, num_outputs, outputs,
      output_names, 0, nullptr, nullptr, options, description, status);
}

TF_Function* TF_GraphToFunctionWithControlOutputs(
    const TF_Graph* graph, const char* name, unsigned char append_hash_to_name, int num_opers,
    const TF_Operation* const* opers, int num_inputs, const TF_Output* inputs, int num_outputs,
    const TF_Output* outputs, const char* const* output_names, int num_control_outputs,
    const TF_Operation* const* control_outputs, const char* const* control_output_names,
    const TF_FunctionOptions* /*options*/, const char* description, TF_Status* status) {
  const auto lock = graph->state().lock();
  return guarded(status, [&] {
    const auto names = [](const char* const* texts, int count) {
      return strings_of(texts, texts != nullptr ? count : 0);
    };
    std::vector<Node*> body;
    if (num_opers == -1) {
      for (const auto& node : graph->state().nodes()) body.push_back(node.get());
    } else {
      body = nodes_of(opers, num_opers);
    }
    const FunctionSpec spec{
        .name = std::string(text_of(name)),
        .append_hash = append_hash_to_name != 0,
        .nodes = std::move(body),
        .inputs = values_of(inputs, num_inputs),
        .outputs = values_of(outputs, num_outputs),
        .output_names = names(output_names, num_outputs),
        .control_outputs = nodes_of(control_outputs, num_control_outputs),
        .control_output_names = names(control_output_names, num_control_outputs),
        .description = std::string(text_of(description))};
    return new TF_Function{to_function(graph->state(), spec)};
  });
}

TF_Function* TF_FunctionImportFunctionDef(const void* function_def, size_t length,
                                          TF_Status* status) {
  return guarded(status,
                 [&] { return new TF_Function{parse_function(bytes_of(function_def, length))}; });
}

void TF_DeleteFunction(TF_Function* function) { delete function; }

const char* TF_FunctionName(TF_Function* function) { return function->function.name().c_str(); }

void TF_FunctionToFunctionDef(TF_Function* function, TF_Buffer* function_def, TF_Status* status) {
  guarded(status, [&] { fill(function_def, serialized(function->function)); });
}

void TF_FunctionSetAttrValueProto(TF_Function* function, const char* name, const void* attr_value,
                                  size_t length, TF_Status* status) {
  guarded(status, [&] {
    set_attr(function->function, std::string(text_of(name)), bytes_of(attr_value, length));
  });
}

void TF_FunctionGetAttrValueProto(TF_Function* function, const char* name, TF_Buffer* attr_value,
                                  TF_Status* status) {
  guarded(status, [&] {
    fill(attr_value, serialized_attr(function->function, std::string(text_of(name))));
  });
}

void TF_GraphCopyFunction(TF_Graph* graph, const TF_Function* function, const TF_Function* gradient,
                          TF_Status* status) {
  const auto lock = graph->state().lock();
  guarded(status, [&] {
    require(function != nullptr, "the function is null");
    add_function(graph->state(), function->function,
                 gradient != nullptr ? &gradient->function : nullptr);
  });
}

int TF_GraphNumFunctions(TF_Graph* graph) {
  const auto lock = graph->state().lock();
  return static_cast<int>(graph->state().library().functions().size());
}

int TF_GraphGetFunctions(TF_Graph* graph, TF_Function** functions, int room, TF_Status* status) {
  const auto lock = graph->state().lock();
  int count = 0;
  guarded(status, [&] {
    const FunctionLibrary& library = graph->state().library();
    for (const auto& function : at_most(room, library.functions())) {
      functions[count] = new TF_Function{with_nested({function, &function->definition()}, library)};
      ++count;
    }
  });
  return count;
}
