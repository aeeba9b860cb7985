// Ops that rearrange elements, as strided copies.

#include "gpu/ops/table.h"
#include "ops/array/slicing.h"

namespace tailrace::gpu {
namespace {

// A region of a tensor: a view where it is contiguous and aligned, and else a copy.
class RegionCopier {
 public:
  Tensor operator()(const Tensor& from, const Region& region, const Shape& shape) {
    const size_t offset = region.layout.offset * size_of(from.dtype());
    // Only a view of a whole reference variable is meant to see later writes to it.
    const bool may_alias = shape.elements() == from.size() || !Storage::is_volatile(from);
    if (shape.elements() > 0 && may_alias && region.is_contiguous() && offset % kAlignment == 0) {
      return Storage::view(from, from.dtype(), shape, offset);
    }
    if (!map_ || region.box != planned_.box || region.layout.offset != planned_.layout.offset ||
        region.layout.strides != planned_.layout.strides) {
      map_ = Map::copy(from.dtype(), region.box, region.layout, Layout::dense(region.box));
      planned_ = region;
    }
    Tensor result = device().allocate(from.dtype(), shape);
    (*map_)(from, result);
    return result;
  }

 private:
  Region planned_;
  std::optional<Map> map_;
};

// Each output is a region of one input.
DeviceKernel regions_of(int input, std::vector<Region> regions) {
  std::vector<RegionCopier> copiers(regions.size());
  return [=](DeviceCall& c) mutable {
    for (int i = 0; i < std::ssize(regions); ++i) {
      c.set_output(i, copiers[i](c.on_device(input), regions[i], c.site().shape(i)));
    }
  };
}

DeviceKernel transpose(const Use& use) {
  const Ints strides = strides_of(use.input(0).shape);
  Region region{use.shape()};
  for (const int64_t axis : to_ints(use.input(1).value)) {
    region.layout.strides.push_back(strides[normalize_axis(axis, use.shape().rank())]);
  }
  return regions_of(0, {region});
}

DeviceKernel broadcast_to(const Use& use) {
  return regions_of(0, {{use.shape(), Layout::broadcast(use.input(0).shape, use.shape().rank())}});
}

DeviceKernel tile(const Use& use) {
  const Shape& shape = use.input(0).shape;
  const Ints strides = strides_of(shape);
  Region region;
  for (int i = 0; i < shape.rank(); ++i) {
    if (use.shape()[i] == 1) continue;
    region.box = region.box + Shape{use.shape()[i] / shape[i], shape[i]};
    region.layout.strides.insert(region.layout.strides.end(), {0, strides[i]});
  }
  return regions_of(0, {region});
}

DeviceKernel reverse(const Use& use) {
  Region region{use.shape(), Layout::dense(use.shape())};
  for (const int64_t axis : to_ints(use.input(1).value)) {
    const int at = normalize_axis(axis, use.shape().rank());
    int64_t& stride = region.layout.strides[at];
    region.layout.offset += (use.shape()[at] - 1) * stride;
    stride = -stride;
  }
  return regions_of(0, {region});
}

DeviceKernel split(const Use& use) {
  const int input = use.type() == "Split" ? 1 : 0;
  const Shape& whole = use.input(input).shape;
  const int64_t axis = use.type() == "Unpack" ? use.attr<int64_t>("axis")
                                              : to_int(use.input(input == 1 ? 0 : 2).value);
  const int64_t rows = product(whole, 0, normalize_axis(axis, whole.rank()));
  std::vector<Region> regions;
  Layout from{0, {whole.elements() / rows, 1}};
  for (int i = 0; i < use.site.num_outputs(); ++i) {
    const int64_t run = use.site.shape(i).elements() / rows;
    regions.push_back({{rows, run}, from});
    from.offset += run;
  }
  return regions_of(input, regions);
}

DeviceKernel join(const Use& use) {
  const int first = use.type() == "Concat" ? 1 : 0;
  const int count = static_cast<int>(use.attr<int64_t>("N"));
  const int64_t axis = use.type() == "Pack" ? use.attr<int64_t>("axis")
                                            : to_int(use.input(first == 1 ? 0 : count).value);
  const int64_t rows = product(use.shape(), 0, normalize_axis(axis, use.shape().rank()));
  std::vector<Map> copies;
  Layout to{0, {use.shape().elements() / rows, 1}};
  for (int i = first; i < first + count; ++i) {
    const int64_t run = use.input(i).shape.elements() / rows;
    copies.push_back(Map::copy(use.dtype(), {rows, run}, {0, {run, 1}}, to));
    to.offset += run;
  }
  return [=](DeviceCall& c) {
    for (int i = 0; i < count; ++i) copies[i](c.on_device(first + i), c.output());
  };
}

DeviceKernel pad(const Use& use) {
  const Shape& box = use.shape();
  const Shape& shape = use.input(0).shape;
  const Ints paddings = to_ints(use.input(1).value);
  Layout inside = Layout::dense(box);
  for (size_t i = 0; i < inside.strides.size(); ++i) {
    inside.offset += paddings[2 * i] * inside.strides[i];
  }
  const bool has_value = use.type() == "PadV2";
  const Map fill =
      has_value ? Map::copy(use.dtype(), box, Layout::broadcast({}, box.rank()), Layout::dense(box))
                : Map::zeros(use.dtype(), box);
  return [=, copy = Map::copy(use.dtype(), shape, Layout::dense(shape), inside)](DeviceCall& c) {
    if (has_value) {
      fill(c.on_device(2), c.output());
    } else {
      fill(c.output());
    }
    copy(c.on_device(0), c.output());
  };
}

DeviceKernel slice(const Use& use) {
  const Shape& shape = use.input(0).shape;
  return
      [region = Region{shape, Layout::dense(shape)}, copy = RegionCopier()](DeviceCall& c) mutable {
        const Ints begins = to_ints(c.on_host(1));
        const Ints sizes = to_ints(c.on_host(2));
        region.layout.offset = 0;
        for (int i = 0; i < region.box.rank(); ++i) {
          const int64_t dim = c.input(0).dim(i);
          if (begins[i] < 0 || begins[i] > dim || sizes[i] < -1 || sizes[i] > dim - begins[i]) {
            c.decline();
            return;
          }
          region.box.set(i, sizes[i] < 0 ? dim - begins[i] : sizes[i]);
          region.layout.offset += begins[i] * region.layout.strides[i];
        }
        c.set_output(0, copy(c.on_device(0), region, region.box));
      };
}

DeviceKernel strided_slice(const Use& use) {
  return [slicing = Slicing(use.attrs()), copy = RegionCopier()](DeviceCall& c) mutable {
    slicing.locate(c.input(0).shape(), c.host_call(1, 4));
    c.set_output(0, copy(c.on_device(0), slicing.region(), slicing.shape()));
  };
}

DeviceKernel strided_slice_gradient(const Use& use) {
  return [slicing = Slicing(use.attrs()),
          clear = Map::zeros(use.dtype(), use.shape())](DeviceCall& c) mutable {
    slicing.locate(c.site().shape(), c.host_call(1, 4));
    if (c.input(4).shape() != slicing.shape()) {
      c.decline();
      return;
    }
    const auto& [box, layout] = slicing.region();
    clear(c.output());
    Map::copy(c.site().dtype(), box, Layout::dense(box), layout)(c.on_device(4), c.output());
  };
}

DeviceKernel duplicate(const Use& /*use*/) {
  return [](DeviceCall& c) { c.set_output(0, device().copy_of(c.input(0))); };
}

}  // namespace

void add_movements(OpList& list) {
  const auto add = [&](std::initializer_list<std::string_view> types, auto* maker) {
    list.add(types, [maker](const Use& use) {
      const bool is_copied = use.site.num_outputs() > 0 && Map::is_copied(use.dtype());
      return is_copied ? maker(use) : DeviceKernel();
    });
  };
  add({"BroadcastTo"}, broadcast_to);
  add({"Concat", "ConcatV2", "Pack"}, join);
  add({"DeepCopy", "Snapshot"}, duplicate);
  add({"Pad", "PadV2"}, pad);
  add({"ReverseV2"}, reverse);
  add({"Slice"}, slice);
  add({"Split", "SplitV", "Unpack"}, split);
  add({"StridedSlice"}, strided_slice);
  add({"StridedSliceGrad"}, strided_slice_gradient);
  add({"Tile"}, tile);
  add({"Transpose"}, transpose);
}

}  // namespace tailrace::gpu
