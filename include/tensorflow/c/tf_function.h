/* Gradients, loops and functions. */

#ifndef TENSORFLOW_C_TF_FUNCTION_H_
#define TENSORFLOW_C_TF_FUNCTION_H_

#include "tensorflow/c/tf_graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Adds operations that compute the gradient of the sum of `y` with respect to each of `x`, and puts
 * them in `dy`; an oper is NULL where none flows. `dx` weights `y`, and may be NULL for ones. The
 * prefix must be free; NULL picks "gradients", "gradients_1" and so on. */
void TF_AddGradients(TF_Graph* graph, TF_Output* y, int ny, TF_Output* x, int nx, TF_Output* dx,
                     TF_Status* status, TF_Output* dy);
void TF_AddGradientsWithPrefix(TF_Graph* graph, const char* prefix, TF_Output* y, int ny,
                               TF_Output* x, int nx, TF_Output* dx, TF_Status* status,
                               TF_Output* dy);

/* A loop that is being built. Its condition and body are graphs of their own, each with an input
 * for every loop variable. The caller builds in them, and sets the three fields that say so. */
typedef struct TF_WhileParams {
  const int ninputs;
  TF_Graph* const cond_graph;
  const TF_Output* const cond_inputs;
  TF_Output cond_output; /* To be set: a scalar bool. */
  TF_Graph* const body_graph;
  const TF_Output* const body_inputs;
  TF_Output* const body_outputs; /* To be set: the variables' next values. */
  const char* name;              /* To be set: the scope of the loop's operations. */
} TF_WhileParams;

TF_WhileParams TF_NewWhile(TF_Graph* graph, TF_Output* initial, int count, TF_Status* status);
/* Call one of these once. Both free what TF_NewWhile made. `outputs` gets the final values. */
void TF_FinishWhile(const TF_WhileParams* params, TF_Status* status, TF_Output* outputs);
void TF_AbortWhile(const TF_WhileParams* params);

/* A function belongs to no graph. To call it, copy it into one and use its name as an op. */
typedef struct TF_Function TF_Function;
/* There are none: pass NULL. */
typedef struct TF_FunctionOptions TF_FunctionOptions;

/* The body is `opers`, or with `num_opers` -1 the whole graph, less the operations that give the
 * inputs. The names of outputs, and the description, may be NULL. Every call runs the control
 * outputs. The function carries along the functions that it uses. */
TF_Function* TF_GraphToFunction(const TF_Graph* graph, const char* name,
                                unsigned char append_hash_to_name, int num_opers,
                                const TF_Operation* const* opers, int num_inputs,
                                const TF_Output* inputs, int num_outputs, const TF_Output* outputs,
                                const char* const* output_names, const TF_FunctionOptions* options,
                                const char* description, TF_Status* status);
TF_Function* TF_GraphToFunctionWithControlOutputs(
    const TF_Graph* graph, const char* name, unsigned char append_hash_to_name, int num_opers,
    const TF_Operation* const* opers, int num_inputs, const TF_Output* inputs, int num_outputs,
    const TF_Output* outputs, const char* const* output_names, int num_control_outputs,
    const TF_Operation* const* control_outputs, const char* const* control_output_names,
    const TF_FunctionOptions* options, const char* description, TF_Status* status);
TF_Function* TF_FunctionImportFunctionDef(const void* function_def, size_t length,
                                          TF_Status* status);
void TF_DeleteFunction(TF_Function* function);

const char* TF_FunctionName(TF_Function* function);
void TF_FunctionToFunctionDef(TF_Function* function, TF_Buffer* function_def, TF_Status* status);
void TF_FunctionSetAttrValueProto(TF_Function* function, const char* name, const void* attr_value,
                                  size_t length, TF_Status* status);
void TF_FunctionGetAttrValueProto(TF_Function* function, const char* name, TF_Buffer* attr_value,
                                  TF_Status* status);

/* Fails if the name stands for another function there. `gradient` may be NULL. It is only noted for
 * exports: TF_AddGradients differentiates the function's body. */
void TF_GraphCopyFunction(TF_Graph* graph, const TF_Function* function, const TF_Function* gradient,
                          TF_Status* status);
int TF_GraphNumFunctions(TF_Graph* graph);
/* Returns how many it wrote. The caller owns them. */
int TF_GraphGetFunctions(TF_Graph* graph, TF_Function** functions, int room, TF_Status* status);

#ifdef __cplusplus
}
#endif

#endif
