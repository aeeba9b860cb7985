#include "gpu/convolver.h"

#include "gpu/memo.h"

namespace tailrace::gpu {
namespace {

// Larger patches take longer to write than cuDNN takes altogether.
constexpr int64_t kMostPatchElements = int64_t{1} << 27U;

int64_t span_of(const simd::WindowAxis& axis) { return ((axis.taps - 1) * axis.dilation) + 1; }

// Whether as much padding after the input as before it gives the right number of outputs.
bool pads_evenly(const simd::WindowAxis& axis) {
  const int64_t room = axis.input + (2 * axis.pad_before) - span_of(axis);
  return room >= 0 && (room / axis.stride) + 1 == axis.output;
}

Words key_of(const DnnConvolution& c, const Images& image, const Epilogue& epilogue,
             bool is_fixed) {
  Words key{static_cast<Word>(c.pass),
            static_cast<Word>(c.dtype),
            c.allows_tf32,
            image.channels_first,
            epilogue.kind(),
            is_fixed};
  for (const Ints* part : {&image.dims, &c.image.dims, &c.filter.dims, &c.output.dims, &c.paddings,
                           &c.strides, &c.dilations}) {
    key.insert(key.end(), part->begin(), part->end());
  }
  return key;
}

}  // namespace

Convolver::Convolver(Pass pass, const Convolution& convolution, const Sliding& sliding, DType dtype,
                     bool allows_tf32, Epilogue epilogue)
    : convolution_(convolution),
      epilogue_(std::move(epilogue)),
      image_{{convolution.window.batch, convolution.channels()}, sliding.layout.channels_first} {
  const Window& window = convolution.window;
  const bool first = image_.channels_first;
  dnn_ = {pass,
          dtype,
          allows_tf32,
          image_,
          {{convolution.outputs, convolution.inputs}, first},
          {{window.batch, convolution.outputs}, first}};
  std::vector axes{window.depth, window.height, window.width};
  if (sliding.rank() == 4) axes.erase(axes.begin());
  Ints written_out;  // Padding before each axis.
  for (const simd::WindowAxis& axis : axes) {
    const bool is_even = pads_evenly(axis);
    const int64_t reach = ((axis.output - 1) * axis.stride) + span_of(axis);
    image_.dims.push_back(axis.input);
    dnn_.image.dims.push_back(is_even ? axis.input : std::max(reach, axis.pad_before + axis.input));
    dnn_.filter.dims.push_back(axis.taps);
    dnn_.output.dims.push_back(axis.output);
    dnn_.paddings.push_back(is_even ? axis.pad_before : 0);
    dnn_.strides.push_back(axis.stride);
    dnn_.dilations.push_back(axis.dilation);
    written_out.push_back(is_even ? 0 : axis.pad_before);
    is_pointwise_ &= axis.taps == 1 && axis.stride == 1 && axis.input == axis.output;
  }
  inside_.strides = dnn_.image.strides();
  for (size_t i = 0; i < axes.size(); ++i)
    inside_.offset += written_out[i] * inside_.strides[i + 2];

  to_dnn_order_ = {{window.taps(), convolution.inputs, convolution.outputs},
                   first ? Ints{2, 1, 0} : Ints{2, 0, 1}};
  from_dnn_order_ = first ? Ints{2, 1, 0} : Ints{1, 2, 0};
}

bool Convolver::is_within_limits() const {
  return std::max({dnn_.image.size(), dnn_.filter.size(), dnn_.output.size()}) <= INT32_MAX;
}

bool Convolver::operator()(Operands operands) {
  static auto* const best = new Memo<Words, std::optional<DnnPlan>>;
  if (!way_) {
    way_ = best->find_or_make(key_of(dnn_, image_, epilogue_, operands.is_filter_fixed),
                              [&] { return fastest_way(operands); });
  }
  if (way_) run(*way_, operands);
  return way_.has_value();
}

std::optional<DnnPlan> Convolver::fastest_way(Operands& operands) {
  const Queue::Turn turn(device().queue);
  const Window& window = convolution_.window;
  const double depth = static_cast<double>(convolution_.depth());
  const bool is_product = !image_.channels_first && convolution_.groups == 1 &&
                          (is_pointwise_ || (window.is_planar() &&
                                             static_cast<double>(window.output_pixels()) * depth <=
                                                 kMostPatchElements));
  std::vector<DnnPlan> ways = plans_for(dnn_);
  if (is_product) ways.emplace_back();
  const double operations = static_cast<double>(dnn_.output.size()) * depth;
  size_t last_tried = 0;
  const auto push = [&](size_t way) {
    if (std::exchange(last_tried, way) != way)
      to_dnn_order_.forget();  // Its trial may have failed.
    run(ways[way], operands);
  };
  const std::optional<size_t> best = device().fastest(ways.size(), operations, push);
  to_dnn_order_.forget();  // The winner may have no use for it.
  return best ? std::optional(ways[*best]) : std::nullopt;
}

void Convolver::run(const DnnPlan& way, Operands& operands) {
  if (way.routine) {
    run_plan(way, operands);
  } else {
    run_product(operands);
  }
}

void Convolver::run_plan(const DnnPlan& plan, Operands& operands) {
  const DType dtype = dnn_.dtype;
  const bool is_padded = dnn_.image.dims != image_.dims;
  const Shape box(image_.dims);
  const Layout own{0, image_.strides()};
  const Tensor image = is_padded ? device().allocate(dtype, {dnn_.image.size()}) : operands.image;
  if (is_padded && dnn_.pass != Pass::kToImage) {
    if (!clear_padded_) clear_padded_ = Map::zeros(dtype, image.shape());
    if (!copy_image_) copy_image_ = Map::copy(dtype, box, own, inside_);
    (*clear_padded_)(image);
    (*copy_image_)(operands.image, image);
  }
  const Tensor filter = dnn_.pass == Pass::kToFilter
                            ? device().allocate(dtype, operands.filter.shape())
                            : to_dnn_order_.of(operands.filter, operands.is_filter_fixed);
  const Tensor workspace =
      plan.workspace_bytes > 0 ? device().allocate(kUInt8, {plan.workspace_bytes}) : Tensor();
  device().queue.push(plan.routine, {address_of(image), address_of(filter),
                                     address_of(operands.output), address_of(workspace)});

  if (is_padded && dnn_.pass == Pass::kToImage) {
    if (!copy_image_) copy_image_ = Map::copy(dtype, box, inside_, own);
    (*copy_image_)(image, operands.image);
  } else if (dnn_.pass == Pass::kToFilter) {
    const auto& [window, inputs, outputs, groups] = convolution_;
    const Shape stored = image_.channels_first ? Shape{outputs, inputs, window.taps()}
                                               : Shape{outputs, window.taps(), inputs};
    if (!copy_filter_) copy_filter_ = Map::transposition(dtype, stored, from_dnn_order_);
    (*copy_filter_)(filter, operands.filter);
  }
  epilogue_.apply(operands.epilogue, operands.output);
}

Words Convolver::patch_arguments(const Tensor& image, const Tensor& patches, int64_t count,
                                 int64_t channels) const {
  Words words{address_of(image), address_of(patches), count, channels};
  for (const simd::WindowAxis& axis : {convolution_.window.height, convolution_.window.width}) {
    words.insert(words.end(),
                 {axis.input, axis.output, axis.taps, axis.stride, axis.dilation, axis.pad_before});
  }
  return words;
}

Tensor Convolver::patches_of(const Tensor& image) const {
  if (is_pointwise_) return image;
  Tensor patches =
      device().allocate(image.dtype(), {convolution_.window.output_pixels(), convolution_.depth()});
  const int64_t lanes = convolution_.inputs % 4 == 0 ? 4 : 1;
  const int64_t count = patches.size() / lanes;
  Program::named(fmt::format("gather_patches<Lanes<{}, {}>>", type_name(image.dtype()), lanes))(
      Grid::of(count), patch_arguments(image, patches, count, convolution_.inputs / lanes));
  return patches;
}

void Convolver::run_product(Operands& operands) {
  auto& [image, filter, output, is_filter_fixed, inputs] = operands;
  const int64_t pixels = convolution_.window.output_pixels();
  const int64_t depth = convolution_.depth();
  const int64_t outputs = convolution_.outputs;
  const DType dtype = dnn_.dtype;
  if (dnn_.pass == Pass::kForward) {
    Product product{dtype, dnn_.allows_tf32, pixels, outputs, depth};
    product.transposes_b = is_filter_fixed && product.uses_tensor_cores();
    multiply(product, patches_of(image),
             product.transposes_b ? to_dnn_order_.of(filter, true) : filter, output, epilogue_,
             inputs);
  } else if (dnn_.pass == Pass::kToFilter) {
    multiply({dtype, dnn_.allows_tf32, depth, outputs, pixels, true}, patches_of(image), output,
             filter);
  } else {
    Tensor patches = is_pointwise_ ? image : device().allocate(dtype, {pixels, depth});
    multiply({dtype, dnn_.allows_tf32, pixels, depth, outputs, false, true}, output, filter,
             patches);
    if (is_pointwise_) return;
    Program::named(fmt::format("sum_patches<{}>", type_name(dtype)))(
        Grid::of(image.size()), patch_arguments(image, patches, image.size(), convolution_.inputs));
  }
}

}  // namespace tailrace::gpu
