#pragma once

#include "python/binding.h"

namespace tailrace::python {

/// Servers, and training on a cluster.
void bind_distributed(nb::module_& module);

}  // namespace tailrace::python
