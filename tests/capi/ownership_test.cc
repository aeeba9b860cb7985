// The rules of ownership that clients rely on. These tests tell most under the asan preset.

#include <array>
#include <numeric>

#include "capi/client.h"

namespace client {
namespace {

std::string text_with_nuls(size_t size) {
  std::string text(size, '\0');
  for (size_t i = 0; i < size; ++i) text[i] = static_cast<char>(i % 7 * 40);
  return text;
}

struct Ownership : Client {
  static constexpr int64_t kCount = 4;
  static constexpr size_t kBytes = kCount * sizeof(TF_TString);
  static constexpr int kEchoes = 10'000;

  void fill(void* memory) const {
    auto* strings = static_cast<TF_TString*>(memory);
    for (int i = 0; i < kCount; ++i) {
      TF_TString_Init(&strings[i]);
      TF_TString_Copy(&strings[i], texts.at(i).data(), texts.at(i).size());
    }
  }
  Tensor allocated_by_library() const {
    Tensor tensor(TF_AllocateTensor(TF_STRING, &kCount, 1, kBytes));
    fill(TF_TensorData(tensor.get()));
    return tensor;
  }
  // Each element is copied by value before it is read, as Go does.
  bool is_echo(const Tensor& tensor) const {
    for (int i = 0; tensor && i < kCount; ++i) {
      const TF_TString copy = static_cast<const TF_TString*>(TF_TensorData(tensor.get()))[i];
      if (std::string_view(TF_TString_GetDataPointer(&copy), TF_TString_GetSize(&copy)) !=
          texts.at(i))
        return false;
    }
    return tensor != nullptr;
  }
  Tensor echo(Tensor value) {
    TF_Tensor* fed = value.get();
    TF_Tensor* result = nullptr;
    TF_SessionRun(session(), nullptr, &input, &fed, 1, &output, &result, 1, nullptr, 0, nullptr,
                  status);
    return Tensor(result);
  }

