"""Lists, optionals, maps, tensor arrays, stacks and queues, each used in a short program."""

from typing import Any

import numpy as np

from tools.oracle import Gen, generates
from tools.oracle.case import Ref
from tools.oracle.dtypes import Array
from tools.oracle.values import Dims

DTYPES = ["float32", "float32", "float64", "int32", "int64", "bool", "string"]


def versions(*names: str, suffixes: tuple[str, ...] = ("", "V2")) -> str:
    return " ".join(name + suffix for name in names for suffix in suffixes)


class Elements:
    """Tensors of one dtype and shape."""

    def __init__(self, g: Gen, least_rank: int = 0) -> None:
        self.g = g
        self.dtype: str = g.choice(DTYPES)
        self.shape = list(g.shape((least_rank, 2), low=1))

    def draw(self, shape: Dims) -> Array:
        return self.g.tensor(shape, dtype=self.dtype, special=False)

    def one(self) -> Array:
        return self.draw(self.shape)

    def batch(self, count: int) -> Array:
        return self.draw([count, *self.shape])

    def vague_shape(self) -> list[int] | None:
        if self.g.chance(0.2):
            return None
        return [-1 if self.g.chance(0.25) else dim for dim in self.shape]

    def hint(self) -> Array:
        """An `element_shape` input."""
        shape = self.vague_shape()
        return np.array(-1 if shape is None else shape, np.int32)


class Lists(Elements):
    def call(self, op: str, *inputs: object, **attrs: Any) -> Ref:
        return self.g.call("TensorList" + op, *inputs, element_dtype=self.dtype, **attrs)

    def some(self, size: int) -> Ref:
        """A list in which some elements may be unset."""
        if self.g.chance():
            return self.call("FromTensor", self.batch(size), self.hint())
        indices = self.g.permutation(size)[: self.g.integer(0, size)]
        return self.call("ScatterV2", self.batch(len(indices)), indices, self.hint(), size)

    def show(self, handle: Ref) -> None:
        self.call("Stack", handle, self.hint())


@generates(
    "EmptyTensorList TensorListPushBack TensorListPopBack TensorListReserve TensorListSetItem",
    "TensorListGetItem TensorListResize TensorListLength TensorListElementShape",
)
def list_items(g: Gen) -> None:
    lists = Lists(g)
    size = g.integer(1, 3)
    op = g.name.removeprefix("TensorList")
    if op == "EmptyTensorList":
        handle = g.call(op, lists.hint(), g.integer(-1, 2), element_dtype=lists.dtype)
    else:
        handle = lists.call(op, lists.hint(), size) if op == "Reserve" else lists.some(size)
    index = g.integer(0, size - 1) if g.chance(0.8) else size + 1
    if op in ("EmptyTensorList", "PushBack"):
        handle = lists.call("PushBack", handle, lists.one())
    elif op in ("Reserve", "SetItem"):
        grows = g.chance()
        handle = lists.call(
            "SetItem", handle, index, lists.one(), resize_if_index_out_of_bounds=grows
        )
    elif op == "PopBack":
        handle = lists.call(op, handle, lists.hint())
    elif op == "Resize":
        handle = g.call(g.name, handle, index)
    elif op == "GetItem":
        lists.call(op, handle, index, lists.hint())
        return
    else:
        g.op(handle)
        return
    lists.show(handle)


@generates(
    "TensorListFromTensor TensorListStack TensorListGather TensorListScatter TensorListScatterV2",
    "TensorListScatterIntoExistingList",
)
def list_rows(g: Gen) -> None:
    lists = Lists(g)
    size = g.integer(0, 3)
    rows, indices = lists.batch(size), g.permutation(4)[:size]
    op = g.name.removeprefix("TensorList")
    if op == "FromTensor":
        lists.show(lists.call(op, rows, lists.hint()))
    elif op == "Stack":
        lists.call(op, lists.some(size), lists.hint(), num_elements=g.choice([-1, size, 2]))
    elif op == "Gather":
        lists.call(op, lists.some(4), indices, lists.hint())
    elif op == "ScatterIntoExistingList":
        lists.show(lists.call(op, lists.some(g.integer(1, 4)), rows, indices))
    else:
        count = [g.choice([-1, 4, 5])] if op == "ScatterV2" else []
        lists.show(lists.call(op, rows, indices, lists.hint(), *count))


@generates("TensorListSplit TensorListConcat TensorListConcatV2")
def list_parts(g: Gen) -> None:
    lists = Lists(g, least_rank=1)
    size = g.integer(1, 3)
    if g.name == "TensorListSplit":
        whole, lengths = lists.one(), g.partition(lists.shape[0], size)
        lists.shape[0] = -1
        lists.call("Concat", lists.call("Split", whole, lists.hint(), lengths))
    elif g.name == "TensorListConcat":
        handle = lists.call("FromTensor", lists.batch(size), lists.hint())
        shape = lists.vague_shape()
        if shape is None:
            g.known("TensorFlow wants the rank stated, even where the list's elements show it")
        lists.call("Concat", handle, element_shape=shape)
    else:
        lists.call("ConcatV2", lists.some(size), lists.hint(), [lists.shape[0]] * size)


