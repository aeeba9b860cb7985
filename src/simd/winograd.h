#pragma once

#include "simd/convolution.h"

// The Winograd forms of simd/convolution.h's functions. Private to this layer.

namespace tailrace::simd {

std::int64_t winograd_filter_size(const FilterShape& shape, FilterForm form);

void pack_winograd_filter(const FilterShape& shape, FilterForm form, const float* filter,
                          const float* output_scale, float* packed);

void convolve_winograd(const Window& window, const FilterShape& shape, FilterForm form,
                       const float* image, const float* packed_filter, const OutputImage& output,
                       const Epilogue& epilogue);

}  // namespace tailrace::simd
