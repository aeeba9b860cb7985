#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "graph/store.h"
#include "ops/random/philox.h"
#include "ops/state/variable.h"

namespace tailrace {

class QueueRequest;

/// A bounded queue of tuples of tensors, shared by the runs of a Session. Thread-safe.
///
/// Nothing here waits. Requests stand in two lines, and whoever changes the queue serves as many as
/// it then can, in order, and notifies the stores of those that it finishes.
class QueueState final : public NamedObject {
 public:
  static constexpr auto kKind = "a queue";
  using Tuple = std::vector<Tensor>;

  enum class Order : uint8_t {
    kFirstIn,
    kFirstInPadded,  ///< A batch is padded to its largest tuple.
    kRandom,
    kPriority,  ///< The least first component goes first.
  };

  struct Options {
    friend bool operator==(const Options&, const Options&) = default;

    Order order = Order::kFirstIn;
    std::vector<DType> dtypes;
    Shapes shapes;          ///< Empty if any will do.
    int64_t capacity = -1;  ///< Negative for no limit.
    int64_t reserve = 0;    ///< How many tuples it keeps back until it is closed.
    int64_t seed = 0;
    int64_t seed2 = 0;
  };

  QueueState(std::string name, Options options);

  std::string describe() const override;
  const Options& options() const { return options_; }
  int64_t size() const;
  bool is_closed() const;
  /// Closes it at once, and fails the requests that wait to put or to close.
  void close_and_cancel();

 private:
  friend class QueueRequest;

  void serve();
  bool serve_putter(QueueRequest& request);
  bool serve_taker(QueueRequest& request);
  void push(Tuple tuple);
  Tuple pop();
  void take_back(std::deque<Tuple>& tuples);

  const Options options_;
  mutable std::mutex mutex_;
  std::deque<Tuple> tuples_;
  std::optional<RandomStream> random_;
  bool is_closed_ = false;
  std::deque<QueueRequest*> putters_;
  std::deque<QueueRequest*> takers_;
};

/// One step's turn at a queue. Destroying it withdraws it, and gives the queue back any tuples that
/// were taken for it and not claimed, so a run that is cancelled loses none.
class QueueRequest final : public Object {
 public:
  enum class Kind : uint8_t { kPut, kClose, kTake, kTakeUpTo };

  /// Joins the line, to put `tuples` or to take `count`. `store` must outlive it.
  QueueRequest(std::shared_ptr<QueueState> queue, Store& store, Kind kind, int64_t count,
               std::deque<QueueState::Tuple> tuples = {});
  QueueRequest(const QueueRequest&) = delete;
  QueueRequest& operator=(const QueueRequest&) = delete;
  ~QueueRequest() override;

  std::string describe() const override { return "a request to a queue"; }
  /// Throws if it has failed.
  bool is_done() const;
  /// Once it is done: what was taken. Clearing this claims it.
  std::deque<QueueState::Tuple>& tuples() { return tuples_; }

 private:
  friend class QueueState;

  bool takes() const { return kind_ >= Kind::kTake; }

  std::shared_ptr<QueueState> queue_;
  Store& store_;
  Kind kind_;
  int64_t count_;
  std::deque<QueueState::Tuple> tuples_;
  bool is_done_ = false;
  bool found_closed_ = false;
  int64_t found_size_ = 0;
};

}  // namespace tailrace
