#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tailrace/tensor.h"

// NumPy's .npy arrays and .npz archives. Malformed contents throw INVALID_ARGUMENT.

namespace tailrace {

bool is_npy(std::string_view bytes);
bool is_npz(std::string_view bytes);

/// Takes either byte order and either memory order. Unicode strings become UTF-8. Object arrays,
/// which are pickles, and structured arrays are refused.
Tensor decode_npy(std::string_view bytes);

/// A dtype that NumPy lacks is written as one that holds its values, such as float32 for bfloat16.
/// Strings are written as bytes; one that ends in a NUL is refused, since NumPy would drop that.
std::string encode_npy(const Tensor& tensor);

/// In the archive's order. The names have no ".npy".
using NamedArrays = std::vector<std::pair<std::string, Tensor>>;

NamedArrays decode_npz(std::string_view bytes);
/// Uncompressed, like numpy.savez.
std::string encode_npz(const NamedArrays& arrays);

}  // namespace tailrace
