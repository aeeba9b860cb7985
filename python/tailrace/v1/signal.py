"""Fourier and cosine transforms, frames, windows and the mel scale."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import tailrace.v1 as tf
from tailrace.v1._core.apply import op, wrap
from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__)

fft, fft2d, fft3d = wrap("FFT"), wrap("FFT2D"), wrap("FFT3D")
ifft, ifft2d, ifft3d = wrap("IFFT"), wrap("IFFT2D"), wrap("IFFT3D")


def _length(x: tf.Tensor, axis: int = -1) -> Any:
    """An int where it is known, so that the shapes that depend on it are known too."""
    known = tf.dimension_value(x.shape[axis])
    return tf.shape(x)[axis] if known is None else known


def _fitted(x: tf.Tensor, length: Any, axis: int = -1, padding: Any = 0) -> tf.Tensor:
    """Cut, or padded at the end, along an axis that is counted from the last."""
    own = _length(x, axis)
    after = (slice(None),) * (-1 - axis)
    if isinstance(own, int) and isinstance(length, int) and own >= length:
        return x if own == length else x[(..., slice(length), *after)]
    margins = tf.one_hot(tf.rank(x) + axis, tf.rank(x), tf.maximum(length - own, 0), 0)
    padded = tf.pad(x, margins[:, None] * [0, 1], constant_values=padding)
    result = padded[(..., slice(length), *after)]
    if x.shape.rank is not None:
        dims = x.shape.as_list()
        dims[axis] = length if isinstance(length, int) else None
        result.set_shape(dims)
    return result


def _real_transform(op_type: str, rank: int) -> Callable[..., tf.Tensor]:
    is_inverse = op_type.startswith("I")

    def transform(input_tensor: Any, fft_length: Any = None, name: str | None = None) -> tf.Tensor:
        with tf.name_scope(name, op_type.lower(), [input_tensor, fft_length]) as scope:
            x = tf.convert_to_tensor(
                input_tensor, dtype_hint=tf.complex64 if is_inverse else tf.float32
            )
            if fft_length is None:
                lengths = [_length(x, axis) for axis in range(-rank, 0)]
                lengths[-1] = 2 * (lengths[-1] - 1) if is_inverse else lengths[-1]
            else:
                lengths = [fft_length[i] for i in range(rank)]
            for axis, length in enumerate(lengths, -rank):
                x = _fitted(x, length // 2 + 1 if is_inverse and axis == -1 else length, axis)
            real = x.dtype.real_dtype
            complex = tf.complex128 if real is tf.float64 else tf.complex64
            return op(op_type, x, lengths, Treal=real, Tcomplex=complex, name=scope)

    return transform


rfft, irfft = _real_transform("RFFT", 1), _real_transform("IRFFT", 1)
rfft2d, irfft2d = _real_transform("RFFT2D", 2), _real_transform("IRFFT2D", 2)
rfft3d, irfft3d = _real_transform("RFFT3D", 3), _real_transform("IRFFT3D", 3)


def _shifted(x: Any, axes: Any, sign: int, name: str) -> tf.Tensor:
    with tf.name_scope(name, values=[x]):
        axes = tf.range(tf.rank(x)) if axes is None else tf.reshape(axes, [-1]) % tf.rank(x)
        return tf.roll(x, sign * (tf.gather(tf.shape(x), axes) // 2), axes)


def fftshift(x: Any, axes: Any = None, name: str | None = None) -> tf.Tensor:
    return _shifted(x, axes, 1, name or "fftshift")


def ifftshift(x: Any, axes: Any = None, name: str | None = None) -> tf.Tensor:
    return _shifted(x, axes, -1, name or "ifftshift")


def dct(
    input: Any, type: int = 2, n: Any = None, axis: int = -1, norm: Any = None, name: Any = None
) -> tf.Tensor:
    """Of the types 1 to 3, along the last axis, scaled as SciPy's is."""
    if axis != -1 or type not in (1, 2, 3):
        raise NotImplementedError("A DCT is of type 1, 2 or 3, along the last axis")
    if norm not in (None, "ortho") or (norm and type == 1):
        raise ValueError(f"A DCT of type {type} cannot have the norm {norm!r}")
    with tf.name_scope(name, "dct", [input]):
        x = tf.convert_to_tensor(input)
        x = x if n is None else _fitted(x, n)
        if type == 1:
            return tf.real(rfft(tf.concat([x, x[..., -2:0:-1]], -1)))
        count = _length(x)
        k, size = tf.cast(tf.range(count), x.dtype), tf.cast(count, x.dtype)
        angle = k * math.pi / (2 * size)
        is_first = tf.cast(tf.equal(k, 0), x.dtype)
        if type == 2:
            turned = rfft(x, [2 * count])[..., :count] * tf.complex(tf.cos(angle), -tf.sin(angle))
            return 2 * tf.real(turned) * (tf.rsqrt(2 * size * (1 + is_first)) if norm else 1)
        x *= tf.sqrt(2 * size * (1 + is_first)) if norm else 2 * size
        return irfft(tf.complex(x * tf.cos(angle), x * tf.sin(angle)), [2 * count])[..., :count]


