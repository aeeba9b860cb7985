"""TF-Slim: contrib.layers and contrib.framework under one name."""

from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1.contrib import framework, layers

__getattr__ = lazy_attributes(
    __name__,
    {**framework.HOMES, **layers.HOMES, "contrib": "losses metrics", "contrib.layers": "utils"},
)
