"""Losses over a sample of the classes, for when there are too many to score them all."""

from __future__ import annotations

from typing import Any

import tailrace.v1 as tf
from tailrace.v1._ops.sampling import seeded
from tailrace.v1.nn._embedding import embedding_lookup
from tailrace.v1.nn._losses import (
    sigmoid_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits_v2,
)


def _sample(
    kind: str, true_classes: Any, num_true: int, num_sampled: int, unique: bool, **attrs: Any
) -> Any:
    attrs.update(num_true=num_true, num_sampled=num_sampled, unique=unique)
    return seeded(f"{kind}CandidateSampler", true_classes, **attrs)


def uniform_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    request = true_classes, num_true, num_sampled, unique
    return _sample("Uniform", *request, range_max=range_max, seed=seed, name=name)


def log_uniform_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    request = true_classes, num_true, num_sampled, unique
    return _sample("LogUniform", *request, range_max=range_max, seed=seed, name=name)


def all_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    return _sample("All", true_classes, num_true, num_sampled, unique, seed=seed, name=name)


def fixed_unigram_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    vocab_file: str = "",
    distortion: float = 1.0,
    num_reserved_ids: int = 0,
    num_shards: int = 1,
    shard: int = 0,
    unigrams: Any = (),
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    return _sample(
        "FixedUnigram",
        true_classes,
        num_true,
        num_sampled,
        unique,
        range_max=range_max,
        vocab_file=vocab_file,
        distortion=distortion,
        num_reserved_ids=num_reserved_ids,
        num_shards=num_shards,
        shard=shard,
        unigrams=map(float, unigrams),
        seed=seed,
        name=name,
    )


def compute_accidental_hits(
    true_classes: Any,
    sampled_candidates: Any,
    num_true: int,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    inputs = true_classes, sampled_candidates
    return seeded("ComputeAccidentalHits", *inputs, num_true=num_true, seed=seed, name=name)


def _sampled_logits(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: int,
    num_classes: int,
    num_true: int,
    sampled_values: Any,
    remove_accidental_hits: bool,
    partition_strategy: str,
    seed: int | None,
) -> dict[str, tf.Tensor]:
    """The logits of each example's true classes and then of the sample, and their labels."""
    labels = tf.cast(labels, tf.int64)
    if sampled_values is None:
        sampled_values = log_uniform_candidate_sampler(
            labels, num_true, num_sampled, True, num_classes, seed
        )
    sample, true_counts, sample_counts = map(tf.stop_gradient, sampled_values)
    sample, truths = tf.cast(sample, tf.int64), tf.reshape(labels, [-1])
    ids, sizes = tf.concat([truths, sample], 0), [tf.size(truths), -1]
    true_rows, sample_rows = tf.split(embedding_lookup(weights, ids, partition_strategy), sizes)
    true_bias, sample_bias = tf.split(embedding_lookup(biases, ids, partition_strategy), sizes)

    true_rows = tf.reshape(true_rows, [-1, num_true, tf.shape(true_rows)[1]])
    true = tf.reduce_sum(tf.expand_dims(inputs, 1) * true_rows, 2)
    true += tf.reshape(true_bias, [-1, num_true])
    sampled = tf.matmul(inputs, sample_rows, transpose_b=True) + sample_bias
    if remove_accidental_hits:
        rows, columns, penalties = compute_accidental_hits(labels, sample, num_true)
        places = tf.stack([rows, tf.cast(columns, tf.int32)], 1)
        # A hit is listed twice if a class is true twice, and its penalties must not add up.
        hits = tf.scatter_nd(places, penalties, tf.shape(sampled))
        sampled += tf.cast(tf.maximum(hits, tf.float32.min), sampled.dtype)
    true -= tf.log(tf.cast(true_counts, true.dtype))
    sampled -= tf.log(tf.cast(sample_counts, true.dtype))
    return {
        "logits": tf.concat([true, sampled], 1),
        "labels": tf.concat([tf.ones_like(true) / num_true, tf.zeros_like(sampled)], 1),
    }


def nce_loss(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = False,
    partition_strategy: str = "mod",
    name: str = "nce_loss",
) -> tf.Tensor:
    with tf.name_scope(name, "nce_loss", [weights, biases, inputs, labels]):
        scored = _sampled_logits(
            weights,
            biases,
            labels,
            inputs,
            num_sampled,
            num_classes,
            num_true,
            sampled_values,
            remove_accidental_hits,
            partition_strategy,
            None,
        )
    losses = sigmoid_cross_entropy_with_logits(**scored, name="sampled_losses")
    return tf.reduce_sum(losses, 1)


def sampled_softmax_loss(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = True,
    partition_strategy: str = "mod",
    name: str = "sampled_softmax_loss",
    seed: int | None = None,
) -> tf.Tensor:
    with tf.name_scope(name, "sampled_softmax_loss", [weights, biases, inputs, labels]):
        scored = _sampled_logits(
            weights,
            biases,
            labels,
            inputs,
            num_sampled,
            num_classes,
            num_true,
            sampled_values,
            remove_accidental_hits,
            partition_strategy,
            seed,
        )
    return softmax_cross_entropy_with_logits_v2(
        tf.stop_gradient(scored["labels"]), scored["logits"]
    )
