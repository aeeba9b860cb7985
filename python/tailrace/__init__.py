"""Runs TensorFlow graphs without TensorFlow.

`tailrace.load(path)` gives a model to call with NumPy arrays. `tailrace.v1` is TF1's API.
"""

from tailrace import _native, errors
from tailrace._model import Model, Signature, TensorInfo, load

__all__ = ["Model", "Signature", "TensorInfo", "errors", "load"]
__version__: str = _native.version
