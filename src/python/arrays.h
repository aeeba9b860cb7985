#pragma once

#include "python/binding.h"

// Tensors to and from NumPy. Strings are arrays of bytes objects. Dtypes that NumPy lacks are the
// integers that store them, or float32.

namespace tailrace::python {

/// Before any other function here.
void import_numpy();

/// A copy of whatever NumPy can make an array of that dtype from. Text is encoded as UTF-8.
Tensor to_tensor(nb::handle value, DType dtype);

/// As to_tensor, but it may share the elements of an array, which is then added to `lenders`. It is
/// for a feed: the engine copies whatever it keeps beyond the run.
Tensor borrow_tensor(nb::handle value, DType dtype, std::vector<nb::object>& lenders);

/// It takes over the elements where no other tensor has them. Rank 0 gives a NumPy scalar, or
/// bytes.
nb::object to_numpy(Tensor tensor);

}  // namespace tailrace::python
