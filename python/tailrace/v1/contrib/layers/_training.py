"""A step of training, from a loss."""

from __future__ import annotations

import functools
from typing import Any

import tailrace.v1 as tf

OPTIMIZER_CLS_NAMES = {
    "Adagrad": tf.train.AdagradOptimizer,
    "Adam": tf.train.AdamOptimizer,
    "Ftrl": tf.train.FtrlOptimizer,
    "Momentum": functools.partial(tf.train.MomentumOptimizer, momentum=0.9),
    "RMSProp": tf.train.RMSPropOptimizer,
    "SGD": tf.train.GradientDescentOptimizer,
}
OPTIMIZER_SUMMARIES = [
    "learning_rate",
    "loss",
    "gradients",
    "gradient_norm",
    "global_gradient_norm",
]


def _optimizer(optimizer: Any, rate: Any) -> Any:
    if isinstance(optimizer, tf.train.Optimizer):
        return optimizer
    if isinstance(optimizer, str):
        if optimizer not in OPTIMIZER_CLS_NAMES or rate is None:
            raise ValueError(f"Give a learning_rate and one of {list(OPTIMIZER_CLS_NAMES)}")
        optimizer = OPTIMIZER_CLS_NAMES[optimizer]
    return optimizer() if rate is None else optimizer(rate)


def multiply_gradients(grads_and_vars: Any, gradient_multipliers: dict[Any, Any]) -> list[Any]:
    """The multipliers are keyed by variable or by name."""
    factors = {
        getattr(key, "name", key).removesuffix(":0"): factor
        for key, factor in gradient_multipliers.items()
    }
    return [
        (tf.scalar_mul(factors[v.op.name], g) if g is not None and v.op.name in factors else g, v)
        for g, v in grads_and_vars
    ]


def _summarize(pairs: list[Any], summaries: Any) -> None:
    for gradient, variable in pairs:
        name, values = variable.name.replace(":", "_"), getattr(gradient, "values", gradient)
        if "gradients" in summaries:
            tf.summary.histogram(f"gradients/{name}", values)
        if "gradient_norm" in summaries:
            tf.summary.scalar(f"gradient_norm/{name}", tf.global_norm([values]))


def optimize_loss(
    loss: Any,
    global_step: Any,
    learning_rate: Any,
    optimizer: Any,
    gradient_noise_scale: Any = None,
    gradient_multipliers: Any = None,
    clip_gradients: Any = None,
    learning_rate_decay_fn: Any = None,
    update_ops: Any = None,
    variables: Any = None,
    name: str | None = None,
    summaries: Any = None,
    colocate_gradients_with_ops: bool = False,
    increment_global_step: bool = True,
) -> tf.Tensor:
    """A tensor with the loss, whose run makes a step. It runs GraphKeys.UPDATE_OPS too."""
    summaries = (
        ["loss", "learning_rate", "global_gradient_norm"] if summaries is None else summaries
    )
    if unknown := set(summaries) - set(OPTIMIZER_SUMMARIES):
        raise ValueError(f"The summaries must be among {OPTIMIZER_SUMMARIES}, unlike {unknown}")
    step = tf.train.get_global_step() if global_step is None else global_step
    with tf.variable_scope(name, "OptimizeLoss", [loss, step]):
        updates = tf.get_collection(tf.GraphKeys.UPDATE_OPS) if update_ops is None else update_ops
        with tf.control_dependencies(list(updates)):
            loss = tf.identity(loss)
        rate = learning_rate
        if isinstance(rate, float):
            rate = tf.get_variable(
                "learning_rate", [], initializer=tf.constant_initializer(rate), trainable=False
            )
        if rate is not None and learning_rate_decay_fn is not None:
            rate = learning_rate_decay_fn(rate, step)
            if "learning_rate" in summaries:
                tf.summary.scalar("learning_rate", rate)
        optimizer = _optimizer(optimizer, rate)

        pairs = [(g, v) for g, v in optimizer.compute_gradients(loss, variables) if g is not None]
        if gradient_noise_scale is not None:
            pairs = [
                (tf.add(g, tf.truncated_normal(v.shape) * gradient_noise_scale), v)
                for g, v in pairs
            ]
        pairs = multiply_gradients(pairs, gradient_multipliers or {})
        shows_norm = bool({"global_gradient_norm", "gradient_norm"} & set(summaries))
        if shows_norm:
            tf.summary.scalar("global_norm/gradient_norm", tf.global_norm([g for g, _ in pairs]))
        if callable(clip_gradients):
            pairs = clip_gradients(pairs)
        elif clip_gradients is not None:
            clipped, _ = tf.clip_by_global_norm([g for g, _ in pairs], clip_gradients)
            pairs = [(g, v) for g, (_, v) in zip(clipped, pairs, strict=True)]
        if "loss" in summaries:
            tf.summary.scalar("loss", loss)
        _summarize(pairs, summaries)
        if shows_norm and clip_gradients is not None:
            norm = tf.global_norm([g for g, _ in pairs])
            tf.summary.scalar("global_norm/clipped_gradient_norm", norm)
        applied = optimizer.apply_gradients(pairs, step if increment_global_step else None, "train")
        with tf.control_dependencies([applied]):
            return tf.identity(loss, "control_dependency")