  std::array<std::string, kCount> texts = {text_with_nuls(0), text_with_nuls(22),
                                           text_with_nuls(23), text_with_nuls(1'000'000)};
  TF_Output input = placeholder("input", TF_STRING);
  TF_Output output = add("Identity", "output", {input});
};

TEST_F(Ownership, TheLibraryFreesTheStringsOfItsTensors) {
  for (int i = 0; i < kEchoes; ++i) ASSERT_TRUE(is_echo(echo(allocated_by_library())));
}

// As Rust does: the memory is handed over uninitialised and unaligned, and filled in afterwards.
TEST_F(Ownership, TheCallerFreesTheStringsOfItsMemory) {
  const auto release = [](void* memory, size_t /*length*/, void* released) {
    auto* strings = static_cast<TF_TString*>(memory);
    for (int i = 0; i < kCount; ++i) TF_StringDealloc(&strings[i]);
    std::free(static_cast<char*>(memory) - 8);
    ++*static_cast<int*>(released);
  };
  int released = 0;
  for (int i = 0; i < kEchoes; ++i) {
    void* memory = static_cast<char*>(std::malloc(kBytes + 8)) + 8;
    Tensor tensor(TF_NewTensor(TF_STRING, &kCount, 1, memory, kBytes, release, &released));
    fill(memory);
    ASSERT_TRUE(is_echo(echo(std::move(tensor))));
    ASSERT_EQ(released, i + 1);
  }
}

// As cppflow does: the tensor goes as soon as a handle shares it.
TEST_F(Ownership, AHandleKeepsTheStringsOfItsTensor) {
  const Owned<TFE_Context, TFE_DeleteContext> context(TFE_NewContext(nullptr, status));
  for (int i = 0; i < kEchoes; ++i) {
    const Handle handle(TFE_NewTensorHandle(allocated_by_library().get(), status));
    const Owned<TFE_Op, TFE_DeleteOp> op(TFE_NewOp(context.get(), "Identity", status));
    TFE_OpAddInput(op.get(), handle.get(), status);
    TFE_TensorHandle* result = nullptr;
    int count = 1;
    TFE_Execute(op.get(), &result, &count, status);
    Tensor resolved(TFE_TensorHandleResolve(Handle(result).get(), status));
    ASSERT_TRUE(is_echo(echo(std::move(resolved))));
  }
}

TEST_F(Ownership, TheDeallocatorRunsOnceWhateverHappens) {
  alignas(64) std::array<float, 4> memory = {1, 2, 3, 4};
  int calls = 0;
  const auto wrap = [&](float* data, int64_t size) {
    const auto count = [](void*, size_t, void* total) { ++*static_cast<int*>(total); };
    return Tensor(TF_NewTensor(TF_FLOAT, &size, 1, data, 2 * sizeof(float), count, &calls));
  };
  EXPECT_EQ(wrap(memory.data(), 3), nullptr);
  EXPECT_EQ(calls, 1);
  const Tensor copied = wrap(&memory[1], 2);
  EXPECT_EQ(calls, 2);
  Handle handle(TFE_NewTensorHandle(wrap(memory.data(), 2).get(), status));
  EXPECT_EQ(calls, 2);
  handle.reset();
  EXPECT_EQ(calls, 3);
}

TEST_F(Ownership, ObjectsMayBeDeletedInEveryOrder) {
  std::array<int, 6> order{};
  std::iota(order.begin(), order.end(), 0);
  bool is_async = false;
  do {
    TF_Graph* own = TF_NewGraph();
    const std::array feeds = {placeholder("a", TF_FLOAT, own), placeholder("b", TF_FLOAT, own)};
    const TF_Output half = add_to(own, "Neg", "half", {feeds[0]});
    const std::array fetches = {half, add_to(own, "Add", "whole", {half, feeds[1]})};
    TF_Session* running = TF_NewSession(own, nullptr, status);
    const char* partial = nullptr;
    TF_SessionPRunSetup(running, feeds.data(), 2, fetches.data(), 2, nullptr, 0, &partial, status);
    Tensor fed = floats({1, 2});
    TF_Tensor* value = fed.get();
    TF_Tensor* staged = nullptr;
    TF_SessionPRun(running, partial, feeds.data(), &value, 1, &half, &staged, 1, nullptr, 0,
                   status);
    ASSERT_TRUE(ok());

    const Owned<TFE_ContextOptions, TFE_DeleteContextOptions> options(TFE_NewContextOptions());
    TFE_ContextOptionsSetAsync(options.get(), is_async = !is_async);
    TFE_Context* context = TFE_NewContext(options.get(), status);
    TFE_TensorHandle* given = TFE_NewTensorHandle(staged, status);
    TFE_Op* op = TFE_NewOp(context, "Square", status);
    TFE_OpAddInput(op, given, status);
    TFE_TensorHandle* computed = nullptr;
    int count = 1;
    TFE_Execute(op, &computed, &count, status);
    TFE_DeleteOp(op);

    const std::array<std::function<void()>, 6> deletions = {
        [&] { TF_DeleteGraph(own); },
        [&] {
          ASSERT_STREQ(TF_OperationName(half.oper), "half");
          TF_DeleteSession(running, status);
        },
        [&] { TF_DeletePRunHandle(partial); },
        [&] { TFE_DeleteContext(context); },
        [&] { TFE_DeleteTensorHandle(given); },
        [&] {
          ASSERT_EQ(take_floats(TFE_TensorHandleResolve(computed, status)), (Floats{1, 4}));
          TFE_DeleteTensorHandle(computed);
        }};
    for (const int index : order) deletions.at(index)();
    ASSERT_EQ(take_floats(staged), (Floats{-1, -2}));
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(Ownership, StringsGrowShrinkAndMove) {
  TF_TString string;
  TF_TString other;
  TF_TString_Init(&string);
  TF_TString_Init(&other);
  const auto view = [](const TF_TString& s) {
    return std::string(TF_TString_GetDataPointer(&s), TF_TString_GetSize(&s));
  };
  std::string wanted = "seen";
  TF_TString_AssignView(&string, "seen", 4);
  EXPECT_EQ(TF_TString_GetType(&string), TF_TSTR_VIEW);
  for (int i = 0; i < 40; ++i) {
    TF_TString_AppendN(&string, "a\0c", 3);
    wanted.append("a\0c", 3);
    ASSERT_EQ(view(string), wanted);
  }
  TF_TString_Resize(&string, 2, 'x');
  TF_TString_Resize(&string, 4, 'x');
  TF_TString_Move(&other, &string);
  EXPECT_EQ(view(other), "sexx");
  EXPECT_EQ(view(string), "");
  TF_TString_Dealloc(&other);
}

}  // namespace
}  // namespace client
