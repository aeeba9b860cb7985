"""The logger named "tensorflow", which scripts write to and configure."""

from __future__ import annotations

import collections
import logging
import sys
from typing import Any

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__)

DEBUG, INFO, WARN = logging.DEBUG, logging.INFO, logging.WARNING
ERROR, FATAL = logging.ERROR, logging.CRITICAL

_logger = logging.getLogger("tensorflow")
if not _logger.hasHandlers():
    _handler = logging.StreamHandler()
    _handler.setFormatter(logging.Formatter(logging.BASIC_FORMAT))
    _logger.addHandler(_handler)

debug, info, error, fatal = _logger.debug, _logger.info, _logger.error, _logger.critical
warn = warning = _logger.warning
log = vlog = _logger.log
set_verbosity, get_verbosity = _logger.setLevel, _logger.getEffectiveLevel

_calls: collections.Counter[tuple[str, int]] = collections.Counter()


def get_logger() -> logging.Logger:
    return _logger


def _earlier_calls() -> int:
    """How often the line that called our caller has done so before."""
    frame = sys._getframe(2)
    line = frame.f_code.co_filename, frame.f_lineno
    _calls[line] += 1
    return _calls[line] - 1


def log_if(level: int, msg: Any, condition: Any, *args: Any) -> None:
    if condition:
        log(level, msg, *args)


def log_every_n(level: int, msg: Any, n: int, *args: Any) -> None:
    log_if(level, msg, _earlier_calls() % n == 0, *args)


def log_first_n(level: int, msg: Any, n: int, *args: Any) -> None:
    log_if(level, msg, _earlier_calls() < n, *args)


def flush() -> None:
    for handler in _logger.handlers:
        handler.flush()
