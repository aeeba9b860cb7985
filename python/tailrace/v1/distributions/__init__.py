"""Probability distributions, whose parameters are tensors."""

from tailrace.v1._core.namespace import lazy_attributes

HOMES = {
    "distributions._base": (
        "Distribution FULLY_REPARAMETERIZED NOT_REPARAMETERIZED RegisterKL kl_divergence"
    ),
    "distributions._discrete": "Bernoulli Categorical",
    "distributions._gamma": "Beta Dirichlet Exponential Gamma",
    "distributions._location": "Laplace Normal Uniform",
}
__getattr__ = lazy_attributes(__name__, HOMES)
