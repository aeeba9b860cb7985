#include "ops/families.h"

namespace tailrace {
namespace data {

OpTable batch_ops();
OpTable combine_ops();
OpTable consume_ops();
OpTable file_ops();
OpTable iterator_ops();
OpTable map_ops();
OpTable reader_ops();
OpTable select_ops();
OpTable shuffle_ops();
OpTable source_ops();
OpTable window_ops();

}  // namespace data

OpTables data_family() {
  return {data::batch_ops(),    data::combine_ops(), data::consume_ops(), data::file_ops(),
          data::iterator_ops(), data::map_ops(),     data::reader_ops(),  data::select_ops(),
          data::shuffle_ops(),  data::source_ops(),  data::window_ops()};
}

}  // namespace tailrace
