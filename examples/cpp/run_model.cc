// Runs the demo's classifier on a blank picture: run_model examples/demo/fashion.pb

#include <tailrace/tailrace.h>

#include <iostream>

int main(int argc, char** argv) try {
  const auto model = tailrace::Model::load(argc > 1 ? argv[1] : "fashion.pb");
  const tailrace::Tensor image(tailrace::DType::kFloat32, {1, 28, 28, 1});
  const auto outputs = model.run({{"image", image}});
  std::cout << to_string(outputs.at("probabilities")) << '\n';
} catch (const tailrace::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
