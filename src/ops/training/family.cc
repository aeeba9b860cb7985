#include "ops/families.h"

namespace tailrace {

OpTable adagrad_ops();
OpTable adam_ops();
OpTable momentum_ops();
OpTable proximal_ops();
OpTable rmsprop_ops();

OpTables training_family() {
  return {adagrad_ops(), adam_ops(), momentum_ops(), proximal_ops(), rmsprop_ops()};
}

}  // namespace tailrace
