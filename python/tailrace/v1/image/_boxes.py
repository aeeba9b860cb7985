"""Boxes, which are [top, left, bottom, right]."""

from __future__ import annotations

import math
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op, wrap

crop_and_resize = wrap("CropAndResize", box_indices="box_ind")
extract_glimpse = wrap("ExtractGlimpse")


def draw_bounding_boxes(
    images: Any, boxes: Any, name: str | None = None, colors: Any = None
) -> tf.Tensor:
    if colors is None:
        return op("DrawBoundingBoxes", images, boxes, name=name)
    return op("DrawBoundingBoxesV2", images, boxes, colors, name=name)


def sample_distorted_bounding_box(
    image_size: Any,
    bounding_boxes: Any,
    seed: int | None = None,
    seed2: int | None = None,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = None,
    area_range: Any = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> Any:
    return op(
        "SampleDistortedBoundingBoxV2",
        image_size,
        bounding_boxes,
        min_object_covered,
        seed=seed,
        seed2=seed2,
        aspect_ratio_range=aspect_ratio_range,
        area_range=area_range,
        max_attempts=max_attempts,
        use_image_if_no_bounding_boxes=use_image_if_no_bounding_boxes,
        name=name,
    )


def non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    name: str | None = None,
) -> tf.Tensor:
    limits = max_output_size, iou_threshold, score_threshold
    return op("NonMaxSuppressionV3", boxes, scores, *limits, name=name)


def non_max_suppression_padded(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    pad_to_max_output_size: bool = False,
    name: str | None = None,
) -> Any:
    inputs = boxes, scores, max_output_size, iou_threshold, score_threshold
    return op(
        "NonMaxSuppressionV4", *inputs, pad_to_max_output_size=pad_to_max_output_size, name=name
    )


def non_max_suppression_with_scores(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    soft_nms_sigma: Any = 0.0,
    name: str | None = None,
) -> Any:
    limits = max_output_size, iou_threshold, score_threshold, soft_nms_sigma
    return op("NonMaxSuppressionV5", boxes, scores, *limits, name=name)[:2]


def non_max_suppression_overlaps(
    overlaps: Any,
    scores: Any,
    max_output_size: Any,
    overlap_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    name: str | None = None,
) -> tf.Tensor:
    limits = max_output_size, overlap_threshold, score_threshold
    return op("NonMaxSuppressionWithOverlaps", overlaps, scores, *limits, name=name)


def combined_non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_size_per_class: Any,
    max_total_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    pad_per_class: bool = False,
    clip_boxes: bool = True,
    name: str | None = None,
) -> Any:
    limits = max_output_size_per_class, max_total_size, iou_threshold, score_threshold
    options = {"pad_per_class": pad_per_class, "clip_boxes": clip_boxes}
    return op("CombinedNonMaxSuppression", boxes, scores, *limits, name=name, **options)
