"""Metrics over many batches. Each gives its value, and an op that adds a batch to it.

Their counts are local variables. After its own arguments each takes `metrics_collections`,
`updates_collections` and `name`.
"""

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(
    __name__,
    {
        "metrics._binary": (
            "auc false_negatives false_negatives_at_thresholds false_positives "
            "false_positives_at_thresholds precision precision_at_thresholds recall "
            "recall_at_thresholds true_negatives true_negatives_at_thresholds true_positives "
            "true_positives_at_thresholds"
        ),
        "metrics._classes": (
            "mean_iou mean_per_class_accuracy precision_at_k precision_at_top_k recall_at_k "
            "recall_at_top_k sparse_precision_at_k=precision_at_k"
        ),
        "metrics._means": (
            "accuracy mean mean_absolute_error mean_cosine_distance mean_relative_error "
            "mean_squared_error mean_tensor percentage_below root_mean_squared_error"
        ),
    },
)