def idct(
    input: Any, type: int = 2, n: Any = None, axis: int = -1, norm: Any = None, name: Any = None
) -> tf.Tensor:
    return dct(input, {2: 3, 3: 2}.get(type, type), n, axis, norm, name)


def _raised_cosine(level: float, usual_name: str) -> Callable[..., tf.Tensor]:
    def window(
        window_length: Any, periodic: Any = True, dtype: Any = tf.float32, name: str | None = None
    ) -> tf.Tensor:
        with tf.name_scope(name, usual_name, [window_length]):
            # As in TensorFlow, only a window of even length can be periodic.
            period = window_length - 1 + tf.to_int32(periodic) * (1 - window_length % 2)
            places = tf.cast(tf.range(window_length), dtype)
            angle = 2 * math.pi * places / tf.cast(tf.maximum(period, 1), dtype)
            values = level - (1 - level) * tf.cos(angle)
            return tf.where(tf.equal(window_length, 1), tf.ones_like(values), values)

    return window


hann_window = _raised_cosine(0.5, "hann_window")
hamming_window = _raised_cosine(0.54, "hamming_window")


def _frame_places(count: Any, length: Any, step: Any) -> tf.Tensor:
    return tf.range(count)[:, None] * step + tf.range(length)


def frame(
    signal: Any,
    frame_length: Any,
    frame_step: Any,
    pad_end: bool = False,
    pad_value: Any = 0,
    axis: int = -1,
    name: str | None = None,
) -> tf.Tensor:
    """Puts two axes, of frames and of their samples, in the place of `axis`."""
    with tf.name_scope(name, "frame", [signal, frame_length, frame_step]):
        x = tf.convert_to_tensor(signal, name="signal")
        axis = axis if axis < 0 else axis - len(x.shape)
        size = _length(x, axis)
        count = -(-size // frame_step) if pad_end else 1 + (size - frame_length) // frame_step
        count = max(count, 0) if isinstance(count, int) else tf.maximum(count, 0)
        if pad_end:
            x = _fitted(x, count * frame_step + frame_length, axis, pad_value)
        return tf.gather(x, _frame_places(count, frame_length, frame_step), axis=axis)


def overlap_and_add(signal: Any, frame_step: Any, name: str | None = None) -> tf.Tensor:
    with tf.name_scope(name, "overlap_and_add", [signal, frame_step]):
        x = tf.convert_to_tensor(signal, name="signal")
        count, length = _length(x, -2), _length(x)
        size = (count - 1) * frame_step + length
        places = tf.transpose(_frame_places(count, length, frame_step))
        return tf.transpose(tf.unsorted_segment_sum(tf.transpose(x), places, size))


def _enclosing_power_of_two(length: Any) -> Any:
    if not tf.is_tensor(length):
        return 1 << (int(length) - 1).bit_length()
    powers = tf.constant([1 << i for i in range(31)])
    return powers[tf.reduce_sum(tf.to_int32(powers < length))]


def stft(
    signals: Any,
    frame_length: Any,
    frame_step: Any,
    fft_length: Any = None,
    window_fn: Any = hann_window,
    pad_end: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    with tf.name_scope(name, "stft", [signals, frame_length, frame_step]):
        frames = frame(signals, frame_length, frame_step, pad_end)
        if window_fn is not None:
            frames *= window_fn(frame_length, dtype=frames.dtype)
        size = _enclosing_power_of_two(frame_length) if fft_length is None else fft_length
        return rfft(frames, [size])


def inverse_stft(
    stfts: Any,
    frame_length: Any,
    frame_step: Any,
    fft_length: Any = None,
    window_fn: Any = hann_window,
    name: str | None = None,
) -> tf.Tensor:
    with tf.name_scope(name, "inverse_stft", [stfts]):
        size = _enclosing_power_of_two(frame_length) if fft_length is None else fft_length
        frames = _fitted(irfft(stfts, [size]), frame_length)
        if window_fn is not None:
            frames *= window_fn(frame_length, dtype=frames.dtype)
        return overlap_and_add(frames, frame_step)


def inverse_stft_window_fn(
    frame_step: Any, forward_window_fn: Any = hann_window, name: str | None = None
) -> Callable[..., tf.Tensor]:
    """The window with which inverse_stft undoes stft."""

    def window(frame_length: Any, dtype: Any) -> tf.Tensor:
        with tf.name_scope(name, "inverse_stft_window_fn"):
            forward = forward_window_fn(frame_length, dtype=dtype)
            phases = tf.range(frame_length) % frame_step
            energy = tf.unsorted_segment_sum(tf.square(forward), phases, frame_step)
            return forward / tf.gather(energy, phases)

    return window


def linear_to_mel_weight_matrix(
    num_mel_bins: int = 20,
    num_spectrogram_bins: Any = 129,
    sample_rate: Any = 8000,
    lower_edge_hertz: float = 125.0,
    upper_edge_hertz: float = 3800.0,
    dtype: Any = tf.float32,
    name: str | None = None,
) -> tf.Tensor:
    """[spectrogram bins, mel bins]: triangles on HTK's mel scale."""
    highest = math.inf if tf.is_tensor(sample_rate) else sample_rate / 2
    if num_mel_bins <= 0 or not 0 <= lower_edge_hertz < upper_edge_hertz <= highest:
        raise ValueError("There must be bins, between edges that rise from 0 to half the rate")

    def mel(hertz: Any) -> tf.Tensor:
        return 1127 * tf.log(1 + tf.cast(hertz, dtype) / 700)

    with tf.name_scope(name, "linear_to_mel_weight_matrix"):
        bins = tf.dimension_value(num_spectrogram_bins)
        centers = mel(tf.linspace(tf.zeros([], dtype), tf.cast(sample_rate, dtype) / 2, bins))
        edges = tf.linspace(mel(lower_edge_hertz), mel(upper_edge_hertz), num_mel_bins + 2)
        rising = (centers[1:, None] - edges[:-2]) / (edges[1:-1] - edges[:-2])
        falling = (edges[2:] - centers[1:, None]) / (edges[2:] - edges[1:-1])
        return tf.pad(tf.maximum(tf.minimum(rising, falling), 0), [[1, 0], [0, 0]])


def mfccs_from_log_mel_spectrograms(
    log_mel_spectrograms: Any, name: str | None = None
) -> tf.Tensor:
    with tf.name_scope(name, "mfccs_from_log_mel_spectrograms", [log_mel_spectrograms]):
        x = tf.convert_to_tensor(log_mel_spectrograms)
        return dct(x) * tf.rsqrt(2 * tf.cast(_length(x), x.dtype))
