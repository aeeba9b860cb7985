#include "ops/families.h"

namespace tailrace {

OpTable image_codec_ops();
OpTable resize_ops();

OpTables image_family() { return {image_codec_ops(), resize_ops()}; }

}  // namespace tailrace