@generates("TensorListConcatLists TensorListPushBackBatch")
def list_pairs(g: Gen) -> None:
    lists = Lists(g)
    hint = lists.hint()
    a, b = (lists.call("FromTensor", lists.batch(g.integer(0, 2)), hint) for _ in range(2))
    if g.name == "TensorListConcatLists":
        lists.show(lists.call("ConcatLists", a, b))
    else:
        both = lists.call("PushBackBatch", g.call("Pack", [a, b]), lists.batch(2))
        lists.show(g.call("Unpack", both, num=2)[1])


@generates("OptionalFromValue OptionalGetValue OptionalHasValue OptionalNone")
def optional(g: Gen) -> None:
    kinds = [Elements(g) for _ in range(g.integer(1, 2))]
    if g.name == "OptionalNone" or g.chance(0.1):
        handle = g.call("OptionalNone")
    else:
        handle = g.call("OptionalFromValue", [kind.one() for kind in kinds])
    if g.name in ("OptionalHasValue", "OptionalNone"):
        g.call("OptionalHasValue", handle)
    else:
        dtypes, shapes = [kind.dtype for kind in kinds], [kind.vague_shape() for kind in kinds]
        g.call("OptionalGetValue", handle, output_types=dtypes, output_shapes=shapes)


@generates(
    "EmptyTensorMap TensorMapInsert TensorMapLookup TensorMapErase TensorMapHasKey TensorMapSize",
    "TensorMapStackKeys",
)
def tensor_map(g: Gen) -> None:
    values = Elements(g)
    first, second = g.choice([(1, 2), (0.5, 2.5), (np.array(b"a", object), np.array(b"b", object))])
    handle = g.call("TensorMapInsert", g.call("EmptyTensorMap"), first, values.one())
    key = g.choice([first, first, second])
    if g.name == "TensorMapStackKeys":
        g.call(g.name, handle, key_dtype=handle.statement.attrs["key_dtype"])
    elif g.name == "TensorMapHasKey":
        g.call(g.name, handle, key)
    elif g.name in ("TensorMapInsert", "TensorMapLookup"):
        handle = g.call("TensorMapInsert", handle, g.choice([first, second]), values.one())
        g.call("TensorMapLookup", handle, key, value_dtype=values.dtype)
    else:
        if g.name == "TensorMapErase":
            handle = g.call(g.name, handle, key, value_dtype=values.dtype)
        g.call("TensorMapSize", handle)


class Arrays(Elements):
    """A tensor array of the version of the op under test, and its latest flow."""

    def __init__(self, g: Gen, size: int, least_rank: int = 0, *, ragged: bool = False) -> None:
        super().__init__(g, least_rank)
        self.version = g.name[-2:] if g.name[-2] == "V" else ""
        # TensorFlow cannot read a string element that was not written.
        if "Grad" in g.name or self.dtype == "string":
            self.dtype = "float32"
        if g.name == "TensorArrayGradWithShape":
            self.version = "V3"
        self.handle = g.call(
            "TensorArray" + self.version,
            size,
            dtype=self.dtype,
            element_shape=None if ragged else self.vague_shape(),
            dynamic_size=g.chance(0.3),
            clear_after_read=g.chance(),
        )
        g.ignore(0)
        self.flow: object = self.handle[1] if self.version == "V3" else 0.0

    def put(self, op: str, *inputs: object) -> None:
        self.flow = self.g.call(f"TensorArray{op}{self.version}", self.handle, *inputs, self.flow)
        self.g.ignore(0)

    def get(self, op: str, *inputs: object, **attrs: Any) -> None:
        name = f"TensorArray{op}{self.version}"
        self.g.call(name, self.handle, *inputs, self.flow, dtype=self.dtype, **attrs)


ALL_VERSIONS = ("", "V2", "V3")


@generates(
    versions("TensorArray", "TensorArrayWrite", "TensorArrayRead", suffixes=ALL_VERSIONS),
    versions("TensorArraySize", "TensorArrayClose", suffixes=ALL_VERSIONS),
)
def array_items(g: Gen) -> None:
    array = Arrays(g, 3)
    index = g.integer(0, 3)
    array.put("Write", index, array.one())
    if g.chance(0.3):
        array.put("Write", g.integer(0, 2), array.one())
    if "Size" in g.name:
        g.call(g.name, array.handle, array.flow)
        return
    array.get("Read", index if g.chance(0.7) else g.integer(0, 3))
    if "Close" in g.name:
        g.call(g.name, array.handle)


