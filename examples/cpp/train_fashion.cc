// Trains a small convnet on Fashion-MNIST and exports it. Run it again to go on after a stop.
//
//     train_fashion DATA_FOLDER OUTPUT_FOLDER [STEPS]
//     tailrace label OUTPUT_FOLDER/model examples/demo/bag.png --labels examples/demo/labels.txt
//
// Debian's dataset-fashion-mnist puts the data in /usr/share/datasets/fashion-mnist.

#include <tailrace/ops.h>
#include <tailrace/tailrace.h>

#include <iostream>

using namespace tailrace;
using enum DType;

constexpr std::int64_t kBatch = 100;
constexpr std::int64_t kStepsBetweenSaves = 100;

// The contents of a gzipped IDX file, in batches.
Tensor read_batches(const std::string& path, int header_bytes, const Shape& shape, DType dtype) {
  const Graph graph;
  const GraphScope scope(graph);
  const Output file = ops::DecodeCompressed(ops::ReadFile(path), {.compression_type = "GZIP"});
  const Output bytes = ops::Slice(ops::DecodeRaw(file, kUInt8), {header_bytes}, {-1});
  return Session(graph).run({}, {ops::Cast(bytes, dtype)})[0].reshaped(shape);
}

struct Data {
  explicit Data(const std::string& prefix)
      : images(read_batches(prefix + "-images-idx3-ubyte.gz", 16, {kUnknown, kBatch, 28, 28, 1},
                            kFloat32)),
        labels(read_batches(prefix + "-labels-idx1-ubyte.gz", 8, {kUnknown, kBatch}, kInt64)) {}

  std::int64_t batches() const { return labels.dim(0); }
  Feeds batch(std::int64_t index, const Output& image, const Output& label) const {
    constexpr std::int64_t kPixels = kBatch * 28 * 28;
    return {{image, Tensor::of<float>({kBatch, 28, 28, 1},
                                      images.values<float>().subspan(index * kPixels, kPixels))},
            {label, Tensor::of<std::int64_t>(
                        {kBatch}, labels.values<std::int64_t>().subspan(index * kBatch, kBatch))}};
  }

  Tensor images;
  Tensor labels;
};

Output add_bias(const Output& x) {
  return ops::BiasAdd(
      x, get_variable("bias", Shape{x.shape()[-1]}, {.initializer = initializers::zeros()}));
}

Output convolve_and_pool(const char* name, const Output& x, int depth) {
  const VariableScope scope(name);
  const Variable kernel = get_variable("kernel", Shape{3, 3, x.shape()[-1], depth});
  const Output y = ops::Relu(add_bias(ops::Conv2D(x, kernel, {1, 1, 1, 1}, "SAME")));
  return ops::MaxPool(y, {1, 2, 2, 1}, {1, 2, 2, 1}, "SAME");
}

Output dense(const char* name, const Output& x, int width) {
  const VariableScope scope(name);
  return add_bias(ops::MatMul(x, get_variable("kernel", Shape{x.shape()[-1], width})));
}

void show_progress(std::int64_t step, std::int64_t steps, float loss) {
  const auto filled = static_cast<std::size_t>(40 * step / steps);
  std::cerr << "\r[" << std::string(filled, '#') << std::string(40 - filled, ' ') << "] step "
            << step << " of " << steps << ", loss " << loss << "   ";
}

void train_and_export(const std::string& data, const std::string& folder, std::int64_t steps) {
  Graph graph;
  const GraphScope scope(graph);
  set_random_seed(graph, 1);
  const Output image = graph.placeholder(kFloat32, {kUnknown, 28, 28, 1}, "image");
  const Output label = graph.placeholder(kInt64, {kUnknown}, "label");
  const Output features =
      convolve_and_pool("conv2", convolve_and_pool("conv1", image / 255, 16), 32);
  const Output hidden = ops::Relu(dense("hidden", ops::Reshape(features, {-1, 7 * 7 * 32}), 128));
  const Output logits = dense("logits", hidden, 10);
  const Output probabilities = ops::Softmax(logits);
  const Output loss = ops::Mean(ops::SparseSoftmaxCrossEntropyWithLogits(logits, label).loss, 0);
  const Output accuracy =
      ops::Mean(ops::Cast(ops::Equal(ops::ArgMax(logits, 1), label), kFloat32), 0);
  const Variable step = train::global_step(graph);
  const Operation learn = train::Optimizer::adam(train::cosine_decay(0.004, step, steps))
                              .minimize(loss, {.global_step = step});

  Session session(graph);
  const Saver saver;
  if (const auto checkpoint = latest_checkpoint(folder)) {
    std::cerr << "resuming from " << *checkpoint << '\n';
    saver.restore(session, *checkpoint);
  } else {
    session.run({}, {}, {global_variables_initializer(graph)});
  }
  SummaryWriter events(folder);
  events.graph(graph);

  const Data training(data + "/train");
  for (auto done = step.eval(session).item<std::int64_t>(); done < steps;) {
    const Feeds batch = training.batch(done % training.batches(), image, label);
    const float value = session.run(batch, {loss}, {learn})[0].item<float>();
    events.scalar("loss", value, ++done);
    show_progress(done, steps, value);
    if (done % kStepsBetweenSaves == 0 || done == steps)
      saver.save(session, folder + "/fashion", done);
  }

  const Data test(data + "/t10k");
  double total = 0;
  for (std::int64_t i = 0; i < test.batches(); ++i) {
    total += session.run(test.batch(i, image, label), {accuracy})[0].item<float>();
  }
  std::cout << "\ntest accuracy: " << 100 * total / static_cast<double>(test.batches()) << "%\n";
  export_saved_model(
      session, folder + "/model",
      {{"serving_default",
        {.inputs = {{"image", image}}, .outputs = {{"probabilities", probabilities}}}}});
}

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: train_fashion DATA_FOLDER OUTPUT_FOLDER [STEPS]");
  train_and_export(argv[1], argv[2], argc > 3 ? std::stoll(argv[3]) : 2400);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
