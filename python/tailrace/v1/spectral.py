"""The older home of tf.signal's transforms."""

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(
    __name__,
    {
        "signal": (
            "dct fft fft2d fft3d idct ifft ifft2d ifft3d irfft irfft2d irfft3d rfft rfft2d rfft3d"
        )
    },
)
