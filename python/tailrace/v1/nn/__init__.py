"""The operations of neural networks."""

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(
    __name__,
    {
        "": "depth_to_space sigmoid space_to_batch space_to_depth tanh",
        "nn._activations": (
            "bias_add crelu dropout elu gelu leaky_relu log_softmax relu relu6 relu_layer selu "
            "silu=swish softmax softplus softsign swish xw_plus_b zero_fraction"
        ),
        "nn._candidates": (
            "all_candidate_sampler compute_accidental_hits fixed_unigram_candidate_sampler "
            "log_uniform_candidate_sampler nce_loss sampled_softmax_loss uniform_candidate_sampler"
        ),
        "nn._convolution": (
            "atrous_conv2d atrous_conv2d_transpose conv1d conv1d_transpose conv2d "
            "conv2d_backprop_filter conv2d_backprop_input conv2d_transpose conv3d "
            "conv3d_backprop_filter conv3d_backprop_filter_v2=conv3d_backprop_filter "
            "conv3d_transpose conv_transpose convolution depthwise_conv2d depthwise_conv2d_native "
            "depthwise_conv2d_native_backprop_filter depthwise_conv2d_native_backprop_input "
            "depthwise_conv2d_backprop_filter=depthwise_conv2d_native_backprop_filter "
            "depthwise_conv2d_backprop_input=depthwise_conv2d_native_backprop_input "
            "dilation2d erosion2d separable_conv2d"
        ),
        "nn._embedding": "embedding_lookup embedding_lookup_sparse safe_embedding_lookup_sparse",
        "nn._losses": (
            "ctc_beam_search_decoder ctc_beam_search_decoder_v2 ctc_greedy_decoder ctc_loss "
            "in_top_k l2_loss log_poisson_loss sigmoid_cross_entropy_with_logits "
            "softmax_cross_entropy_with_logits softmax_cross_entropy_with_logits_v2 "
            "sparse_softmax_cross_entropy_with_logits top_k weighted_cross_entropy_with_logits"
        ),
        "nn._normalization": (
            "batch_norm_with_global_normalization batch_normalization fused_batch_norm "
            "l2_normalize local_response_normalization=lrn lrn moments normalize_moments "
            "sufficient_statistics weighted_moments"
        ),
        "nn._pooling": (
            "avg_pool avg_pool1d avg_pool2d=avg_pool avg_pool3d avg_pool_v2 fractional_avg_pool "
            "fractional_max_pool max_pool max_pool1d max_pool2d max_pool3d max_pool_v2 "
            "max_pool_with_argmax pool"
        ),
        "nn._recurrence": (
            "bidirectional_dynamic_rnn dynamic_rnn raw_rnn static_bidirectional_rnn static_rnn"
        ),
    },
)
