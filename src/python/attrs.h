#pragma once

#include "python/binding.h"
#include "tailrace/attr.h"

// Attributes and signatures to and from Python. A tensor is the pair of an array and a dtype, and a
// function is its name.

namespace tailrace::python {

/// For a node of the op `type`. Raises TypeError for a value of the wrong kind.
Attrs to_attrs(std::string_view type, const nb::dict& values);

/// The attribute's kind, such as "list(int)", and its value. Strings are bytes.
nb::tuple from_attr(const Attr& attr);

/// Lists of the fields of an op's inputs, outputs and attributes, or None if there is no such op.
nb::object describe_op(std::string_view type);

}  // namespace tailrace::python
