// The ops that all ranks run together. They do not negotiate an order: each checks that all ranks
// have come to the same node, which its attribute `id` names.

#include <mpi.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <mutex>

#include "model/mpi_module.h"
#include "tailrace/custom_op.h"
#include "tensor/tensors.h"

namespace tailrace {
namespace {

using Inputs = std::vector<Tensor>;

// MPI is called by one thread at a time.
std::mutex turn;
int ranks = 1;
pid_t joined_process = 0;

void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  fail(Code::kUnavailable, "MPI failed: {}", text.data());
}

int as_count(int64_t count) {
  require(count <= INT_MAX, "MPI can send at most {} items at once, not {}", INT_MAX, count);
  return static_cast<int>(count);
}

constexpr std::string_view kLeave = "leave";

struct Meeting {
  bool is_agreed;
  bool has_leaver;
};

Meeting meet(std::string_view purpose) {
  const uint64_t digest = std::hash<std::string_view>()(purpose);
  std::array<uint64_t, 3> any = {digest, ~digest, purpose == kLeave ? 1U : 0U};
  check(MPI_Allreduce(MPI_IN_PLACE, any.data(), any.size(), MPI_UINT64_T, MPI_BOR, MPI_COMM_WORLD));
  return {.is_agreed = (any[0] & any[1]) == 0, .has_leaver = any[2] != 0};
}

// Ranks that disagree would otherwise hang, or mix unrelated values. All of them throw.
void check_ranks_agree(const std::string& task, const Attrs& attrs) {
  const std::string purpose =
      fmt::format("{} in collective {} of its graph", task, attrs.at("id").as<int64_t>());
  const Meeting meeting = meet(purpose);
  if (!meeting.is_agreed) {
    fail(Code::kFailedPrecondition, "the ranks are out of step: {}this one is to {}",
         meeting.has_leaver ? "another has exited, and " : "", purpose);
  }
}

Inputs average(const Inputs& inputs, const Attrs& attrs) {
  const DType dtype = inputs[0].dtype();
  const DType wide = dtype == kFloat64 ? kFloat64 : kFloat32;
  std::string purpose = fmt::format("average {}", dtype);
  int64_t count = 0;
  for (const Tensor& input : inputs) {
    purpose += to_string(input.shape());
    count += input.size();
  }
  const std::lock_guard lock(turn);
  check_ranks_agree(purpose, attrs);

  Tensor fused = uninitialized(wide, {count});
  dispatch<kFloats>(wide, [&]<class T>() {
    T* next = fused.data<T>();
    const T share = T{1} / static_cast<T>(ranks);
    for (const Tensor& input : inputs) {
      const Tensor widened = input.cast(wide);
      for (const T value : widened.values<T>()) *next++ = value * share;
    }
  });
  check(MPI_Allreduce(MPI_IN_PLACE, fused.raw(), as_count(count),
                      wide == kFloat64 ? MPI_DOUBLE : MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD));
  Inputs means;
  int64_t start = 0;
  for (const Tensor& input : inputs) {
    means.push_back(rows(fused, start, start + input.size()).reshaped(input.shape()).cast(dtype));
    start += input.size();
  }
  return means;
}

Inputs gather(const Inputs& inputs, const Attrs& attrs) {
  const Tensor& own = inputs[0];
  require(own.rank() > 0 && (kFloats | kHalves | kIntegers).has(own.dtype()),
          "only rows of numbers can be gathered, not {}{}", own.dtype(), own.shape());
  Shape shape = own.shape();
  shape.set(0, 1);
  const int64_t row_bytes = shape.elements() * static_cast<int64_t>(size_of(own.dtype()));
  const std::lock_guard lock(turn);
  check_ranks_agree(fmt::format("gather rows of {}{}", own.dtype(), shape), attrs);

  const int64_t own_rows = own.dim(0);
  std::vector<int64_t> counts(ranks);
  check(MPI_Allgather(&own_rows, 1, MPI_INT64_T, counts.data(), 1, MPI_INT64_T, MPI_COMM_WORLD));
  std::vector<int> sizes;
  std::vector<int> starts;
  int64_t all_rows = 0;
  for (const int64_t count : counts) {
    starts.push_back(as_count(all_rows * row_bytes));
    sizes.push_back(as_count(count * row_bytes));
    all_rows += count;
  }
  shape.set(0, all_rows);
  Tensor all = uninitialized(own.dtype(), shape);
  check(MPI_Allgatherv(own.bytes().data(), as_count(own_rows * row_bytes), MPI_BYTE, all.raw(),
                       sizes.data(), starts.data(), MPI_BYTE, MPI_COMM_WORLD));
  return {all};
}

Inputs spread(const Inputs& inputs, const Attrs& attrs) {
  Tensor value = inputs[0].clone();
  require(value.dtype() != kString && !kHandles.has(value.dtype()), "a {} cannot be broadcast",
          value.dtype());
  const std::lock_guard lock(turn);
  check_ranks_agree(fmt::format("broadcast {}{}", value.dtype(), value.shape()), attrs);
  const int64_t bytes = std::ssize(value.bytes());
  for (int64_t sent = 0; sent < bytes; sent += INT_MAX) {
    check(MPI_Bcast(reinterpret_cast<char*>(value.raw()) + sent,
                    as_count(std::min<int64_t>(bytes - sent, INT_MAX)), MPI_BYTE, 0,
                    MPI_COMM_WORLD));
  }
  return {value};
}

// Finalising waits for the others, so this rank first fails every collective that they still come
// to. One that has failed just leaves, and the launcher then ends the job.
void leave(int exit_status, void* /*argument*/) {
  int has_left = 0;
  MPI_Finalized(&has_left);
  if (exit_status != 0 || has_left != 0 || getpid() != joined_process) return;
  const std::lock_guard lock(turn);
  try {
    while (!meet(kLeave).is_agreed) {
    }
  } catch (const Error&) {
    return;  // The others cannot be reached, so finalising would wait for ever.
  }
  MPI_Finalize();
}

}  // namespace
}  // namespace tailrace

void tailrace_join_mpi(int& rank, int& size) {
  using namespace tailrace;
  int has_joined = 0;
  check(MPI_Initialized(&has_joined));
  if (has_joined == 0) {
    int provided = 0;
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided));
    check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    joined_process = getpid();  // A forked child inherits the handler, but is no rank.
    on_exit(leave, nullptr);
  }
  check(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
  check(MPI_Comm_size(MPI_COMM_WORLD, &size));
  ranks = size;

  const auto same = [](const std::vector<Shape>& inputs, const Attrs&) { return inputs; };
  const auto longer = [](std::vector<Shape> inputs, const Attrs&) {
    if (inputs[0].rank() > 0) inputs[0].set(0, kUnknown);
    return inputs;
  };
  register_op(
      {"stateful MpiAverage(inputs: N * T) -> (means: N * T); N: int >= 1; T: type in [floats];"
       "id: int = 0",
       average, same});
  register_op(
      {"stateful MpiGather(input: T) -> (output: T); T: type; id: int = 0", gather, longer});
  register_op(
      {"stateful MpiBroadcast(input: T) -> (output: T); T: type; id: int = 0", spread, same});
}
