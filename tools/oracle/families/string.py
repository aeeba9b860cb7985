"""Ops on strings."""

import numpy as np

from tools.oracle import Gen, generates

_WORDS = ("a", "b", "ab", " ", " ", ",", ", ", "\t", "\n", "é", "日")
_MALFORMED = (b"\xff", b"\xe6\x97", b"\xc0\x80", b"\xed\xa0\x80", b"\xf0\x9f\x98", b"\x80")
_CHARACTERS = ("a", "Z", "\x01", "\t", "\x7f", "é", "日", "😀", "\ufffd", "\ufeff", "\uffff")
_PATTERNS = ("a", "a*", "(a|b)+", r"\s+", "^.", ".*", "[[:punct:]]", r"(\w)(\w)", r"\pL*", "", "(")


@generates("AsString")
def as_string(g: Gen) -> None:
    x = g.tensor(rank=(0, 2))
    is_real = "float" in g.dtype() or "complex" in g.dtype()
    style = g.choice(["fixed", "scientific", "shortest"]) if is_real else "fixed"
    g.op(
        x * x.dtype.type(g.choice([1, 1e-3, 1e4])) if is_real else x,
        precision=g.choice([-1, 0, 2, 9]) if is_real else -1,
        scientific=style == "scientific",
        shortest=style == "shortest",
        width=g.choice([-1, 0, 3, 12]),
        fill=g.choice(["", "", " ", "+", "-", "0", "#"]),
    )


@generates("StringToNumber")
def string_to_number(g: Gen) -> None:
    spellings = ["0", "7", "-12", "+3", " 41", "5 ", "007", "2147483648", "4294967296", "-0", ""]
    spellings += ["18446744073709551615", "1 2", "1,5", "0x1F", "--1", "1a"]
    if "float" in g.dtype("out_type"):
        spellings += ["1.5", "-.25", "3.", "1e3", "1E-2", "1e999", "1e-999", "inf", "-Inf", "NaN"]
        spellings += ["infinity", "1e", "0.1000000000000000055511151231257827"]
    g.op(g.pick(g.shape((0, 1), high=2), spellings))


@generates("StringFormat")
def string_format(g: Gen) -> None:
    kinds = ["float32", "float64", "float16", "int32", "uint8", "bool", "string"]
    inputs = [g.tensor(rank=(0, 3), dtype=g.choice(kinds)) for _ in range(g.integer(0, 2))]
    inputs = [x / 3 if x.dtype.kind == "f" and x.ndim else x for x in inputs]
    template = "<" + "|".join("{}" for _ in inputs) + ">"
    g.op(inputs, template=template, placeholder="{}", summarize=g.integer(-1, 3))


@generates("StringJoin")
def string_join(g: Gen) -> None:
    shape = g.shape((0, 2))
    inputs = [g.strings([] if g.chance(0.3) else shape) for _ in range(g.integer(1, 3))]
    g.op(inputs, separator=g.text(longest=2))


@generates("ReduceJoin")
def reduce_join(g: Gen) -> None:
    x = g.strings(g.shape((0, 3)), longest=2)
    g.op(x, g.axis(x.ndim) if g.chance(0.3) else g.axes(x.ndim), separator=g.text(longest=1))


@generates("UnsortedSegmentJoin")
def unsorted_segment_join(g: Gen) -> None:
    x = g.strings(g.shape((1, 3)), longest=2)
    count = g.integer(1, 4)
    ids = g.indices(x.shape[: g.integer(1, x.ndim)], count)
    g.op(x, ids, count, separator=g.text(longest=1))


@generates("StringNGrams")
def string_ngrams(g: Gen) -> None:
    count = g.dim(high=6)
    g.op(
        g.strings([count], longest=2),
        g.row_splits(count, g.integer(1, 3)),
        separator=g.choice(["", "|"]),
        ngram_widths=[g.integer(1, 4) for _ in range(g.integer(0, 2))],
        left_pad="<",
        right_pad=">",
        pad_width=g.integer(-1, 3),
    )


