// The windows of an image with the channels last, as the rows of a matrix [pixels, taps *
// channels]. No tensor has 2^31 elements.

struct WindowAxis {
  // Where a tap of an output reads, or -1 in the padding.
  int source(int at, int tap) const {
    const int place = (at * int(stride)) + (tap * int(dilation)) - int(pad_before);
    return place >= 0 && place < int(input) ? place : -1;
  }
  // The output whose tap reads this input, or -1.
  int reader(int at, int tap) const {
    const int origin = at + int(pad_before) - (tap * int(dilation));
    const bool is_read = origin >= 0 && origin % int(stride) == 0;
    return is_read && origin / int(stride) < int(output) ? origin / int(stride) : -1;
  }

  Long input;
  Long output;
  Long taps;
  Long stride;
  Long dilation;
  Long pad_before;
};

template <class T>
struct Patches {
  T* image;
  T* patches;
  Long count;
  Long channels;
  WindowAxis height;
  WindowAxis width;
};

// The last coordinate of a row-major index, which keeps the others.
inline int take_last(unsigned& index, Long size) {
  const int last = index % unsigned(size);
  index /= unsigned(size);
  return last;
}

// A thread takes an element of the patches, which may be several channels.
template <class T>
__global__ void gather_patches(const Patches<T> p) {
  if (thread_number() >= p.count) return;
  unsigned rest = thread_number();
  const int channel = take_last(rest, p.channels);
  const int tap_x = take_last(rest, p.width.taps);
  const int tap_y = take_last(rest, p.height.taps);
  const int x = p.width.source(take_last(rest, p.width.output), tap_x);
  const int y = p.height.source(take_last(rest, p.height.output), tap_y);
  const Long pixel = (((rest * p.height.input) + y) * p.width.input) + x;
  p.patches[thread_number()] = x < 0 || y < 0 ? T{} : p.image[(pixel * p.channels) + channel];
}

// A thread takes an element of the image, and sums the patches' copies of it.
template <class T>
__global__ void sum_patches(const Patches<T> p) {
  if (thread_number() >= p.count) return;
  unsigned rest = thread_number();
  const int channel = take_last(rest, p.channels);
  const int column = take_last(rest, p.width.input);
  const int row = take_last(rest, p.height.input);
  Wide<T> total = 0;
  for (int tap_y = 0; tap_y < p.height.taps; ++tap_y) {
    const int y = p.height.reader(row, tap_y);
    for (int tap_x = 0; y >= 0 && tap_x < p.width.taps; ++tap_x) {
      const int x = p.width.reader(column, tap_x);
      if (x < 0) continue;
      const Long pixel = (((rest * p.height.output) + y) * p.width.output) + x;
      const Long tap = (((pixel * p.height.taps) + tap_y) * p.width.taps) + tap_x;
      total += p.patches[(tap * p.channels) + channel];
    }
  }
  p.image[thread_number()] = T(total);
}
