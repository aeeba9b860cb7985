#include "formats/events.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>

#include "base/error.h"
#include "formats/message.h"
#include "formats/records.h"
#include "tailrace/summary.pb.h"

namespace tailrace {
namespace {

constexpr size_t kMostPendingBytes = size_t{1} << 20U;
// TensorBoard looks for new events about this often.
constexpr double kMostPendingSeconds = 5;

double now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

proto::Event event_at(int64_t step) {
  proto::Event event;
  event.set_wall_time(now());
  event.set_step(step);
  return event;
}

// TensorBoard reads the files that have "tfevents" in their names, in the order of those names.
std::string new_file_name() {
  static std::atomic<int> count{0};
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("events.out.tfevents.{:010}.{}.{}.{}", static_cast<int64_t>(now()),
                     host.data(), getpid(), count++);
}

}  // namespace

EventWriter::EventWriter(const std::string& folder, std::string_view suffix)
    : path_(fmt::format("{}/{}{}", folder.empty() ? "." : folder, new_file_name(), suffix)),
      written_at_(now()) {
  proto::Event version = event_at(0);
  version.set_file_version("brain.Event:2");
  std::string record;
  append_record(record, serialize(version));
  write_file(path_, record);
}

EventWriter::~EventWriter() {
  try {
    flush();
  } catch (const Error&) {
    // A destructor has nobody to tell.
  }
}

void EventWriter::add_graph(std::string_view graph_def, int64_t step) {
  proto::Event event = event_at(step);
  event.set_graph_def(std::string(graph_def));
  add_event(serialize(event));
}

void EventWriter::add_summary(std::string_view summary, int64_t step) {
  // TensorBoard would stop reading at bytes that are no summary.
  proto::Summary checked;
  parse_binary(summary, checked, "Summary");
  proto::Event event = event_at(step);
  event.set_summary(std::string(summary));
  add_event(serialize(event));
}

void EventWriter::add_event(std::string_view event) {
  const std::lock_guard lock(mutex_);
  append_record(pending_, event);
  if (pending_.size() >= kMostPendingBytes || now() - written_at_ >= kMostPendingSeconds) {
    write_pending();
  }
}

void EventWriter::flush() {
  const std::lock_guard lock(mutex_);
  write_pending();
}

void EventWriter::write_pending() {
  if (!pending_.empty()) append_file(path_, pending_);
  pending_.clear();
  written_at_ = now();
}

}  // namespace tailrace
