#pragma once

// The whole C++ API but for tailrace/ops.h, which is large.

#include "tailrace/building.h"
#include "tailrace/cluster.h"
#include "tailrace/control_flow.h"
#include "tailrace/custom_op.h"
#include "tailrace/eager.h"
#include "tailrace/error.h"
#include "tailrace/gradients.h"
#include "tailrace/graph.h"
#include "tailrace/model.h"
#include "tailrace/remote.h"
#include "tailrace/saving.h"
#include "tailrace/session.h"
#include "tailrace/tensor.h"
#include "tailrace/train.h"
#include "tailrace/variable.h"
