import numpy as np
import pytest

import tailrace.v1 as tf

A = np.arange(1, 25, dtype=np.float32).reshape(2, 3, 4) % 7
M = A[0]

# Each is applied to tensors, eagerly and in a graph, and compared with NumPy's answer.
CASES = {
    "operators": (
        lambda x: (2 - x) * x / 4 + x**2 % 3 - x // 2,
        (2 - A) * A / 4 + A**2 % 3 - A // 2,
    ),
    "array_on_the_left": (lambda x: np.ones(4) + x, 1 + A),
    "logic": (lambda x: (x > 1) & ~(x >= 5) ^ (x < 3), (A > 1) & ~(A >= 5) ^ (A < 3)),
    "slices": (lambda x: x[-1, None, ..., ::-2], A[-1, None, ..., ::-2]),
    "tensor_index": (lambda x: x[:, tf.constant(1, tf.int64) :], A[:, 1:]),
    "mask": (lambda x: x[x[:, :, 0] > 2], A[A[:, :, 0] > 2]),
    "packing": (lambda x: tf.convert_to_tensor([[x[0, 0, 0], 9]]), np.float32([[1, 9]])),
    "integer_division": (lambda x: tf.to_int32(x) / 2, A.astype(np.float64) / 2),
    "filled_constant": (lambda x: tf.constant([1, 2], shape=[2, 2]), np.int32([[1, 2], [2, 2]])),
    "empty": (lambda x: tf.zeros([0, 2]), np.zeros((0, 2), np.float32)),
    "eye": (lambda x: tf.eye(2, 3, [2]), np.float32([np.eye(2, 3)] * 2)),
    "meshgrid": (
        lambda x: tf.stack(tf.meshgrid(x[0, 0], x[0, :, 0])),
        np.stack(np.meshgrid(M[0], M[:, 0])),
    ),
    "split": (lambda x: tf.split(x, [1, -1], 2)[1], A[:, :, 1:]),
    "repeat": (lambda x: tf.repeat(x, [2, 0, 1], 1), np.repeat(A, [2, 0, 1], 1)),
    "sort": (lambda x: tf.sort(x, 1), np.sort(A, 1)),
    "argsort": (
        lambda x: tf.argsort(tf.to_int32(x), 0),
        np.argsort(A, 0, "stable").astype(np.int32),
    ),
    "gather_nd": (lambda x: tf.gather_nd(x, [[2], [0]], batch_dims=1), A[[0, 1], [2, 0]]),
    "searchsorted": (lambda x: tf.searchsorted([1, 3, 5], [3], "right"), np.int32([2])),
    "logsumexp": (lambda x: tf.reduce_logsumexp(x * 100, 1), np.logaddexp.reduce(A * 100, 1)),
    "std": (lambda x: tf.math.reduce_std(x, [0, 2]), A.std((0, 2))),
    "bincount": (lambda x: tf.bincount([1, 1, 3], minlength=5), np.int32([0, 2, 0, 1, 0])),
    "confusion": (lambda x: tf.confusion_matrix([0, 1], [1, 1]), np.int32([[0, 1], [0, 1]])),
    "batched_matmul": (lambda x: tf.matmul(x, M, transpose_b=True), A @ M.T),
    "einsum": (lambda x: tf.einsum("bij,kj,kl", x, M, M), np.einsum("bij,kj,kl", A, M, M)),
    "tensordot": (lambda x: tf.tensordot(x, M, [[1], [0]]), np.tensordot(A, M, [[1], [0]])),
    "norm": (lambda x: tf.norm(x, 3, axis=1), np.linalg.norm(A, 3, 1)),
    "matrix_norm": (lambda x: tf.norm(x, 2, axis=(1, 2)), np.linalg.norm(A, 2, (1, 2))),
    "clip": (lambda x: tf.clip_by_global_norm([x, None], 2)[0][0], 2 * A / np.linalg.norm(A)),
    "map": (lambda x: tf.map_fn(lambda r: r[0] * r[1], (x, x), tf.float32), A * A),
    "scan": (lambda x: tf.scan(tf.add, x[0], reverse=True), M[::-1].cumsum(0)[::-1]),
    "fold": (lambda x: tf.foldr(lambda a, r: a * 2 + r, x), A[1] * 2 + A[0]),
    "case": (lambda x: tf.switch_case(tf.constant(1), [lambda: x, lambda: -x, lambda: x]), -A),
    "bounded_loop": (
        lambda x: tf.while_loop(lambda y: True, lambda y: y * 2, [x], maximum_iterations=3),
        A * 8,
    ),
}


