#include "ops/families.h"

namespace tailrace {

OpTable quantize_ops();
OpTable quantized_arithmetic_ops();
OpTable quantized_image_ops();
OpTable quantized_product_ops();
OpTable simulated_quantization_ops();

OpTables quantized_family() {
  return {quantize_ops(), quantized_arithmetic_ops(), quantized_image_ops(),
          quantized_product_ops(), simulated_quantization_ops()};
}

}  // namespace tailrace
