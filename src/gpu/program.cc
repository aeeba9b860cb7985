#include "gpu/program.h"

#include <nvrtc.h>

#include "gpu/memo.h"

namespace tailrace::gpu {
namespace {

constexpr std::string_view kPrelude =
#include "prelude.inc"
    ;
constexpr std::string_view kTemplates =
#include "templates.inc"
    ;

constexpr size_t kGridWords = 4;

void check_nvrtc(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) fail(Code::kInternal, "NVRTC: {}", nvrtcGetErrorString(result));
}

template <auto kSize, auto kGet>
std::string product_of(nvrtcProgram program) {
  size_t size = 0;
  check_nvrtc(kSize(program, &size));
  std::string bytes(size, '\0');
  check_nvrtc(kGet(program, bytes.data()));
  return bytes;
}

Routine compile(std::string_view body, const std::string& name) {
  const std::string source = std::string(kPrelude).append(body);
  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtcCreateProgram(&program, source.c_str(), "tailrace.cu", 0, nullptr, nullptr));
  const Owned<nvrtcProgram> owned(program, [](nvrtcProgram done) { nvrtcDestroyProgram(&done); });
  check_nvrtc(nvrtcAddNameExpression(program, name.c_str()));
  const std::string target = fmt::format("--gpu-architecture=sm_{}", device().architecture());
  // Denormals are flushed, as on the host. The library writes no file, so it has no cache.
  const std::array options{target.c_str(), "--std=c++17", "--device-as-default-execution-space",
                           "--ftz=true", "--no-cache"};
  if (nvrtcCompileProgram(program, options.size(), options.data()) != NVRTC_SUCCESS) {
    fail(Code::kInternal, "cannot compile the kernel {}: {}", name,
         product_of<nvrtcGetProgramLogSize, nvrtcGetProgramLog>(program).c_str());
  }
  const char* symbol = nullptr;
  check_nvrtc(nvrtcGetLoweredName(program, name.c_str(), &symbol));
  const std::string code = product_of<nvrtcGetCUBINSize, nvrtcGetCUBIN>(program);

  const Queue::Turn turn(device().queue);
  cudaLibrary_t library = nullptr;
  check(cudaLibraryLoadData(&library, code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  const Owned<cudaLibrary_t> loaded(library, cudaLibraryUnload);
  cudaKernel_t kernel = nullptr;
  check(cudaLibraryGetKernel(&kernel, library, symbol));
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel));  // Loads it now, while failing does no harm.
  return routine_of([loaded, kernel](cudaStream_t stream, const Word* words) {
    void* arguments = const_cast<Word*>(words + kGridWords);
    const auto extent = [&](int first) { return dim3(words[first], words[first + 1]); };
    check(cudaLaunchKernel(kernel, extent(0), extent(2), &arguments, 0, stream));
  });
}

Memo<std::string, Routine>& compiled() {
  static auto* const memo = new Memo<std::string, Routine>;
  return *memo;
}

}  // namespace

std::string_view type_name(DType dtype) {
  static constexpr std::pair<DType, std::string_view> kNames[] = {
      {kFloat32, "float"}, {kFloat64, "double"}, {kFloat16, "Float16"}, {kBFloat16, "BFloat16"},
      {kBool, "bool"},     {kInt8, "Int8"},      {kInt16, "short"},     {kInt32, "int"},
      {kInt64, "Long"},    {kUInt8, "UInt8"},    {kUInt16, "UInt16"},   {kUInt32, "unsigned"},
      {kUInt64, "UInt64"}};
  for (const auto& [known, name] : kNames) {
    if (known == dtype) return name;
  }
  fail(Code::kInternal, "the GPU has no kernels for {}", dtype);
}

Program Program::named(const std::string& instance) {
  return Program(compiled().find_or_make(instance, [&] { return compile(kTemplates, instance); }));
}

Program Program::written(const std::string& source) {
  return Program(compiled().find_or_make(source, [&] { return compile(source, "generated"); }));
}

void Program::operator()(const Grid& grid, std::span<const Word> arguments) const {
  if (grid.blocks_x == 0) return;
  thread_local Words words;
  words.assign({grid.blocks_x, grid.blocks_y, grid.threads_x, grid.threads_y});
  words.insert(words.end(), arguments.begin(), arguments.end());
  device().queue.push(routine_, words);
}

}  // namespace tailrace::gpu
