#include "ops/nn/pooling.h"

#include "graph/builder.h"

namespace tailrace {
namespace {

int64_t channel_run(const Attrs& attrs, const Ints& ksize, const Ints& strides) {
  const ImageLayout layout(attrs);
  if (ksize.size() != 4 || strides.size() != 4) return 1;
  const int64_t run = layout.to_last(ksize)[3];
  const Ints channels_only{1, 1, 1, run};
  const bool is_run = layout.to_last(ksize) == channels_only && strides == ksize;
  return is_run && run > 1 ? run : 1;
}

}  // namespace

PoolRule::PoolRule(const Attrs& attrs, int spatial_rank, const Ints& ksize, const Ints& strides)
    : channel_run_(channel_run(attrs, ksize, strides)),
      sliding_(attrs, spatial_rank, channel_run_ > 1 ? Ints(4, 1) : strides),
      taps_(sliding_.spatial_part(channel_run_ > 1 ? Ints(4, 1) : ksize, "ksize")) {
  const Ints pads = attrs.get_or<Ints>("explicit_paddings", {});
  for (size_t i = 0; i < pads.size(); ++i) {
    require(pads[i] < ksize[i / 2], "the padding of {} must be less than the window's size of {}",
            pads[i], ksize[i / 2]);
  }
}

Shape PoolRule::output_shape(const Shape& image) const {
  const int64_t channels = sliding_.image_shape(image)[-1];
  if (channels == kUnknown) return sliding_.output_shape(image, taps_, kUnknown);
  if (channels % channel_run_ != 0) {
    fail(Code::kUnimplemented, "a window of {} channels must divide the input's {}", channel_run_,
         channels);
  }
  return sliding_.output_shape(image, taps_, channels / channel_run_);
}

Pool PoolRule::pool(const Shape& image) const {
  if (channel_run_ == 1) return {sliding_.window(image, taps_), image[layout().channel_axis()]};
  const Window runs{.batch = image.elements() / channel_run_,
                    .height = {.input = 1, .output = 1},
                    .width = {.input = channel_run_, .output = 1, .taps = channel_run_}};
  return {runs, 1};
}

void PoolOp::check() const {
  if (!has_window_inputs) PoolRule(attrs, spatial_rank, attr<Ints>("ksize"), attr<Ints>("strides"));
}

std::optional<PoolRule> PoolOp::rule(const Site& site) const {
  if (!has_window_inputs) {
    return PoolRule(attrs, spatial_rank, attr<Ints>("ksize"), attr<Ints>("strides"));
  }
  const Fact& ksize = site.input(site.inputs().size() - 2);
  const Fact& strides = site.input(site.inputs().size() - 1);
  merge(ksize.shape, {4}, "the shape of ksize and that of a window");
  merge(strides.shape, {4}, "the shape of strides and that of a window");
  if (!ksize.value || !strides.value) return {};
  return PoolRule(attrs, spatial_rank, to_ints(ksize.value), to_ints(strides.value));
}

Shape PoolOp::image_shape(const Fact& image) const {
  return with_rank(image.shape, spatial_rank + 2, "the input");
}

Shape PoolOp::pooled_shape(const Site& site, const Shape& image) const {
  const std::optional<PoolRule> known = rule(site);
  return known ? known->output_shape(image) : Shape::unknown(spatial_rank + 2);
}

Value PoolOp::sibling(Backprop& b, std::string_view pool, std::string_view suffix,
                      std::initializer_list<Operand> inputs) const {
  std::vector<Operand> all(inputs);
  if (has_window_inputs) {
    all.emplace_back(b.x(b.num_inputs() - 2));
    all.emplace_back(b.x(b.num_inputs() - 1));
  }
  Attrs window = attrs_named({"ksize", "strides", "padding", "data_format"});
  if (attr<std::string>("padding") == "EXPLICIT") {
    window.set("explicit_paddings", attr<Ints>("explicit_paddings"));
  }
  const std::string type = fmt::format("{}{}{}{}", pool, spatial_rank == 3 ? "3D" : "", suffix,
                                       has_window_inputs ? "V2" : "");
  return op_node(type, all, window).output();
}

}  // namespace tailrace
