"""A right softmax, and one with a fault that dense inputs hide.

python numpy_softmax.py
stridecheck check --backend numpy_softmax.py:careless --op softmax --framework numpy
"""

from typing import Any

import numpy as np

import stridecheck

Array = Any


def softmax(x: Array, axis: int) -> Array:
    powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return powers / powers.sum(axis, keepdims=True)


def careless(x: Array, axis: int) -> Array:
    """Takes the elements in the order in which they lie in memory."""
    return softmax(x.ravel(order="K").reshape(x.shape), axis)


if __name__ == "__main__":
    print(good := stridecheck.check("softmax", softmax))
    print(bad := stridecheck.check("softmax", careless))
    assert good.ok
    assert "when x is dense" in bad.failures[0].passes
