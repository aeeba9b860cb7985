"""Writing and loading SavedModels."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import tailrace.v1 as tf
from tailrace import _native
from tailrace.v1._core import messages
from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1.train._checkpoints import Path
from tailrace.v1.train._saver import import_native_meta_graph

__getattr__ = lazy_attributes(__name__)

# TensorFlow also has all that is here in these smaller namespaces.
builder = constants = loader = signature_constants = sys.modules[__name__]
signature_def_utils = tag_constants = utils = sys.modules[__name__]

SERVING = "serve"
TRAINING = "train"
GPU = "gpu"
DEFAULT_SERVING_SIGNATURE_DEF_KEY = "serving_default"
PREDICT_METHOD_NAME = "tensorflow/serving/predict"
CLASSIFY_METHOD_NAME = "tensorflow/serving/classify"
REGRESS_METHOD_NAME = "tensorflow/serving/regress"
PREDICT_INPUTS = CLASSIFY_INPUTS = REGRESS_INPUTS = "inputs"
PREDICT_OUTPUTS = REGRESS_OUTPUTS = "outputs"
CLASSIFY_OUTPUT_CLASSES = "classes"
CLASSIFY_OUTPUT_SCORES = "scores"
ASSETS_DIRECTORY = "assets"
ASSETS_KEY = "saved_model_assets"
MAIN_OP_KEY = "saved_model_main_op"
LEGACY_INIT_OP_KEY = "legacy_init_op"
VARIABLES_DIRECTORY = VARIABLES_FILENAME = "variables"
SAVED_MODEL_FILENAME_PB = "saved_model.pb"
SAVED_MODEL_FILENAME_PBTXT = "saved_model.pbtxt"


def build_tensor_info(tensor: Any) -> Any:
    info = messages.TensorInfo(dtype=int(tensor.dtype), tensor_shape=tensor.shape.as_proto())
    if isinstance(tensor, tf.SparseTensor):
        info.coo_sparse.indices_tensor_name = tensor.indices.name
        info.coo_sparse.values_tensor_name = tensor.values.name
        info.coo_sparse.dense_shape_tensor_name = tensor.dense_shape.name
    else:
        info.name = tensor.graph.as_graph_element(tensor).name
    return info


def get_tensor_from_tensor_info(
    tensor_info: Any, graph: tf.Graph | None = None, import_scope: str | None = None
) -> Any:
    def find(name: str) -> tf.Tensor:
        return (graph or tf.get_default_graph()).get_tensor_by_name(
            f"{import_scope}/{name}" if import_scope else name
        )

    if not tensor_info.HasField("coo_sparse"):
        return find(tensor_info.name)
    parts = tensor_info.coo_sparse
    return tf.SparseTensor(
        *map(
            find,
            (parts.indices_tensor_name, parts.values_tensor_name, parts.dense_shape_tensor_name),
        )
    )


def build_signature_def(
    inputs: Any = None, outputs: Any = None, method_name: str | None = None
) -> Any:
    return messages.SignatureDef(inputs=inputs, outputs=outputs, method_name=method_name)


def _signature_def(inputs: Mapping[str, Any], outputs: Mapping[str, Any], method_name: str) -> Any:
    described = (
        {key: build_tensor_info(t) for key, t in side.items() if t is not None}
        for side in (inputs, outputs)
    )
    return build_signature_def(next(described), next(described), method_name)


def predict_signature_def(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> Any:
    return _signature_def(inputs, outputs, PREDICT_METHOD_NAME)


def classification_signature_def(examples: Any, classes: Any, scores: Any) -> Any:
    outputs = {CLASSIFY_OUTPUT_CLASSES: classes, CLASSIFY_OUTPUT_SCORES: scores}
    return _signature_def({CLASSIFY_INPUTS: examples}, outputs, CLASSIFY_METHOD_NAME)


def regression_signature_def(examples: Any, predictions: Any) -> Any:
    return _signature_def(
        {REGRESS_INPUTS: examples}, {REGRESS_OUTPUTS: predictions}, REGRESS_METHOD_NAME
    )


def is_valid_signature(signature_def: Any) -> bool:
    methods = PREDICT_METHOD_NAME, CLASSIFY_METHOD_NAME, REGRESS_METHOD_NAME
    return (
        bool(signature_def and signature_def.inputs and signature_def.outputs)
        and signature_def.method_name in methods
    )


def _check_is_free(folder: Path) -> None:
    if os.path.isdir(folder) and os.listdir(folder):
        raise AssertionError(f"Export directory {folder} already exists, and isn't empty")


def _export(
    sess: tf.Session, folder: Path, signatures: Any, tags: Iterable[str], assets: Any, init_op: Any
) -> None:
    sess.graph._hand_over_collections()
    assets = [each._native for each in assets or ()]
    init = None if init_op is None else sess.graph._control(init_op)._native
    _native.export_saved_model(sess._native, folder, signatures, list(tags), assets, init)


def simple_save(
    session: tf.Session,
    export_dir: Path,
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    legacy_init_op: Any = None,
) -> None:
    """Writes the session's graph and variables, with one signature."""
    _check_is_free(export_dir)
    graph = session.graph
    sides = [
        {key: graph.as_graph_element(t)._native for key, t in side.items()}
        for side in (inputs, outputs)
    ]
    assets = graph.get_collection(tf.GraphKeys.ASSET_FILEPATHS)
    _export(
        session,
        export_dir,
        {DEFAULT_SERVING_SIGNATURE_DEF_KEY: tuple(sides)},
        [SERVING],
        assets,
        legacy_init_op,
    )


