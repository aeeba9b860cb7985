"""Files, checkpoints, assertions and summaries."""

from tools.oracle import Gen, generates

_SAVED = ("float32", "float64", "int32", "int64", "uint8", "bool", "string", "complex64")


@generates("Save SaveSlices SaveV2 Restore RestoreSlice RestoreV2", corrupt=False)
def checkpoint(g: Gen) -> None:
    dtype = g.choice(_SAVED)
    x = g.tensor(g.shape((1, 2), low=1), dtype=dtype)
    dims = " ".join(map(str, x.shape))
    rest = ":-" * (x.ndim - 1)
    save = g.name if "Save" in g.name else "SaveV2" if "V2" in g.name else "SaveSlices"
    specs = [] if save == "Save" else [[g.choice(["", f"{dims} -{rest}"])]]
    g.call(save, "model", ["x"], *specs, [x])

    restore = g.name if "Restore" in g.name else "RestoreV2"
    name = "x" if g.chance(0.9) else "y"
    dtype = dtype if g.chance(0.9) else "int16"
    spec = g.choice(["", f"{dims} {g.integer(0, len(x) - 1)},1{rest}"])
    if spec and dtype == "string":
        g.known("TensorFlow cannot restore a part of a string tensor that was saved whole")
    if restore == "RestoreV2":
        g.call(restore, "model", [name], [spec], dtypes=[dtype])
    else:
        g.call(restore, "model", name, *([spec] if "Slice" in restore else []), dt=dtype)


@generates("MergeV2Checkpoints", corrupt=False)
def merge_checkpoints(g: Gen) -> None:
    for name in "ab":
        g.call("SaveV2", f"parts/{name}", [name], [""], [g.floats(g.shape((0, 1)))])
    g.op(["parts/a", "parts/b"], "model")
    g.call("RestoreV2", "model", ["b", "a"], ["", ""], dtypes=["float32"] * 2)


@generates("ShardedFilename ShardedFilespec")
def sharded_name(g: Gen) -> None:
    g.op(g.text("ab/é"), *(g.choice([0, 7, 123456, -1]) for _ in g.signature.inputs[1:]))


@generates("ReadFile WriteFile", corrupt=False)
def whole_file(g: Gen) -> None:
    path = g.choice(["note", "folder/note"])
    g.call("WriteFile", path, g.text())
    g.call("ReadFile", path if g.chance(0.9) else "absent")


@generates("MatchingFiles", corrupt=False)
def matching_files(g: Gen) -> None:
    for name in ("found/b.txt", "found/a.txt", "found/a.csv"):
        g.call("WriteFile", name, "")
    g.op(g.pick(g.shape((0, 1), high=2), ["found/*", "found/*.txt", "found/a.???", "found/[bc]*"]))


@generates("Assert")
def assertion(g: Gen) -> None:
    g.op(g.chance(0.8), [g.tensor(rank=(0, 2))])


@generates("Print", corrupt=False)
def print_and_pass(g: Gen) -> None:
    g.op(g.tensor(rank=(0, 2)), [g.floats([2])], first_n=0)


@generates("PrintV2", corrupt=False)
def print_text(g: Gen) -> None:
    g.op("", end="", output_stream=g.choice(["stdout", "stderr", "nowhere"]))


@generates("Timestamp")
def timestamp(g: Gen) -> None:
    g.op()
    g.shape_only(0)


@generates("ScalarSummary")
def scalar_summary(g: Gen) -> None:
    x = g.tensor(rank=(0, 1))
    g.op(g.strings(x.shape, "abé/"), x)


@generates("HistogramSummary")
def histogram_summary(g: Gen) -> None:
    g.op("weights", g.tensor(rank=(0, 2)))


@generates("ImageSummary")
def image_summary(g: Gen) -> None:
    shape = [g.dim(high=2), g.dim(1, 2), g.dim(1, 2), g.choice([1, 3, 4])]
    g.op("input", g.tensor(shape, g.choice([None, 0])), max_images=g.integer(1, 2))
    if g.dtype() in ("float16", "float64"):
        g.known("we scale in float32, so a pixel may round to the next level")


@generates("AudioSummary AudioSummaryV2")
def audio_summary(g: Gen) -> None:
    clips = g.floats(g.shape((2, 3), low=1, high=2), -1, 1)
    if "V2" in g.name:
        g.op("voice", clips, 8000.5, max_outputs=g.integer(1, 2))
    else:
        g.op("voice", clips, sample_rate=8000, max_outputs=g.integer(1, 2))


@generates("TensorSummary")
def tensor_summary(g: Gen) -> None:
    g.op(g.tensor(rank=(0, 2)))
    # It holds the node's name.
    g.shape_only(0)


@generates("TensorSummaryV2")
def tensor_summary_v2(g: Gen) -> None:
    g.op("tag", g.tensor(rank=(0, 2)), g.choice([b"", b"\x0a\x06\x0a\x04text"]))


@generates("MergeSummary")
def merge_summary(g: Gen) -> None:
    g.op([g.call("ScalarSummary", g.choice("abcde"), g.real(0, 1)) for _ in range(g.integer(1, 3))])
