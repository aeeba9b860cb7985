#pragma once

#include "base/allowance.h"
#include "server/listeners.h"
#include "server/repository.h"

// TensorFlow Serving's two APIs.

namespace tailrace::server {

/// For the paths under /v1/models/. While a body is parsed, it counts against `parsing`.
HttpAnswer answer_rest(const Repository& models, const Allowance& parsing, std::string_view path,
                       const std::string* body);

/// The arguments must outlive them.
GrpcMethods prediction_methods(const Repository& models, const ServerOptions& options);

}  // namespace tailrace::server
