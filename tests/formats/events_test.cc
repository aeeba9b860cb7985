#include "formats/events.h"

#include <cmath>

#include "formats/image.h"
#include "formats/message.h"
#include "formats/records.h"
#include "support/temporary_folder.h"
#include "tailrace/summary.pb.h"
#include "tensor/tensors.h"

namespace tailrace {
namespace {

std::vector<proto::Event> events_in(const std::string& path) {
  std::vector<proto::Event> events;
  RecordReader reader(path);
  while (const auto record = reader.next()) parse_binary(*record, events.emplace_back(), "Event");
  return events;
}

proto::Summary::Value only_value(const std::string& bytes) {
  proto::Summary summary;
  parse_binary(bytes, summary, "Summary");
  EXPECT_EQ(summary.value_size(), 1);
  return summary.value(0);
}

TEST(Events, AFileGrowsAtEachFlushAndWhenItsWriterGoes) {
  const TemporaryFolder folder;
  std::string path;
  {
    EventWriter writer(folder / "runs/first", ".train");
    path = writer.path();
    EXPECT_TRUE(path.starts_with(folder / "runs/first/events.out.tfevents."));
    EXPECT_TRUE(path.ends_with(".train"));
    writer.add_graph("graph");
    writer.flush();
    EXPECT_EQ(events_in(path).size(), 2);
    writer.add_summary(scalar_summary("loss", 0.5), 7);
    EXPECT_THROW(writer.add_summary("no summary", 8), Error);
  }
  const std::vector<proto::Event> events = events_in(path);
  ASSERT_EQ(events.size(), 3);
  EXPECT_EQ(events[0].file_version(), "brain.Event:2");
  EXPECT_EQ(events[1].graph_def(), "graph");
  EXPECT_EQ(events[2].step(), 7);
  EXPECT_EQ(only_value(events[2].summary()).tag(), "loss");
  EXPECT_EQ(only_value(events[2].summary()).simple_value(), 0.5);
}

TEST(Events, TwoWritersInAFolderHaveTwoFiles) {
  const TemporaryFolder folder;
  const EventWriter first(folder / ".");
  const EventWriter second(folder / ".");
  EXPECT_EQ(folder.names().size(), 2);
}

TEST(Events, AFlushReportsAFileThatHasGone) {
  const TemporaryFolder folder;
  EventWriter writer(folder / ".");
  writer.add_graph("graph");
  try_remove(writer.path());
  EXPECT_THROW(writer.flush(), Error);
}

TEST(Summaries, AHistogramJoinsItsEmptyBuckets) {
  const auto histogram =
      only_value(histogram_summary("h", Tensor::of<int32_t>({3}, {-2, 3, 3}))).histo();
  EXPECT_EQ(histogram.min(), -2);
  EXPECT_EQ(histogram.max(), 3);
  EXPECT_EQ(histogram.sum_squares(), 22);
  EXPECT_EQ(std::vector(histogram.bucket().begin(), histogram.bucket().end()),
            (std::vector<double>{0, 1, 0, 2, 0}));
  EXPECT_THROW(histogram_summary("h", Tensor::scalar(NAN)), Error);
}

TEST(Summaries, AFloatImageIsScaledAndItsBadPixelsAreMarked) {
  const auto value =
      only_value(image_summary("x", Tensor::of<float>({1, 1, 3, 1}, {-1, 0, NAN}), 1));
  EXPECT_EQ(value.tag(), "x/image");
  EXPECT_EQ(to_ints(decode_png(value.image().encoded_image_string())), (Ints{1, 128, 255}));
}

}  // namespace
}  // namespace tailrace
