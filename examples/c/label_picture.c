/* Says what a picture shows, with a frozen GraphDef and TensorFlow's C API.
 *
 *     cc label_picture.c -o label_picture $(pkg-config --cflags --libs tensorflow)
 *     ./label_picture ../demo/fashion.pb image probabilities ../demo/labels.txt ../demo/bag.png
 *
 * The model takes [1, height, width, channels]. Two more arguments give the mean that is subtracted
 * from each pixel, 0 by default, and what the pixel is then divided by, 1. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tensorflow/c/c_api.h>

static TF_Status* status;

static void die(const char* what, const char* detail) {
  fprintf(stderr, "%s%s\n", what, detail);
  exit(1);
}

static void check(void) {
  if (TF_GetCode(status) != TF_OK) die(TF_Message(status), "");
}

/* With a NUL after the contents. */
static char* read_file(const char* path, size_t* size) {
  FILE* file = fopen(path, "rb");
  const long length = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
  char* bytes = length >= 0 ? calloc((size_t)length + 1, 1) : NULL;
  *size = (size_t)length;
  if (!bytes || fseek(file, 0, SEEK_SET) != 0 || fread(bytes, 1, *size, file) != *size) {
    die("cannot read ", path);
  }
  fclose(file);
  return bytes;
}

static TF_Output finish(TF_OperationDescription* description) {
  const TF_Output output = {TF_FinishOperation(description, status), 0};
  check();
  return output;
}

/* A scalar, or with a count above 1 a vector. */
static TF_Output constant(TF_Graph* graph, const char* name, TF_DataType type, const void* values,
                          int64_t count) {
  const size_t size = (size_t)count * TF_DataTypeSize(type);
  TF_Tensor* tensor = TF_AllocateTensor(type, &count, count > 1, size);
  TF_OperationDescription* description = TF_NewOperation(graph, "Const", name);
  memcpy(TF_TensorData(tensor), values, size);
  TF_SetAttrTensor(description, "value", tensor, status);
  TF_SetAttrType(description, "dtype", type);
  TF_DeleteTensor(tensor);
  return finish(description);
}

static TF_OperationDescription* binary(TF_Graph* graph, const char* op, TF_Output a, TF_Output b) {
  TF_OperationDescription* description = TF_NewOperation(graph, op, op);
  TF_AddInput(description, a);
  TF_AddInput(description, b);
  return description;
}

/* Deletes the value and the graph. */
static TF_Tensor* run(TF_Graph* graph, TF_Output input, TF_Tensor* value, TF_Output output) {
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_Session* session = TF_NewSession(graph, options, status);
  TF_Tensor* result = NULL;
  check();
  TF_SessionRun(session, NULL, &input, &value, 1, &output, &result, 1, NULL, 0, NULL, status);
  check();
  TF_DeleteSession(session, status);
  TF_DeleteSessionOptions(options);
  TF_DeleteTensor(value);
  TF_DeleteGraph(graph);
  return result;
}

/* Decodes and resizes a JPEG or PNG file, with a graph of its own. */
static TF_Tensor* prepare(const char* path, const int64_t shape[4], float mean, float divisor) {
  const int32_t axis = 0;
  const int32_t size[2] = {(int32_t)shape[1], (int32_t)shape[2]};
  TF_Graph* graph = TF_NewGraph();
  TF_OperationDescription* step = TF_NewOperation(graph, "Placeholder", "file");
  TF_SetAttrType(step, "dtype", TF_STRING);
  const TF_Output file = finish(step);

  step = TF_NewOperation(graph, "DecodeJpeg", "decode");
  TF_AddInput(step, file);
  TF_SetAttrInt(step, "channels", shape[3]);
  TF_Output x = finish(step);
  x = finish(binary(graph, "ExpandDims", x, constant(graph, "axis", TF_INT32, &axis, 1)));
  step = binary(graph, "ResizeBilinear", x, constant(graph, "size", TF_INT32, size, 2));
  TF_SetAttrBool(step, "half_pixel_centers", 1);
  x = finish(step);
  x = finish(binary(graph, "Sub", x, constant(graph, "mean", TF_FLOAT, &mean, 1)));
  x = finish(binary(graph, "Div", x, constant(graph, "divisor", TF_FLOAT, &divisor, 1)));

  size_t length = 0;
  char* bytes = read_file(path, &length);
  TF_Tensor* contents = TF_AllocateTensor(TF_STRING, NULL, 0, sizeof(TF_TString));
  TF_TString_Init(TF_TensorData(contents));
  TF_TString_Copy(TF_TensorData(contents), bytes, length);
  free(bytes);
  return run(graph, file, contents, x);
}

static TF_Graph* import(const char* path) {
  size_t length = 0;
  char* bytes = read_file(path, &length);
  const TF_Buffer definition = {bytes, length, NULL};
  TF_Graph* graph = TF_NewGraph();
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_GraphImportGraphDef(graph, &definition, options, status);
  check();
  TF_DeleteImportGraphDefOptions(options);
  free(bytes);
  return graph;
}

static TF_Output output_named(TF_Graph* graph, const char* name) {
  const TF_Output output = {TF_GraphOperationByName(graph, name), 0};
  if (!output.oper) die("the model has no operation named ", name);
  return output;
}

static void print_best(const TF_Tensor* result, const char* labels_path) {
  const float* scores = TF_TensorData(result);
  const int64_t count = TF_TensorElementCount(result);
  if (TF_TensorType(result) != TF_FLOAT || count == 0)
    die("the output is not a list of scores", "");
  int64_t best = 0;
  for (int64_t i = 1; i < count; ++i) best = scores[i] > scores[best] ? i : best;

  size_t length = 0;
  char* labels = read_file(labels_path, &length);
  const char* line = labels;
  for (int64_t i = 0; i < best; ++i) {
    line = strchr(line, '\n');
    if (!line) die("there are too few lines in ", labels_path);
    ++line;
  }
  printf("%.*s (%.1f%%)\n", (int)strcspn(line, "\r\n"), line, 100 * scores[best]);
  free(labels);
}

int main(int argc, char** argv) {
  if (argc != 6 && argc != 8) die(argv[0], " MODEL INPUT OUTPUT LABELS PICTURE [MEAN DIVISOR]");
  status = TF_NewStatus();
  TF_Graph* model = import(argv[1]);
  const TF_Output input = output_named(model, argv[2]);
  const TF_Output output = output_named(model, argv[3]);
  int64_t shape[4];
  TF_GraphGetTensorShape(model, input, shape, 4, status);
  check();

  const float mean = argc == 8 ? strtof(argv[6], NULL) : 0;
  const float divisor = argc == 8 ? strtof(argv[7], NULL) : 1;
  TF_Tensor* result = run(model, input, prepare(argv[5], shape, mean, divisor), output);
  print_best(result, argv[4]);
  TF_DeleteTensor(result);
  TF_DeleteStatus(status);
  return 0;
}
