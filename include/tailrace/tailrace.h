#pragma once

// The whole C++ API.

#include "tailrace/error.h"
#include "tailrace/gradients.h"
#include "tailrace/graph.h"
#include "tailrace/model.h"
#include "tailrace/session.h"
#include "tailrace/tensor.h"