@generates("StringSplit")
def string_split(g: Gen) -> None:
    g.op(g.strings([g.dim()], _WORDS, 7), g.choice(["", " ", ",", ", ", "é"]))


@generates("StringSplitV2")
def string_split_v2(g: Gen) -> None:
    separator = g.choice(["", "", " ", ",", ", ", "é"])
    g.op(g.strings([g.dim()], _WORDS, 7), separator, maxsplit=g.integer(-1, 2))


@generates("StringStrip StringLength")
def each_string(g: Gen) -> None:
    g.op(g.strings(g.shape((0, 2)), (*_WORDS, "\r", "\v", "\xa0", b"\x80")))


@generates("StringLower StringUpper")
def letter_case(g: Gen) -> None:
    letters = (*"aZ1 .'éÉßẞİΣςΑﬁǅᾳᾼΐ日", "\u0301", b"\xff")
    g.op(g.strings(g.shape((0, 2)), letters), encoding=g.choice(["", "utf-8", "utf-8"]))


@generates("Substr")
def substr(g: Gen) -> None:
    shape, positions = g.broadcastable(rank=(0, 2))
    texts = np.asarray(g.strings(shape, _WORDS) + g.choice([b"", "xé".encode()]), object)
    g.op(texts, g.ints(positions, -2, 2), g.ints(positions, -1 if g.chance(0.2) else 0, 4))


@generates("StringToHashBucket StringToHashBucketFast StringToHashBucketStrong")
def hash_bucket(g: Gen) -> None:
    key = {"key": [g.integer(-99, 99), 2**62]} if "Strong" in g.name else {}
    texts = g.strings(g.shape((0, 2)), longest=g.choice([5, 20, 90]))
    g.op(texts, num_buckets=g.choice([1, 10, 2**31, 2**63 - 1]), **key)


@generates("RegexFullMatch StaticRegexFullMatch RegexReplace StaticRegexReplace")
def regex(g: Gen) -> None:
    texts = g.strings(g.shape((0, 2)), _WORDS)
    more = {"pattern": g.choice(_PATTERNS)}
    if "Replace" in g.name:
        more["rewrite"] = g.choice(["", "-", r"<\0>", r"\1", r"\2\1"])
    if "Static" in g.name:
        g.op(texts, **more)
    else:
        g.op(texts, *more.values())


@generates("EncodeBase64")
def encode_base64(g: Gen) -> None:
    g.op(g.strings(g.shape((0, 2)), ("a", "?", ">", b"\x00", b"\xff"), 7))


@generates("DecodeBase64")
def decode_base64(g: Gen) -> None:
    texts = ["", "YQ", "YQ==", "YWI", "YWI=", "YWJj", "YWJj-_8", "YR", "YQ=", "Y", "a+b/", "===="]
    g.op(g.pick(g.shape((0, 1), high=2), texts))


@generates("UnicodeDecode UnicodeDecodeWithOffsets UnicodeTranscode")
def unicode_decode(g: Gen) -> None:
    names = {"UTF-8": "utf-8", "utf8": "utf-8", "UTF-16-BE": "utf-16-be", "UTF-16LE": "utf-16-le"}
    names |= {"UTF-32-BE": "utf-32-be", "ISO-8859-1": "latin-1", "Shift-JIS": "shift-jis"}
    name = "UTF-8" if g.chance(0.4) else g.choice(list(names))
    letters = "aZ日本" if name == "Shift-JIS" else _CHARACTERS
    pieces = [letter.encode(names[name], "ignore") for letter in letters]
    if names[name] == "utf-8" and g.chance():
        pieces += _MALFORMED
    texts = g.strings(g.shape((0, 2)), pieces)
    g.op(texts, input_encoding=name, replacement_char=g.choice([0xFFFD, ord("?")]))


@generates("UnicodeEncode")
def unicode_encode(g: Gen) -> None:
    points = [ord(letter) for letter in _CHARACTERS] + [0, -1, 0xD800, 0x110000, 0xFDD0]
    count = g.dim()
    splits = g.row_splits(count, g.integer(1, 3))
    g.op(g.pick([count], points), splits, replacement_char=g.choice([0xFFFD, ord("?")]))
