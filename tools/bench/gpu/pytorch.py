"""Three of the networks in eager PyTorch, on its fused functions wherever it has one.

Each draws its weights in the order in which its twin does, so after the same seed the two agree.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from tools.bench.gpu.images import EPSILON, RESNET_STAGES, statistics
from tools.bench.graphs import normal, weights
from tools.oracle.dtypes import Array

Network = Callable[..., Any]


def send(value: Array) -> Any:
    return torch.from_numpy(np.ascontiguousarray(value)).cuda()


def _kernel(size: int, inputs: int, outputs: int, layout: Any) -> Any:
    stored = send(weights(size, size, inputs, outputs).transpose(3, 2, 0, 1))
    return stored.contiguous(memory_format=layout)


def _linear(inputs: int, outputs: int) -> tuple[Any, Any]:
    return send(weights(inputs, outputs).T), send(normal(outputs, scale=0.1))


def _images(x: Any, layout: Any) -> Any:
    return x.permute(0, 3, 1, 2).contiguous(memory_format=layout)


def resnet50(layout: Any) -> Network:
    def layer(size: int, inputs: int, outputs: int, stride: int = 1) -> Network:
        kernel = _kernel(size, inputs, outputs, layout)
        scale, offset, mean, variance = map(send, statistics(outputs))
        return lambda x: functional.batch_norm(
            functional.conv2d(x, kernel, None, stride, size // 2),
            mean, variance, scale, offset, eps=EPSILON,
        )  # fmt: skip

    normal(1, 224, 224, 3)
    stem, blocks, depth = layer(7, 3, 64, 2), [], 64
    for width, count, first_stride in RESNET_STAGES:
        for block in range(count):
            stride = first_stride if block == 0 else 1
            shortcut = layer(1, depth, 4 * width, stride) if block == 0 else None
            narrow, middle = layer(1, depth, width, stride), layer(3, width, width)
            blocks.append((shortcut, narrow, middle, layer(1, width, depth := 4 * width)))
    head = _linear(depth, 1000)

    def run(image: Any) -> Any:
        with torch.inference_mode():
            x = functional.max_pool2d(stem(_images(image, layout)).relu_(), 3, 2, 1)
            for shortcut, narrow, middle, widen in blocks:
                y = widen(middle(narrow(x).relu_()).relu_())
                x = y.add_(shortcut(x) if shortcut else x).relu_()
            return functional.linear(x.mean((2, 3)), *head)

    return run


def bert_6x384(layout: Any) -> Network:
    vocabulary, length, width, heads = 30522, 128, 384, 12

    def norm() -> Network:
        shift, scale = send(normal(width, scale=0.1)), send(1 + normal(width, scale=0.1))
        return lambda x: functional.layer_norm(x, (width,), scale, shift, 1e-12)

    def dense(inputs: int = width, outputs: int = width) -> Network:
        matrix, bias = _linear(inputs, outputs)
        return lambda x: functional.linear(x, matrix, bias)

    np.random.randint(0, vocabulary, (1, length), np.int32)
    words, places, first = send(normal(vocabulary, width)), send(normal(length, width)), norm()
    layers = [
        (dense(), dense(), dense(), dense(), norm(),
         dense(width, 4 * width), dense(4 * width), norm())
        for _ in range(6)
    ]  # fmt: skip

    def run(tokens: Any) -> Any:
        with torch.inference_mode():
            x = first(functional.embedding(tokens, words) + places)
            for *projections, mix, attended, widen, narrow, last in layers:
                split = (each(x).unflatten(2, (heads, -1)).transpose(1, 2) for each in projections)
                context = functional.scaled_dot_product_attention(*split)
                x = attended(x + mix(context.transpose(1, 2).flatten(2)))
                x = last(x + narrow(functional.gelu(widen(x))))
            return x.flatten(0, 1)

    return run


def train_convnet(layout: Any) -> Network:
    normal(64, 28, 28, 1)
    np.random.randint(0, 10, 64)
    convolutions = [
        (_kernel(3, inputs, outputs, layout), send(normal(outputs, scale=0.1)))
        for inputs, outputs in ((1, 32), (32, 64))
    ]
    hidden, head = _linear(7 * 7 * 64, 128), _linear(128, 10)
    parameters = [each.requires_grad_() for pair in (*convolutions, hidden, head) for each in pair]
    optimizer = torch.optim.Adam(parameters, 1e-4, fused=True)

    def step(images: Any, labels: Any) -> Any:
        x = _images(images, layout)
        for kernel, bias in convolutions:
            x = functional.max_pool2d(functional.conv2d(x, kernel, bias, padding=1).relu_(), 2)
        x = functional.linear(x.permute(0, 2, 3, 1).flatten(1), *hidden).relu_()
        loss = functional.cross_entropy(functional.linear(x, *head), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step
