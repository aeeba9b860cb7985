// Usage: fuzzer TARGET FOLDER [libFuzzer's flags]. The target's seeds are added to the folder. With
// files in its place, it runs just those.

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "fuzz/targets.h"

using namespace tailrace::fuzz;

namespace {

Target target;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

int LLVMFuzzerInitialize(int* argc, char*** argv) {
  tailrace::require(*argc >= 3, "usage: fuzzer TARGET FOLDER [FLAG...]");
  const std::string_view name = (*argv)[1];
  const std::vector<Target> targets = all_targets();
  const auto found = std::ranges::find(targets, name, &Target::name);
  tailrace::require(found != targets.end(), "there is no target '{}'", name);
  target = *found;
  const std::filesystem::path corpus = (*argv)[2];
  if (is_directory(corpus)) {
    for (const std::string& seed : target.seeds()) {
      std::ofstream(corpus / fmt::format("seed-{:x}", std::hash<std::string>()(seed))) << seed;
    }
  }
  (*argv)[1] = (*argv)[0];
  ++*argv;
  --*argc;
  return 0;
}

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try_input(target, {data, size});
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  if (target.takes_any_bytes && seed % 2 == 0) return LLVMFuzzerMutate(data, size, room);
  Random random(seed);
  std::string input(data, data + size);
  do {
    target.mutate(input, random);
  } while (below(3, random) == 0);
  return input.size() <= room ? input.copy(reinterpret_cast<char*>(data), room) : size;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
