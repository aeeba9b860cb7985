#include "ops/families.h"

namespace tailrace {

OpTable attention_ops();
OpTable average_pool_ops();
OpTable batch_norm_ops();
OpTable bias_ops();
OpTable convolution_ops();
OpTable global_norm_ops();
OpTable local_response_ops();
OpTable max_pool_ops();
OpTable softmax_ops();
OpTable fused_activation_ops();
OpTable convolution_backprop_ops();
OpTable fused_ops();
OpTable layer_norm_ops();
OpTable ctc_decode_ops();
OpTable ctc_loss_ops();
OpTable gru_ops();
OpTable lstm_ops();
OpTable morphology_ops();
OpTable padded_convolution_ops();
OpTable patch_ops();
OpTable fractional_pool_ops();

OpTables nn_family() {
  return {attention_ops(),
          average_pool_ops(),
          batch_norm_ops(),
          bias_ops(),
          convolution_ops(),
          global_norm_ops(),
          local_response_ops(),
          max_pool_ops(),
          softmax_ops(),
          fused_activation_ops(),
          convolution_backprop_ops(),
          fused_ops(),
          layer_norm_ops(),
          ctc_decode_ops(),
          ctc_loss_ops(),
          gru_ops(),
          lstm_ops(),
          morphology_ops(),
          padded_convolution_ops(),
          patch_ops(),
          fractional_pool_ops()};
}

}  // namespace tailrace
