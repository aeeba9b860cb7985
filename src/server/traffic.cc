#include "server/traffic.h"

#include <algorithm>

namespace tailrace::server {

Traffic::Place Traffic::admit(bool frees) {
  const int64_t others = in_progress_++;
  Place place(this, [](Traffic* traffic) { --traffic->in_progress_; });
  if (others >= int64_t{most_} * (frees ? 2 : 1)) {
    fail(Code::kUnavailable, "the server is at its limit of {} requests in progress", most_);
  }
  return place;
}

void Traffic::record(std::string_view protocol, Code code, Clock::time_point start) {
  const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
  const std::lock_guard lock(mutex_);
  ++counts_[{protocol, code}];
  ++buckets_[std::ranges::lower_bound(kBucketSeconds, seconds) - kBucketSeconds.begin()];
  seconds_ += seconds;
}

std::string Traffic::metrics() const {
  const std::lock_guard lock(mutex_);
  std::string text = fmt::format(
      "# TYPE tailrace_requests_in_progress gauge\ntailrace_requests_in_progress {}\n"
      "# TYPE tailrace_requests_total counter\n",
      in_progress_.load());
  for (const auto& [labels, count] : counts_) {
    text += fmt::format("tailrace_requests_total{{protocol=\"{}\",code=\"{}\"}} {}\n", labels.first,
                        labels.second, count);
  }
  text += "# TYPE tailrace_request_seconds histogram\n";
  int64_t count = 0;
  for (size_t i = 0; i < buckets_.size(); ++i) {
    count += buckets_[i];
    text += fmt::format("tailrace_request_seconds_bucket{{le=\"{}\"}} {}\n",
                        i < kBucketSeconds.size() ? fmt::format("{}", kBucketSeconds[i]) : "+Inf",
                        count);
  }
  return text + fmt::format("tailrace_request_seconds_sum {}\ntailrace_request_seconds_count {}\n",
                            seconds_, count);
}

}  // namespace tailrace::server