@pytest.mark.parametrize("is_eager", [False, True], ids=["graph", "eager"])
@pytest.mark.parametrize("name", CASES)
def test_agrees_with_numpy(name, is_eager):
    function, expected = CASES[name]
    if is_eager:
        tf.enable_eager_execution()
        result = function(tf.constant(A)).numpy()
    else:
        x = tf.placeholder(tf.float32, [None, 3, 4])
        result = tf.Session().run(function(x), {x: A})
    np.testing.assert_allclose(result, expected, rtol=1e-5, strict=True)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (1, tf.int32),
        (2**40, tf.int64),
        ([], tf.float32),
        (np.ones(1), tf.float64),
        ([np.float64(1)], tf.float32),
        ("a", tf.string),
        (1j, tf.complex128),
    ],
)
def test_the_dtype_of_a_literal(value, dtype):
    assert tf.constant(value).dtype is dtype


def test_faults_are_named_when_the_graph_is_built():
    x = tf.ones([2, 3])
    for kind, message, build in [
        (TypeError, "Expected int32, but got 1.5", lambda: tf.constant(1) * 1.5),
        (TypeError, "int32 that does not match type float32", lambda: x + tf.constant(1)),
        (TypeError, "not in list of allowed values", lambda: tf.sqrt(4)),
        (TypeError, "valid indices", lambda: x[1.0]),
        (TypeError, "no argument named 'axes'", lambda: tf.tile(x, [1, 1], axes=1)),
        (ValueError, "None values", lambda: x + None),
        (ValueError, r"shapes \(2, 3\), \(2, 3\)", lambda: x @ x),
        (ValueError, "not rectangular", lambda: tf.constant([[1], []])),
        (LookupError, "gradient", lambda: tf.gradients(tf.raw_ops.Lu(x[:, :2]).lu, x)),
    ]:
        with pytest.raises(kind, match=message):
            build()


@pytest.mark.parametrize("use_resource", [False, True])
def test_parts_of_a_variable_can_be_written(sess, use_resource):
    v = tf.Variable(M, use_resource=use_resource)
    sess.run(v.initializer)
    sess.run(v[0, 1:].assign([7, 8, 9]))
    assert tf.scatter_add(v, [2], [[1] * 4]).eval()[::2].tolist() == [[1, 7, 8, 9], [3, 4, 5, 6]]


def test_a_growing_array_in_a_loop_has_gradients(sess):
    x = tf.constant(2.0)
    start = (0, tf.TensorArray(tf.float32, 0, dynamic_size=True))
    _, powers = tf.while_loop(
        lambda i, _: i < 4, lambda i, a: (i + 1, a.write(i, x ** tf.to_float(i))), start
    )
    assert sess.run([powers.size(), *tf.gradients(powers.stack(), x)]) == [4, 1 + 4 + 12]


def test_gradients_may_be_written_in_python(sess):
    @tf.RegisterGradient("Sevenfold")
    def _(op, dy):
        return 7 * dy * op.inputs[0]

    x = tf.constant(2.0)
    with sess.graph.gradient_override_map({"Square": "Sevenfold"}):
        overridden = tf.square(x)
    custom = tf.custom_gradient(lambda x: (x * x, lambda dy: -dy))(x)
    in_loop = tf.while_loop(
        lambda y: y < 9, tf.custom_gradient(lambda y: (y * 2, lambda dy: dy * y)), [x]
    )
    assert [tf.gradients(y, x)[0].eval() for y in (overridden, custom, in_loop)] == [14, -1, 64]


def test_assertions(sess):
    x = tf.placeholder(tf.float32)
    check = tf.assert_positive(x, message="too small")
    check.run({x: [1]})
    with pytest.raises(tf.errors.InvalidArgumentError, match="too small"):
        check.run({x: [1, 0]})


def test_print(sess, capfd):
    tf.print("x:", {"a": tf.range(3)}, output_stream="stdout").run()
    assert capfd.readouterr().out == "x: {'a': [0 1 2]}\n"


def test_a_node_may_take_the_gradient_of_another_op(sess):
    x = tf.constant(1.3)
    with sess.graph.gradient_override_map({"Round": "Identity", "Neg": "Unheard"}):
        rounded, negated = tf.round(x), -x
        (imported,) = tf.import_graph_def(rounded.graph.as_graph_def(), {x.name: x}, [rounded.name])
    assert [tf.gradients(2 * y, x)[0].eval() for y in (rounded, imported)] == [2, 2]
    with pytest.raises(LookupError, match="Unheard"):
        tf.gradients(negated, x)


def test_gradients_reach_through_py_function_and_to_the_variables_of_a_custom_one(sess):
    x, w = tf.constant(3.0), tf.Variable(2.0)
    assert tf.gradients(tf.py_function(lambda x: x * x, [x], tf.float32), x)[0].eval() == 6
    y = tf.custom_gradient(lambda x: (x * w, lambda dy, variables: (dy, [dy * 5])))(x)
    sess.run(w.initializer)
    assert sess.run(tf.gradients(y, [x, w])) == [1, 5]
    with pytest.raises(TypeError, match="variables"):
        tf.custom_gradient(lambda x: (x * w, lambda dy: dy))(x)