@generates(
    versions("TensorArrayScatter", "TensorArrayGather", suffixes=ALL_VERSIONS),
)
def array_rows(g: Gen) -> None:
    array = Arrays(g, 3)
    indices = g.permutation(g.choice([3, 3, 4]))[: g.integer(1, 3)]
    array.put("Scatter", indices, array.batch(len(indices)))
    wanted = indices[::-1] if g.chance(0.7) else g.ints([g.integer(0, 2)], 0, 2)
    array.get("Gather", wanted, element_shape=array.vague_shape())


@generates("TensorArrayUnpack TensorArrayPack")
def array_whole(g: Gen) -> None:
    array = Arrays(g, 2)
    array.put("Unpack", array.batch(g.choice([2, 2, 3])))
    array.get("Pack", element_shape=array.vague_shape())


@generates(versions("TensorArraySplit", "TensorArrayConcat", suffixes=ALL_VERSIONS))
def array_parts(g: Gen) -> None:
    array = Arrays(g, 2, least_rank=1, ragged=True)
    array.put("Split", array.one(), g.partition(array.shape[0], g.choice([2, 2, 3])))
    array.get("Concat", element_shape_except0=array.shape[1:] if g.chance() else None)


@generates(versions("TensorArrayGrad", suffixes=ALL_VERSIONS), "TensorArrayGradWithShape")
def array_gradient(g: Gen) -> None:
    array = Arrays(g, 2)
    array.put("Scatter", [0, 1], array.batch(2))
    leading = [[2]] if g.name == "TensorArrayGradWithShape" else []
    array.handle = g.call(g.name, array.handle, array.flow, *leading, source="gradients")
    g.ignore(0, 1)
    array.shape = [2] * len(leading) + array.shape
    for _ in range(g.integer(1, 3)):
        array.put("Write", g.integer(0, 1), array.one())
    array.get("Gather", [0, 1])


@generates(versions("Stack", "StackPush", "StackPop", "StackClose"))
def stack(g: Gen) -> None:
    items = Elements(g)
    version = "V2" if g.name.endswith("V2") else ""
    limit = [g.choice([-1, 1, 2])] if version else []
    handle = g.call("Stack" + version, *limit, elem_type=items.dtype)
    g.ignore(0)
    for _ in range(g.integer(1, 2)):
        g.call("StackPush" + version, handle, items.one())
    for _ in range(g.integer(1, 2)):
        g.call("StackPop" + version, handle, elem_type=items.dtype)
    if "Close" in g.name:
        g.call(g.name, handle)


QUEUES = ["FIFOQueue", "PaddingFIFOQueue", "RandomShuffleQueue", "PriorityQueue"]


@generates(
    versions(*QUEUES, "QueueEnqueue", "QueueEnqueueMany", "QueueClose", "QueueSize"),
    versions("QueueIsClosed", "QueueDequeue", "QueueDequeueMany", "QueueDequeueUpTo"),
    "FakeQueue",
    corrupt=False,
)
def queue(g: Gen) -> None:
    """The queue is closed before anything is taken, so that no case waits."""
    op = g.name.removesuffix("V2")
    version = "V2" if op == "FakeQueue" else g.name.removeprefix(op)
    kind = op if op in QUEUES else g.choice(QUEUES)
    items = Elements(g)
    pads, sorts = kind == "PaddingFIFOQueue", kind == "PriorityQueue"
    attrs: dict[str, Any] = {"seed": g.integer(1, 9)} if kind == "RandomShuffleQueue" else {}
    shape = [-1] * len(items.shape) if pads else items.shape
    handle = g.call(kind + version, component_types=[items.dtype], shapes=[shape], **attrs)
    g.ignore(0)
    if op == "FakeQueue":
        handle, version = g.call(op, handle), ""
        g.ignore(0)
    priorities = g.ints([4], 0, 3).astype(np.int64)
    g.call("QueueEnqueueMany" + version, handle, [priorities[:3]] * sorts + [items.batch(3)])
    last = items.draw(g.shape(len(shape))) if pads else items.one()
    g.call("QueueEnqueue" + version, handle, [priorities[3]] * sorts + [last])
    if op in ("QueueSize", "QueueIsClosed"):
        g.call(g.name, handle)
    g.call("QueueClose" + version, handle, cancel_pending_enqueues=g.chance())
    if op in ("QueueSize", "QueueIsClosed"):
        g.call(g.name, handle)
    elif op == "QueueClose" and g.chance(0.3):
        g.call(g.name, handle, cancel_pending_enqueues=g.chance())
    else:
        take = op if op.startswith("QueueDequeue") else "QueueDequeueUpTo"
        count = [] if take == "QueueDequeue" else [g.integer(0, 5)]
        if sorts and take == "QueueDequeueUpTo" and count == [5]:
            g.known("TensorFlow's closed priority queue fails instead of giving a short batch")
        g.call(take + version, handle, *count, component_types=["int64"] * sorts + [items.dtype])
