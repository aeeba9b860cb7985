#include "ops/families.h"

namespace tailrace {

OpTable activations_ops();
OpTable add_n_ops();
OpTable arithmetic_ops();
OpTable bitwise_ops();
OpTable cast_ops();
OpTable chain_ops();
OpTable comparison_ops();
OpTable complex_ops();
OpTable division_ops();
OpTable exponential_ops();
OpTable histograms_ops();
OpTable integrals_ops();
OpTable ordering_ops();
OpTable reductions_ops();
OpTable rounding_ops();
OpTable scans_ops();
OpTable segments_ops();
OpTable select_ops();
OpTable sequences_ops();
OpTable sparse_segments_ops();
OpTable special_ops();
OpTable trigonometry_ops();

OpTables math_family() {
  return {activations_ops(), add_n_ops(),       arithmetic_ops(), bitwise_ops(),
          cast_ops(),        chain_ops(),       comparison_ops(), complex_ops(),
          division_ops(),    exponential_ops(), histograms_ops(), integrals_ops(),
          ordering_ops(),    reductions_ops(),  rounding_ops(),   scans_ops(),
          segments_ops(),    select_ops(),      sequences_ops(),  sparse_segments_ops(),
          special_ops(),     trigonometry_ops()};
}

}  // namespace tailrace
