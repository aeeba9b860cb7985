#include "ops/families.h"

namespace tailrace {

OpTable image_codec_ops();
OpTable color_ops();
OpTable crop_and_resize_ops();
OpTable draw_ops();
OpTable glimpse_ops();
OpTable random_crop_ops();
OpTable resize_ops();
OpTable resize_filter_ops();
OpTable suppression_ops();
OpTable image_transform_ops();

OpTables image_family() {
  return {image_codec_ops(), color_ops(),          crop_and_resize_ops(), draw_ops(),
          glimpse_ops(),     random_crop_ops(),    resize_ops(),          resize_filter_ops(),
          suppression_ops(), image_transform_ops()};
}

}  // namespace tailrace
