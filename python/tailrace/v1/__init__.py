"""TensorFlow 1's API: `import tailrace.v1 as tf`.

`_core` has graphs, tensors, variables and sessions, and `_ops` the functions of the top level that
build ops. Both are imported here, and each of their modules lists its public names in `__all__`.

Every other module is a namespace of the API, such as `tf.nn`, and is imported on first use. It ends
up with `__getattr__ = lazy_attributes(...)`, which brings in its submodules and the names that it
shares with other modules, and points to the manual for any other name. Namespaces are written as
a user would write them, with `import tailrace.v1 as tf`, and with `_core.apply.op` for a raw op.
"""

from tailrace import errors as errors
from tailrace.v1 import _core as _core
from tailrace.v1 import _ops as _ops
from tailrace.v1 import nest as nest
from tailrace.v1._core.behavior import *
from tailrace.v1._core.composite import *
from tailrace.v1._core.control_flow import *
from tailrace.v1._core.conversion import *
from tailrace.v1._core.devices import *
from tailrace.v1._core.dtypes import *
from tailrace.v1._core.eager import *
from tailrace.v1._core.gradients import *
from tailrace.v1._core.graph import *
from tailrace.v1._core.importing import *
from tailrace.v1._core.namespace import lazy_attributes as _lazy_attributes
from tailrace.v1._core.py_func import *
from tailrace.v1._core.scopes import *
from tailrace.v1._core.session import *
from tailrace.v1._core.shapes import *
from tailrace.v1._core.sharing import *
from tailrace.v1._core.tensor import *
from tailrace.v1._core.tensor_array import *
from tailrace.v1._core.variables import *
from tailrace.v1._ops.arrays import *
from tailrace.v1._ops.checks import *
from tailrace.v1._ops.clipping import *
from tailrace.v1._ops.elementwise import *
from tailrace.v1._ops.functional import *
from tailrace.v1._ops.reductions import *
from tailrace.v1._ops.sampling import *
from tailrace.v1._ops.slicing import *
from tailrace.v1._ops.state import *

# Scripts test it to learn which API they have.
__version__ = VERSION = "1.15.5"
OpError = errors.OpError

# The names of the top level whose home is a namespace.
__getattr__ = _lazy_attributes(
    __name__,
    {
        "_core.messages": (
            "AttrValue ConfigProto Event GPUOptions GraphDef GraphOptions HistogramProto "
            "MetaGraphDef NameAttrList NodeDef OptimizerOptions RunMetadata RunOptions Summary "
            "TensorInfo"
        ),
        "_ops.readers": (
            "FixedLengthRecordReader IdentityReader ReaderBase TextLineReader TFRecordReader "
            "WholeFileReader"
        ),
        "data._structure": "SparseTensorSpec",
        "io": (
            "FixedLenFeature FixedLenSequenceFeature SparseFeature VarLenFeature decode_base64 "
            "decode_compressed decode_csv decode_raw deserialize_many_sparse encode_base64 "
            "matching_files parse_example parse_single_example parse_single_sequence_example "
            "parse_tensor read_file serialize_many_sparse serialize_sparse serialize_tensor "
            "write_file"
        ),
        "linalg": (
            "cholesky cholesky_solve matrix_determinant=det matrix_inverse=inv matrix_solve=solve "
            "matrix_solve_ls=lstsq matrix_square_root=sqrtm "
            "matrix_triangular_solve=triangular_solve qr self_adjoint_eig=eigh "
            "self_adjoint_eigvals=eigvalsh svd"
        ),
        "queue": "FIFOQueue PaddingFIFOQueue PriorityQueue QueueBase RandomShuffleQueue",
        "signal": "fft fft2d fft3d ifft ifft2d ifft3d",
        "sparse": (
            "sparse_add=add sparse_concat=concat sparse_fill_empty_rows=fill_empty_rows "
            "sparse_mask=mask sparse_maximum=maximum sparse_merge=merge sparse_minimum=minimum "
            "sparse_reduce_max=reduce_max sparse_reduce_max_sparse=reduce_max_sparse "
            "sparse_reduce_sum=reduce_sum sparse_reduce_sum_sparse=reduce_sum_sparse "
            "sparse_reorder=reorder sparse_reset_shape=reset_shape sparse_reshape=reshape "
            "sparse_retain=retain sparse_segment_mean=segment_mean "
            "sparse_segment_sqrt_n=segment_sqrt_n sparse_segment_sum=segment_sum "
            "sparse_slice=slice sparse_softmax=softmax sparse_split=split "
            "sparse_to_indicator=to_indicator sparse_transpose=transpose "
            "sparse_matmul=_mostly_zero_matmul sparse_tensor_dense_matmul=matmul "
            "sparse_tensor_to_dense=to_dense sparse_to_dense=_scattered"
        ),
        "strings": (
            "as_string reduce_join regex_replace string_join=join string_split string_strip=strip "
            "string_to_hash_bucket=to_hash_bucket string_to_hash_bucket_fast=to_hash_bucket_fast "
            "string_to_hash_bucket_strong=to_hash_bucket_strong string_to_number=to_number substr"
        ),
        "initializers": (
            "zeros_initializer=zeros ones_initializer=ones constant_initializer=constant "
            "random_uniform_initializer=random_uniform random_normal_initializer=random_normal "
            "truncated_normal_initializer=truncated_normal orthogonal_initializer=orthogonal "
            "glorot_uniform_initializer=glorot_uniform glorot_normal_initializer=glorot_normal "
            "variance_scaling_initializer=variance_scaling "
            "uniform_unit_scaling_initializer=uniform_unit_scaling"
        ),
        "logging": "get_logger",
    },
)
