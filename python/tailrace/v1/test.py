"""Unit tests of graphs, on unittest."""

from __future__ import annotations

import atexit
import functools
import random
import re
import shutil
import tempfile
import unittest
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from unittest import mock as mock

import numpy as np

import tailrace.v1 as tf
from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__)

# The seed that TensorFlow's tests start from, so that theirs draw the same numbers here.
_SEED = 87654321


def main(argv: list[str] | None = None) -> None:
    unittest.main(argv=argv)


def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: Any = None) -> bool:
    return bool(gpu_device_name())


def is_built_with_cuda() -> bool:
    return is_gpu_available()


is_built_with_gpu_support = is_built_with_cuda


def is_built_with_rocm() -> bool:
    return False


def gpu_device_name() -> str:
    return next((device.name for device in tf.config.list_logical_devices("GPU")), "")


@functools.cache
def get_temp_dir() -> str:
    """A folder that is removed when the process ends."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


class TestCase(unittest.TestCase):
    """Each test has a new default graph. Its assertions take tensors as well as arrays."""

    _cached_session: tf.Session | None = None
    _temp_dir: str | None = None

    def setUp(self) -> None:
        random.seed(_SEED)
        np.random.seed(_SEED)
        tf.reset_default_graph()
        tf.set_random_seed(_SEED)

    def get_temp_dir(self) -> str:
        self._temp_dir = self._temp_dir or tempfile.mkdtemp(dir=get_temp_dir())
        return self._temp_dir

    @contextmanager
    def session(
        self, graph: Any = None, config: Any = None, use_gpu: bool = True, force_gpu: bool = False
    ) -> Iterator[tf.Session]:
        with tf.Session(graph=graph, config=config) as session:
            yield session

    @contextmanager
    def cached_session(
        self, graph: Any = None, config: Any = None, use_gpu: bool = True, force_gpu: bool = False
    ) -> Iterator[tf.Session]:
        """The same session throughout a test."""
        session = self._session(graph, config)
        with session.graph.as_default(), session.as_default():
            yield session

    def test_session(self, graph: Any = None, *args: Any, **kwargs: Any) -> Any:
        if self._testMethodName == "test_session":
            self.skipTest("Not a test.")
        return (self.cached_session if graph is None else self.session)(graph, *args, **kwargs)

    vars(test_session)["__test__"] = False  # Nor should pytest collect it.

    def _session(self, graph: Any = None, config: Any = None) -> tf.Session:
        if self._cached_session is None:
            self._cached_session = tf.Session(graph=graph, config=config)
            self.addCleanup(self._cached_session.close)
        return self._cached_session

    def evaluate(self, tensors: Any) -> Any:
        if tf.executing_eagerly():
            return tf.nest.map_structure(lambda x: x.numpy() if tf.is_tensor(x) else x, tensors)
        return (tf.get_default_session() or self._session()).run(tensors)

    def _array(self, value: Any) -> np.ndarray[Any, Any]:
        def known(item: Any) -> Any:
            return self.evaluate(item) if tf.is_tensor(item) else item

        return np.asarray(tf.nest.map_structure(known, value))

    def _alike(self, a: Any, b: Any, msg: Any) -> tuple[Any, Any]:
        a, b = self._array(a), self._array(b)
        self.assertEqual(a.shape, b.shape, f"The shapes differ. {msg or ''}")
        return a, b

    def assertAllEqual(self, a: Any, b: Any, msg: Any = None) -> None:
        def encoded(array: Any) -> Any:
            is_text = array.dtype.kind in "OSU"
            as_bytes = np.frompyfunc(lambda x: x.encode() if isinstance(x, str) else x, 1, 1)
            return as_bytes(array) if is_text else array

        a, b = self._alike(a, b, msg)
        np.testing.assert_array_equal(encoded(a), encoded(b), err_msg=msg or "")

    def assertAllClose(
        self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: Any = None
    ) -> None:
        if isinstance(a, Mapping):
            self.assertCountEqual(a, b, msg)
            a, b = [a[key] for key in a], [b[key] for key in a]
        if isinstance(a, (list, tuple)) and isinstance(b, (list, tuple)):
            self.assertEqual(len(a), len(b), f"The lengths differ. {msg or ''}")
            for first, second in zip(a, b, strict=True):
                self.assertAllClose(first, second, rtol, atol, msg)
        else:
            np.testing.assert_allclose(*self._alike(a, b, msg), rtol, atol, err_msg=msg or "")

    def assertAllCloseAccordingToType(
        self,
        a: Any,
        b: Any,
        rtol: float = 1e-6,
        atol: float = 1e-6,
        float_rtol: float = 1e-6,
        float_atol: float = 1e-6,
        half_rtol: float = 1e-3,
        half_atol: float = 1e-3,
        msg: Any = None,
    ) -> None:
        a, b = self._alike(a, b, msg)
        dtypes = {a.dtype.name, b.dtype.name}
        if dtypes & {"float32", "complex64"}:
            rtol, atol = max(rtol, float_rtol), max(atol, float_atol)
        if "float16" in dtypes:
            rtol, atol = max(rtol, half_rtol), max(atol, half_atol)
        self.assertAllClose(a, b, rtol, atol, msg)

    def assertNotAllClose(self, a: Any, b: Any, **tolerances: Any) -> None:
        self.assertRaises(AssertionError, self.assertAllClose, a, b, **tolerances)

    def assertNotAllEqual(self, a: Any, b: Any, msg: Any = None) -> None:
        self.assertRaises(AssertionError, self.assertAllEqual, a, b, msg)

    def assertAllGreater(self, a: Any, comparison_target: Any) -> None:
        self.assertGreater(self._array(a).min(), self._array(comparison_target))

    def assertAllGreaterEqual(self, a: Any, comparison_target: Any) -> None:
        self.assertGreaterEqual(self._array(a).min(), self._array(comparison_target))

    def assertAllLess(self, a: Any, comparison_target: Any) -> None:
        self.assertLess(self._array(a).max(), self._array(comparison_target))

    def assertAllLessEqual(self, a: Any, comparison_target: Any) -> None:
        self.assertLessEqual(self._array(a).max(), self._array(comparison_target))

    def assertAllInRange(
        self,
        target: Any,
        lower_bound: Any,
        upper_bound: Any,
        open_lower_bound: bool = False,
        open_upper_bound: bool = False,
    ) -> None:
        target = self._array(target)
        above = self.assertAllGreater if open_lower_bound else self.assertAllGreaterEqual
        below = self.assertAllLess if open_upper_bound else self.assertAllLessEqual
        above(target, lower_bound)
        below(target, upper_bound)

    def assertAllInSet(self, target: Any, expected_set: Any) -> None:
        self.assertLessEqual(set(self._array(target).flat), set(expected_set))

    def assertNear(self, f1: Any, f2: Any, err: float, msg: Any = None) -> None:
        self.assertAlmostEqual(f1, f2, delta=err, msg=msg)

    def assertArrayNear(self, farray1: Any, farray2: Any, err: float, msg: Any = None) -> None:
        self.assertAllClose(farray1, farray2, 0, err, msg)

    def assertNDArrayNear(self, ndarray1: Any, ndarray2: Any, err: float, msg: Any = None) -> None:
        self.assertLess(float(np.linalg.norm(ndarray1 - ndarray2)), err, msg)

    def assertShapeEqual(self, np_array: Any, tf_tensor: Any, msg: Any = None) -> None:
        shapes = [tf.TensorShape(each.shape).as_list() for each in (np_array, tf_tensor)]
        self.assertEqual(shapes[0], shapes[1], msg)

    def assertDTypeEqual(self, target: Any, expected_dtype: Any) -> None:
        self.assertEqual(tf.as_dtype(self._array(target).dtype), tf.as_dtype(expected_dtype))

    def assertLen(self, container: Any, expected_len: int, msg: Any = None) -> None:
        self.assertEqual(len(container), expected_len, msg)

    def assertEmpty(self, container: Any, msg: Any = None) -> None:
        self.assertLen(container, 0, msg)

    def assertNotEmpty(self, container: Any, msg: Any = None) -> None:
        self.assertGreater(len(container), 0, msg)

    def assertStartsWith(self, actual: str, expected_start: str, msg: Any = None) -> None:
        self.assertEqual(actual[: len(expected_start)], expected_start, msg)

    def assertProtoEquals(self, expected_message_maybe_ascii: Any, message: Any) -> None:
        expected = expected_message_maybe_ascii
        if isinstance(expected, str):
            from google.protobuf import text_format

            expected = text_format.Parse(expected, type(message)())
        self.assertEqual(expected, message)

    @contextmanager
    def assertRaisesWithPredicateMatch(
        self, exception_type: type[Exception], expected_err_re_or_predicate: Any
    ) -> Iterator[None]:
        expected = expected_err_re_or_predicate
        with self.assertRaises(exception_type) as raised:
            yield
        error = raised.exception
        matches = expected(error) if callable(expected) else re.search(expected, str(error))
        self.assertTrue(matches, f"The error is not the expected one: {error}")

    def assertRaisesOpError(self, expected_err_re_or_predicate: Any) -> Any:
        return self.assertRaisesWithPredicateMatch(tf.OpError, expected_err_re_or_predicate)

    # Names that unittest had when these tests were written.
    assertItemsEqual = unittest.TestCase.assertCountEqual
    assertEquals = unittest.TestCase.assertEqual
    assertRaisesRegexp = unittest.TestCase.assertRaisesRegex
    assertRegexpMatches = unittest.TestCase.assertRegex


def compute_gradient(
    x: Any,
    x_shape: Any,
    y: tf.Tensor,
    y_shape: Any,
    x_init_value: Any = None,
    delta: float = 1e-3,
    init_targets: Any = None,
    extra_feed_dict: Any = None,
) -> Any:
    """The Jacobian from tf.gradients and that from central differences, each [x's size, y's].

    For a list of inputs, a list of such pairs. It runs in the default session.
    """
    if isinstance(x, list):
        return [
            compute_gradient(each, shape, y, y_shape, start, delta, init_targets, extra_feed_dict)
            for each, shape, start in zip(x, x_shape, x_init_value or [None] * len(x), strict=True)
        ]
    if x.dtype.is_complex or y.dtype.is_complex:
        raise NotImplementedError("compute_gradient takes real tensors only")
    for target in init_targets or ():
        target.run()
    start = np.random.random_sample(x_shape) if x_init_value is None else x_init_value
    start = np.asarray(start, x.dtype.as_numpy_dtype)
    feed = {**(extra_feed_dict or {}), x: start}

    def units(shape: Any) -> Any:
        return np.eye(int(np.prod(shape)), dtype=start.dtype).reshape(-1, *shape)

    dy = tf.placeholder(y.dtype, y_shape)
    dx = tf.gradients(y, x, dy)[0]
    dx = tf.zeros_like(x) if dx is None else tf.convert_to_tensor(dx)
    derived = [np.ravel(dx.eval({**feed, dy: unit})) for unit in units(y_shape)]
    measured = [
        np.ravel(y.eval({**feed, x: start + step}) - y.eval({**feed, x: start - step}))
        for step in delta * units(x_shape)
    ]
    return np.transpose(derived), np.array(measured) / (2 * delta)


def compute_gradient_error(*args: Any, **kwargs: Any) -> float:
    """The largest difference between the Jacobians of compute_gradient, for its arguments."""
    pairs = compute_gradient(*args, **kwargs)
    pairs = pairs if isinstance(pairs, list) else [pairs]
    return max(float(np.abs(derived - measured).max(initial=0)) for derived, measured in pairs)
