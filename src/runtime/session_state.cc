#include "runtime/session_state.h"

#include <algorithm>

#include "ops/state/variable.h"
#include "runtime/remote.h"

namespace tailrace {
namespace {

// More than the distinct requests of any program that repeats itself; one that does not stays flat.
constexpr size_t kMostPlans = 64;

size_t hash_of(const SessionState::RequestView& request) {
  size_t hash = request.feeds.size();
  const auto mix = [&](const Node* node, int index) {
    constexpr size_t kOddMultiplier = 0x9E37'79B9'7F4A'7C15;
    hash = (hash + std::hash<const Node*>()(node) + index) * kOddMultiplier;
  };
  for (const Value& feed : request.feeds) mix(feed.node, feed.index);
  for (const Value& fetch : request.fetches) mix(fetch.node, fetch.index);
  for (const Node* target : request.targets) mix(target, -1);
  return hash;
}

Request owned(const SessionState::RequestView& request) {
  return {{request.feeds.begin(), request.feeds.end()},
          {request.fetches.begin(), request.fetches.end()},
          {request.targets.begin(), request.targets.end()}};
}

// Threads are numbered as they first come.
size_t thread_number() {
  static std::atomic<size_t> threads{0};
  thread_local size_t number = 0;
  if (number == 0) number = ++threads;
  return number;
}

}  // namespace

void check_feeds(std::span<const Value> feeds, Tensors fed) {
  for (int i = 0; i < fed.size(); ++i) {
    const DType wanted = feeds[i].dtype();
    if (!fed[i] || (fed[i].dtype() != wanted && wanted != kInvalid)) {
      invalid("'{}' is {}, but is fed {}", name_of(feeds[i]), wanted, fed[i].dtype());
    }
  }
}

bool SessionState::Prepared::serves(const RequestView& view) const {
  return std::ranges::equal(request.feeds, view.feeds) &&
         std::ranges::equal(request.fetches, view.fetches) &&
         std::ranges::equal(request.targets, view.targets);
}

void SessionState::Lane::leave() {
  is_taken = 0;
  is_taken.notify_all();
}

// Counts a run as in progress, and lends it an Execution.
class SessionState::Lease {
 public:
  explicit Lease(SessionState& session) : session_(session) {
    const std::lock_guard lock(session.mutex_);
    session.check_open();
    ++session.runs_;
  }
  Lease(SessionState& session, const RequestView& request, size_t hash) : session_(session) {
    const std::lock_guard lock(session.mutex_);
    session.check_open();
    prepared = session.find_prepared(request, hash);
    if (prepared && !prepared->idle.empty()) {
      execution = std::move(prepared->idle.back());
      prepared->idle.pop_back();
    }
    ++session.runs_;
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  ~Lease() {
    const std::lock_guard lock(session_.mutex_);
    if (execution) prepared->idle.push_back(std::move(execution));
    prepared.reset();
    if (--session_.runs_ == 0 && session_.is_closed_) session_.run_ended_.notify_all();
  }

  std::shared_ptr<Prepared> prepared;
  std::unique_ptr<Execution> execution;

 private:
  SessionState& session_;
};

SessionState::SessionState(const Graph& graph, const SessionOptions& options, Borrowed borrowed)
    : graph_(graph),
      options_(options),
      remote_(std::move(borrowed.remote)),
      devices_(remote_ ? Devices(remote_->devices()) : Devices(options)),
      pool_(ThreadPool::shared(options.threads)),
      allowance_(borrowed.allowance
                     ? std::move(borrowed.allowance)
                     : std::make_shared<Allowance>(options.limits, options.allow_files,
                                                   [this] { drop_idle_buffers(); })),
      shared_store_(std::move(borrowed.store)) {
  const auto lock = this->graph().lock();
  this->graph().removal_observers[this] = [this](const auto& removed) { forget(removed); };
}

SessionState::~SessionState() {
  const auto lock = graph().lock();
  graph().removal_observers.erase(this);
}

Session SessionState::open(const Graph& graph, const SessionOptions& options, Borrowed borrowed) {
  Session session(graph, options);
  session.state_ = std::make_shared<SessionState>(graph, options, std::move(borrowed));
  return session;
}

Store& SessionState::store() {
  if (remote_) fail(Code::kUnimplemented, "this needs a session in this process, not a remote one");
  return store_;
}

void SessionState::check_open() const {
  if (is_closed_) fail(Code::kCancelled, "the session has been closed");
}

void SessionState::forget(const std::vector<Node*>& removed) {
  const std::lock_guard lock(mutex_);
  ++removals_;
  functions_.clear();
  for (Lane& lane : lanes_) {
    if (!lane.try_enter()) continue;
    lane.execution.reset();
    lane.prepared.reset();
    lane.leave();
  }
  by_hash_.clear();
  cache_.clear();
  for (const Node* node : removed) {
    if (node->op->defect() || !node->op->is_stateful()) continue;
    store_.erase(kNodeStateContainer, node->name);
    // A table or queue that is shared under another name may have other nodes, and so stays.
    if (node->op->shared_name(node->name) == node->name || node->role() == Role::kVariable) {
      store_.erase(node->op->container(), node->op->shared_name(node->name));
    }
  }
}

std::shared_ptr<SessionState::Prepared> SessionState::find_prepared(const RequestView& request,
                                                                    size_t hash) {
  for (auto [found, end] = by_hash_.equal_range(hash); found != end; ++found) {
    const Cache::iterator entry = found->second;
    if (!(*entry)->serves(request)) continue;
    if ((*entry)->reshaped_variables != VariableState::reshapings()) {
      forget(entry);
      break;
    }
    cache_.splice(cache_.begin(), cache_, entry);
    return *entry;
  }
  return nullptr;
}

// Plans hold derived values as well as buffers. Those in use last until their runs end.
void SessionState::drop_idle_buffers() {
  const std::lock_guard lock(mutex_);
  for (const auto& prepared : cache_) prepared->idle.clear();
  std::erase_if(by_hash_, [](const auto& entry) { return entry.second->use_count() == 1; });
  cache_.remove_if([](const auto& prepared) { return prepared.use_count() == 1; });
}

void SessionState::forget(Cache::iterator entry) {
  const auto [begin, end] = by_hash_.equal_range((*entry)->hash);
  by_hash_.erase(std::find_if(begin, end, [&](const auto& item) { return item.second == entry; }));
  cache_.erase(entry);
}

std::shared_ptr<SessionState::Prepared> SessionState::prepare(const RequestView& request,
                                                              size_t hash) {
  const ThreadPool::Scope scope(pool_.get());
  // Plans are made one at a time, so callers that race for the same one find it made.
  const auto graph_lock = graph().lock();
  if (const std::lock_guard lock(mutex_); auto known = find_prepared(request, hash)) return known;

  auto prepared = std::make_shared<Prepared>();
  prepared->request = owned(request);
  prepared->hash = hash;
  prepared->reshaped_variables = VariableState::reshapings();
  prepared->plan = plan(prepared->request);

  const std::lock_guard lock(mutex_);
  cache_.push_front(prepared);
  by_hash_.emplace(hash, cache_.begin());
  if (cache_.size() > kMostPlans) forget(std::prev(cache_.end()));
  return prepared;
}

bool SessionState::is_ready(const Lane& lane, const RequestView& request) const {
  return lane.execution && !is_closed_ && lane.removals == removals_ &&
         lane.prepared->reshaped_variables == VariableState::reshapings() &&
         lane.prepared->serves(request);
}

// Threads that call one after another then share one set of buffers.
std::unique_ptr<Execution> SessionState::spare_execution(const Prepared& prepared) {
  for (Lane& lane : lanes_) {
    if (!lane.try_enter()) continue;
    auto found = lane.prepared.get() == &prepared ? std::move(lane.execution) : nullptr;
    lane.leave();
    if (found) return found;
  }
  return new_execution(prepared.plan);
}

void SessionState::run(const RequestView& request, Tensors fed, std::span<Tensor> results,
                       const RunOptions& options) {
  const Deadline limit = deadline(options);
  Lane& own = lanes_[thread_number() % kLanes];
  const auto leave = [](Lane* lane) { lane->leave(); };
  // Under a limit on memory, idle buffers stay where drop_idle_buffers finds them.
  const bool has_lane = options_.limits.memory_bytes == 0 && own.try_enter();
  const std::unique_ptr<Lane, decltype(leave)> lane(has_lane ? &own : nullptr, leave);
  const Allowance::Scope allowed(*allowance_);
  const auto follow = [&](Execution& execution) {
    const ThreadPool::Scope scope(pool_.get());
    execution.run(fed, results, limit);
  };
  if (lane && is_ready(*lane, request)) {
    check_feeds(request.feeds, fed);
    follow(*lane->execution);
    return;
  }

  if (remote_) {
    check_feeds(request.feeds, fed);
    std::ranges::move(remote_->run(owned(request), fed, options, ""), results.begin());
    return;
  }

  const uint64_t removals = removals_;
  const size_t hash = hash_of(request);
  Lease lease(*this, request, hash);
  check_feeds(request.feeds, fed);
  if (!lease.prepared) lease.prepared = prepare(request, hash);
  if (!lease.execution) lease.execution = spare_execution(*lease.prepared);
  follow(*lease.execution);
  if (lane) {  // The lease gives back what the lane had.
    lane->removals = removals;
    std::swap(lane->prepared, lease.prepared);
    std::swap(lane->execution, lease.execution);
  }
}

void SessionState::as_run(FunctionRef<void()> work) {
  const Lease lease(*this);
  const Allowance::Scope allowed(*allowance_);
  const ThreadPool::Scope scope(pool_.get());
  work();
}

std::vector<Tensor> SessionState::run_alone(const BoundOp& op, std::vector<Tensor> inputs,
                                            std::string_view name, const Offload& offload) {
  std::vector<Tensor> outputs;
  as_run([&] {
    std::optional<Store::VariableLock> lock;
    if (op.has(kReadsVariable | kWritesVariable)) lock.emplace(store_, op.has(kWritesVariable));
    if (offload) {
      outputs = run_placed(op, std::move(inputs), offload, store_, name);
      offload.accelerator->flush();
    } else {
      for (Tensor& input : inputs) input = on_host(std::move(input));
      outputs = run_once(op, std::move(inputs), &store_, name);
    }
  });
  return outputs;
}

Plan SessionState::plan(const Request& request) {
  for (const Value& feed : request.feeds) graph().check_owns(*feed.node);
  for (const Value& fetch : request.fetches) graph().check_owns(*fetch.node);
  for (const Node* target : request.targets) graph().check_owns(*target);
  return make_plan(request, graph().library(), store_, derived_, options_.optimize,
                   devices_.placement());
}

std::unique_ptr<Execution> SessionState::new_execution(const Plan& plan) {
  return std::make_unique<Execution>(plan, store_, derived_, is_closed_, functions_);
}

Deadline SessionState::deadline(const RunOptions& options) const {
  return Deadline((options.timeout.count() > 0 ? options.timeout : options_.timeout).count());
}

void SessionState::close() {
  if (remote_) remote_->close();
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  store_.notify();
  run_ended_.wait(lock, [&] { return runs_ == 0; });
  lock.unlock();  // A run that holds its lane may be about to find the session closed.
  for (Lane& lane : lanes_) {
    while (!lane.try_enter()) lane.is_taken.wait(1);
    lane.execution.reset();
    lane.prepared.reset();
    lane.leave();
  }
  lock.lock();
  by_hash_.clear();
  cache_.clear();
  functions_.clear();
  own_store_.clear();
  pool_.reset();
  lock.unlock();
  if (Accelerator* accelerator = Devices::accelerator_in_use()) accelerator->trim();
}

}  // namespace tailrace
