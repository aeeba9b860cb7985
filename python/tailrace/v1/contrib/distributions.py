"""tf.distributions, and a few more."""

from tailrace.v1._core.namespace import lazy_attributes
from tailrace.v1.distributions import HOMES

__getattr__ = lazy_attributes(
    __name__,
    {
        **HOMES,
        "distributions._base": HOMES["distributions._base"] + " kl=kl_divergence",
        "distributions._discrete": HOMES["distributions._discrete"] + " OneHotCategorical",
        "distributions._location": HOMES["distributions._location"] + " MultivariateNormalDiag",
    },
)
