#include <algorithm>

#include "compile/draft.h"
#include "runtime/feeds.h"
#include "runtime/remote.h"
#include "runtime/session_state.h"

namespace tailrace {

// All stages share one plan and one Execution, whose steps wait until their feeds have come.
class PartialRunState {
 public:
  PartialRunState(Session session, Request request)
      : session_(std::move(session)),
        request_(std::move(request)),
        is_fed_(request_.feeds.size()),
        is_fetched_(request_.fetches.size()) {
    request_.is_staged = true;
    SessionState& state = SessionState::of(session_);
    if (state.remote() != nullptr) {
      remote_handle_ = state.remote()->begin_partial_run(request_);
      return;
    }
    state.as_run([&] {
      const auto lock = state.graph().lock();
      plan_ = state.plan(request_);
      for (const Value& fetch : request_.fetches) feeds_needed_.push_back(feeds_behind(fetch));
      execution_ = state.new_execution(plan_);
    });
  }

  const Session& session() const { return session_; }

  std::vector<Tensor> run(const Values& feeds, Tensors fed, const Values& fetches) {
    if (RemoteSession* remote = SessionState::of(session_).remote()) {
      return remote->run({feeds, fetches}, fed, {}, remote_handle_);
    }
    const std::lock_guard lock(mutex_);
    require(execution_ != nullptr, "the partial run has ended");
    // A mistake in the call changes nothing.
    check_feeds(feeds, fed);
    std::vector<bool> is_fed = is_fed_;
    std::vector<bool> is_fetched = is_fetched_;
    const std::vector<int> feed_indices = mark(feeds, request_.feeds, is_fed, "fed");
    const std::vector<int> fetch_indices = mark(fetches, request_.fetches, is_fetched, "fetched");
    for (const int fetch : fetch_indices) {
      for (const int feed : feeds_needed_[fetch]) {
        require(is_fed[feed], "'{}' cannot be fetched before '{}' is fed",
                name_of(request_.fetches[fetch]), name_of(request_.feeds[feed]));
      }
    }
    is_fed_ = std::move(is_fed);
    is_fetched_ = std::move(is_fetched);

    std::unique_ptr<Execution> execution = std::move(execution_);  // A failure ends the run.
    std::vector<Tensor> results;
    const bool is_last =
        std::ranges::count(is_fed_, false) + std::ranges::count(is_fetched_, false) == 0;
    SessionState& state = SessionState::of(session_);
    state.as_run([&] {
      results = execution->advance(feed_indices, fed, fetch_indices, is_last, state.deadline({}));
    });
    if (!is_last) execution_ = std::move(execution);
    return results;
  }

 private:
  static std::vector<int> mark(const Values& given, const Values& declared,
                               std::vector<bool>& is_marked, std::string_view verb) {
    std::vector<int> indices;
    for (const Value& value : given) {
      const auto index = std::ranges::find(declared, value) - declared.begin();
      require(index < std::ssize(declared), "'{}' cannot be {}: the partial run did not declare it",
              name_of(value), verb);
      require(!is_marked[index], "'{}' has already been {}", name_of(value), verb);
      is_marked[index] = true;
      indices.push_back(static_cast<int>(index));
    }
    return indices;
  }

  std::vector<int> feeds_behind(Value fetch) const {
    std::vector<int> found;
    const auto is_feed = [&](Value edge) {
      const auto index = std::ranges::find(request_.feeds, edge) - request_.feeds.begin();
      if (index < std::ssize(request_.feeds)) found.push_back(static_cast<int>(index));
      return index < std::ssize(request_.feeds);
    };
    if (!is_feed(fetch)) needed_by({fetch.node}, is_feed);
    return found;
  }

  Session session_;
  Request request_;
  std::string remote_handle_;
  Plan plan_;
  std::vector<std::vector<int>> feeds_needed_;  // By fetch.

  std::mutex mutex_;
  std::unique_ptr<Execution> execution_;
  std::vector<bool> is_fed_;
  std::vector<bool> is_fetched_;
};

PartialRun::PartialRun(const Session& session, const std::vector<Output>& feeds,
                       const std::vector<Output>& fetches, const std::vector<Operation>& targets) {
  const GraphState& graph = SessionState::of(session).graph();
  Request request{graph.values_of(feeds), {}};
  for (const Value& fetch : graph.values_of(fetches)) {
    if (std::ranges::count(request.fetches, fetch) == 0) request.fetches.push_back(fetch);
  }
  for (const Operation& target : targets) request.targets.push_back(&graph.node_of(target));
  state_ = std::make_shared<PartialRunState>(session, std::move(request));
}

std::vector<Tensor> PartialRun::run(const Feeds& feeds, const std::vector<Output>& fetches) {
  const GraphState& graph = SessionState::of(state_->session()).graph();
  const SplitFeeds fed(graph, feeds);
  return state_->run(fed.values, fed.tensors(), graph.values_of(fetches));
}

}  // namespace tailrace
