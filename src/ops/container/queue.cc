#include "ops/container/queue.h"

#include <algorithm>

namespace tailrace {
namespace {

bool goes_later(const QueueState::Tuple& a, const QueueState::Tuple& b) {
  return a[0].item<int64_t>() > b[0].item<int64_t>();
}

}  // namespace

QueueState::QueueState(std::string name, Options options)
    : NamedObject(std::move(name)), options_(std::move(options)) {
  if (options_.order == Order::kRandom)
    random_.emplace(Philox::seeded(options_.seed, options_.seed2));
}

std::string QueueState::describe() const { return fmt::format("the queue '{}'", name()); }

int64_t QueueState::size() const {
  const std::lock_guard lock(mutex_);
  return std::ssize(tuples_);
}

bool QueueState::is_closed() const {
  const std::lock_guard lock(mutex_);
  return is_closed_;
}

void QueueState::close_and_cancel() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  serve();
}

void QueueState::serve() {
  const auto serve_line = [](std::deque<QueueRequest*>& line, const auto& serve_one) {
    while (!line.empty() && serve_one(*line.front())) {
      line.front()->is_done_ = true;
      line.front()->store_.notify();
      line.pop_front();
    }
  };
  // Only by making room can the takers help a putter.
  for (bool made_room = true; made_room;) {
    serve_line(putters_, [&](QueueRequest& request) { return serve_putter(request); });
    const size_t size = tuples_.size();
    serve_line(takers_, [&](QueueRequest& request) { return serve_taker(request); });
    made_room = tuples_.size() < size;
  }
}

bool QueueState::serve_putter(QueueRequest& request) {
  if (is_closed_) {
    request.found_closed_ = true;
    return true;
  }
  is_closed_ = request.kind_ == QueueRequest::Kind::kClose;
  while (!request.tuples_.empty() &&
         (options_.capacity < 0 || std::ssize(tuples_) < options_.capacity)) {
    push(std::move(request.tuples_.front()));
    request.tuples_.pop_front();
  }
  return request.tuples_.empty();
}

bool QueueState::serve_taker(QueueRequest& request) {
  std::deque<Tuple>& taken = request.tuples_;
  if (is_closed_ && std::ssize(taken) + std::ssize(tuples_) < request.count_) {
    take_back(taken);
    if (request.kind_ != QueueRequest::Kind::kTakeUpTo || tuples_.empty()) {
      request.found_closed_ = true;
      request.found_size_ = std::ssize(tuples_);
      return true;
    }
    request.count_ = std::ssize(tuples_);
  }
  // A batch is sorted only if it is taken all at once.
  if (options_.order == Order::kPriority && std::ssize(tuples_) < request.count_) return false;
  const int64_t reserve = is_closed_ ? 0 : options_.reserve;
  while (std::ssize(taken) < request.count_ && std::ssize(tuples_) > reserve)
    taken.push_back(pop());
  return std::ssize(taken) == request.count_;
}

void QueueState::push(Tuple tuple) {
  tuples_.push_back(std::move(tuple));
  if (options_.order == Order::kPriority)
    std::push_heap(tuples_.begin(), tuples_.end(), goes_later);
}

QueueState::Tuple QueueState::pop() {
  Tuple tuple;
  if (options_.order == Order::kPriority) {
    std::pop_heap(tuples_.begin(), tuples_.end(), goes_later);
  } else if (random_) {
    tuples_[random_->next32() % tuples_.size()].swap(tuples_.back());
  } else {
    tuple.swap(tuples_.front());
    tuples_.pop_front();
    return tuple;
  }
  tuple.swap(tuples_.back());
  tuples_.pop_back();
  return tuple;
}

// This may fill it beyond its capacity.
void QueueState::take_back(std::deque<Tuple>& tuples) {
  for (; !tuples.empty(); tuples.pop_back()) {
    if (options_.order == Order::kPriority || random_) {
      push(std::move(tuples.back()));
    } else {
      tuples_.push_front(std::move(tuples.back()));
    }
  }
}

QueueRequest::QueueRequest(std::shared_ptr<QueueState> queue, Store& store, Kind kind,
                           int64_t count, std::deque<QueueState::Tuple> tuples)
    : queue_(std::move(queue)),
      store_(store),
      kind_(kind),
      count_(count),
      tuples_(std::move(tuples)) {
  const std::lock_guard lock(queue_->mutex_);
  auto& line = takes() ? queue_->takers_ : queue_->putters_;
  line.push_back(this);
  try {
    queue_->serve();
  } catch (...) {
    std::erase(line, this);
    throw;
  }
}

QueueRequest::~QueueRequest() {
  const std::lock_guard lock(queue_->mutex_);
  std::erase(takes() ? queue_->takers_ : queue_->putters_, this);
  if (takes()) queue_->take_back(tuples_);
  queue_->serve();
}

bool QueueRequest::is_done() const {
  const std::lock_guard lock(queue_->mutex_);
  if (found_closed_ && takes()) {
    fail(Code::kOutOfRange, "{} is closed, and has {} of the {} elements asked for",
         queue_->describe(), found_size_, count_);
  }
  if (found_closed_) fail(Code::kCancelled, "{} is closed", queue_->describe());
  return is_done_;
}

}  // namespace tailrace
