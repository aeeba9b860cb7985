#include "formats/events.h"
#include "tailrace/saving.h"

namespace tailrace {

SummaryWriter::SummaryWriter(const std::filesystem::path& folder)
    : writer_(std::make_shared<EventWriter>(folder)) {}

void SummaryWriter::graph(const Graph& graph) { writer_->add_graph(graph.to_graph_def()); }

void SummaryWriter::scalar(std::string_view tag, double value, std::int64_t step) {
  writer_->add_summary(scalar_summary(tag, static_cast<float>(value)), step);
}

void SummaryWriter::histogram(std::string_view tag, const Tensor& values, std::int64_t step) {
  writer_->add_summary(histogram_summary(tag, values), step);
}

void SummaryWriter::images(std::string_view tag, const Tensor& images, std::int64_t step,
                           int most) {
  writer_->add_summary(image_summary(tag, images, most), step);
}

void SummaryWriter::summary(const Tensor& serialized, std::int64_t step) {
  writer_->add_summary(serialized.item<String>(), step);
}

void SummaryWriter::flush() { writer_->flush(); }

}  // namespace tailrace
