#include "base/module.h"

#include <dlfcn.h>

#include <array>
#include <climits>

#include "base/error.h"

namespace tailrace {
namespace {

// The loader's own record, which stays right if the engine was found by a relative path.
std::string engine_folder() {
  Dl_info engine{};
  void* handle = nullptr;
  std::array<char, PATH_MAX> folder{};
  if (dladdr1(reinterpret_cast<void*>(&engine_folder), &engine, &handle, RTLD_DL_LINKMAP) == 0 ||
      dlinfo(handle, RTLD_DI_ORIGIN, folder.data()) != 0) {
    fail(Code::kInternal, "cannot tell where libtailrace.so is");
  }
  return folder.data();
}

}  // namespace

void* module_symbol(std::string_view name, const char* symbol, std::string_view purpose) {
  const std::string path = fmt::format("{}/libtailrace_{}.so", engine_folder(), name);
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  void* found = module != nullptr ? dlsym(module, symbol) : nullptr;
  if (found == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
    fail(Code::kUnimplemented, "{} needs the optional {} module: {}", purpose, name, dlerror());
  }
  return found;
}

}  // namespace tailrace
