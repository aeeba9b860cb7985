"""Compares Tailrace with TensorFlow on random cases. See docs/testing.md."""

from tools.oracle.case import Ref
from tools.oracle.dtypes import Array
from tools.oracle.generator import Gen, generates

__all__ = ["Array", "Gen", "Ref", "generates"]