class Builder:
    """Writes a SavedModel that may have several signatures and graphs."""

    def __init__(self, export_dir: Path) -> None:
        _check_is_free(export_dir)
        self._folder = export_dir
        self._model: Any = None

    def add_meta_graph_and_variables(
        self,
        sess: tf.Session,
        tags: Iterable[str],
        signature_def_map: Any = None,
        assets_collection: Any = None,
        legacy_init_op: Any = None,
        clear_devices: bool = False,
        main_op: Any = None,
        strip_default_attrs: bool = False,
        saver: Any = None,
    ) -> None:
        if self._model is not None:
            raise AssertionError("The variables have been added already; use add_meta_graph")
        _export(sess, self._folder, {}, tags, assets_collection, main_op or legacy_init_op)
        with open(path := os.path.join(self._folder, SAVED_MODEL_FILENAME_PB), "rb") as file:
            self._model = messages.SavedModel.FromString(file.read())
        os.remove(path)  # So that nobody loads it before it has its signatures.
        self._finish(self._model.meta_graphs[0], signature_def_map, clear_devices)

    def add_meta_graph(
        self,
        tags: Iterable[str],
        signature_def_map: Any = None,
        assets_collection: Any = None,
        legacy_init_op: Any = None,
        clear_devices: bool = False,
        main_op: Any = None,
        strip_default_attrs: bool = False,
        saver: Any = None,
    ) -> None:
        """Adds the default graph, which shares the variables and the assets of the first."""
        if self._model is None:
            raise AssertionError("Call add_meta_graph_and_variables first")
        self._model.meta_graphs.append(
            (saver or tf.train.Saver(allow_empty=True)).export_meta_graph()
        )
        meta = self._model.meta_graphs[-1]
        meta.meta_info_def.tags.extend(tags)
        if assets_collection:
            meta.asset_file_def.extend(self._model.meta_graphs[0].asset_file_def)
        if init_op := main_op or legacy_init_op:
            meta.collection_def[MAIN_OP_KEY].node_list.value[:] = [init_op.name]
        self._finish(meta, signature_def_map, clear_devices)

    @staticmethod
    def _finish(meta: Any, signatures: Any, clear_devices: bool) -> None:
        for name, signature in (signatures or {}).items():
            meta.signature_def[name].CopyFrom(signature)
        for node in meta.graph_def.node if clear_devices else ():
            node.device = ""

    def save(self, as_text: bool = False) -> bytes:
        name = SAVED_MODEL_FILENAME_PBTXT if as_text else SAVED_MODEL_FILENAME_PB
        return os.fsencode(tf.train.write_graph(self._model, self._folder, name, as_text))


SavedModelBuilder = Builder


def contains_saved_model(export_dir: Path) -> bool:
    names = SAVED_MODEL_FILENAME_PB, SAVED_MODEL_FILENAME_PBTXT
    return any(os.path.isfile(os.path.join(export_dir, name)) for name in names)


maybe_saved_model_directory = contains_saved_model


def load(
    sess: tf.Session,
    tags: Iterable[str],
    export_dir: Path,
    import_scope: str | None = None,
    input_map: Any = None,
) -> Any:
    """Adds the model to the session's graph, restores its variables, and gives its MetaGraphDef."""
    if not contains_saved_model(export_dir):
        raise OSError(f"SavedModel file does not exist at: {export_dir}")
    try:
        meta = _native.MetaGraph.from_saved_model(export_dir, list(tags))
    except tf.errors.NotFoundError as error:
        raise RuntimeError(error.message) from None
    message = messages.MetaGraphDef.FromString(meta.to_bytes())
    with sess.graph.as_default():
        import_native_meta_graph(meta, import_scope, input_map)
    meta.start(export_dir, sess._native)
    return message
