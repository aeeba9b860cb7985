"""Files, and the ops that read and parse them."""

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(
    __name__,
    {
        "_ops.examples": """
            FixedLenFeature FixedLenSequenceFeature SparseFeature VarLenFeature parse_example
            parse_sequence_example parse_single_example parse_single_sequence_example""",
        "_ops.parsing": """
            decode_base64 decode_compressed decode_csv decode_raw deserialize_many_sparse
            encode_base64 matching_files parse_tensor read_file serialize_many_sparse
            serialize_sparse serialize_tensor write_file""",
        "image": """
            decode_and_crop_jpeg decode_bmp decode_gif decode_image decode_jpeg decode_png
            encode_jpeg encode_png extract_jpeg_shape is_jpeg""",
        "python_io": "TFRecordCompressionType TFRecordOptions TFRecordWriter tf_record_iterator",
        "queue": "PaddingFIFOQueue PriorityQueue QueueBase RandomShuffleQueue",
        "train": "match_filenames_once write_graph",
    },
)
