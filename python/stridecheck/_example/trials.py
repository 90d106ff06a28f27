"""Runs the reference on arguments of our choosing, to learn what it takes."""

import contextlib
import functools
import math
import warnings
from collections.abc import Container, Iterator
from typing import Any

import numpy as np

from stridecheck._errors import InterpreterLacksError, exception_text
from stridecheck._example.call import Example, results_in
from stridecheck._rounding.steps import Array
from stridecheck._rounding.trace import widened
from stridecheck._triton.interpreter import interpret_correctly

Shape = tuple[int, ...]
LARGE = 1 << 22
"""From this many elements, shapes are tried on tensors without data, if the reference can do with those."""
SAMPLE = 4099


class Trials:
    def __init__(self, example: Example, is_kernel: bool) -> None:
        self.example = example
        self.is_kernel = is_kernel
        """It is its own reference, so it may run on shapes that do not fit, and says nothing by that."""
        self.device = example.device if is_kernel else "cpu"
        if example.framework_name == "torch" and example.device == "cpu":
            interpret_correctly()
        self._count: int | None = None
        self._is_hollow = False
        self.shapes = {name: tensor.shape for name, tensor in example.tensors.items()}
        self.is_large = sum(map(math.prod, self.shapes.values())) > LARGE
        if example.framework_name == "torch" and not is_kernel and self.is_large:
            self._is_hollow = True
            self._is_hollow = self.shapes_for(self.shapes, {}) is not None
        try:
            given = self.arguments(self.shapes, hollow=True) if self._is_hollow else self.own_arguments()
            self._ranks = [np.ndim(x) for _, x in self.run(given, "meta" if self._is_hollow else None)]
        except (Exception, InterpreterLacksError) as error:
            role = "kernel" if is_kernel else "reference"
            place = " (it runs on the CPU)" * (self.device != example.device)
            raise ValueError(f"on the example{place}, the {role} {exception_text(error)}") from error
        self._count = len(self._ranks)

    @functools.cache  # noqa: B019
    def sample_of(self, name: str) -> Array:
        tensor = self.example.tensors[name]
        flat = tensor.example.reshape(-1)
        return widened(flat[:: max(len(flat) // SAMPLE, 1) | 1][:SAMPLE]) if len(flat) else np.zeros(1)

    def tensor_of(self, name: str, values: Array) -> Any:
        tensor = self.example.framework.from_numpy(values, self.example.tensors[name].dtype)
        return tensor if self.device == "cpu" else tensor.to(self.device)

    def own_arguments(self) -> dict[str, Any]:
        """Copies of the example's."""
        is_torch = self.example.framework_name == "torch"
        return {
            name: tensor.example.to(self.device, copy=True) if is_torch else tensor.example.copy("K")
            for name, tensor in self.example.tensors.items()
        }

    def arguments(self, shapes: dict[str, Shape], hollow: bool = False) -> dict[str, Any]:
        made = {}
        for name, tensor in self.example.tensors.items():
            if hollow:
                made[name] = tensor.example.new_empty(shapes[name], device="meta")
            elif tensor.is_given and shapes[name] == tensor.shape:
                made[name] = self.tensor_of(name, widened(tensor.example))
            else:
                is_index = tensor.values.startswith("<")
                made[name] = self.tensor_of(
                    name, np.resize(0 if is_index else self.sample_of(name), shapes[name])
                )
        return made

    @contextlib.contextmanager
    def _quietly(self, with_gradients: bool) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            stack.enter_context(warnings.catch_warnings())
            stack.enter_context(np.errstate(all="ignore"))
            warnings.simplefilter("ignore")
            if self.example.framework_name == "torch":
                from stridecheck._rounding.torch_recorder import eagerly

                stack.enter_context(self.example.framework.torch.set_grad_enabled(with_gradients))
                stack.enter_context(contextlib.nullcontext() if self.is_kernel else eagerly())
            yield

    def run(
        self, arguments: dict[str, Any], device: str | None = None, with_gradients: bool = False
    ) -> list[tuple[str, Any]]:
        values = self.example.constants | arguments
        with self._quietly(with_gradients), self.example.reference.holding(values, device or self.device):
            return results_in(self.example.reference(values))

    def results(self, arguments: dict[str, Any], device: str | None = None) -> list[Any] | None:
        """Nothing if it refuses them."""
        if any(0 in getattr(x, "shape", ()) for x in arguments.values()) and not self._survives(arguments):
            return None
        try:
            results = [x for _, x in self.run(arguments, device)]
        except Exception:
            return None
        return results if self._count is None or [np.ndim(x) for x in results] == self._ranks else None

    def _survives(self, arguments: dict[str, Any]) -> bool:
        """PyTorch divides by the number of heads, and would take the caller's process with it."""
        # A fork cannot use the GPU.
        # Imported here, since a fork server runs it as its main module.
        from stridecheck import _forking

        return self.device == "cpu" and _forking.survives(lambda: self.run(arguments))

    def effects(self, arguments: dict[str, Any], but: Container[str] = ()) -> list[Any] | None:
        """Its results, and what it leaves in the tensors, but for these."""
        results = self.results(arguments)
        kept = [arguments[name] for name in self.shapes if name not in but]
        return None if results is None else results + kept

    def shapes_for(self, shapes: dict[str, Shape], scalars: dict[str, Any]) -> list[Shape] | None:
        size = sum(map(math.prod, shapes.values()))
        hollow = self._is_hollow and size > LARGE // 16
        if size > 64 * LARGE and not hollow:
            return None
        results = self.results(self.arguments(shapes, hollow) | scalars, "meta" if hollow else None)
        return None if results is None else [tuple(np.shape(x)) for x in results]


def are_equal(first: list[Any] | None, second: list[Any] | None) -> bool:
    if first is None or second is None:
        return False
    return all(
        np.array_equal(widened(a), widened(b), equal_nan=True) for a, b in zip(first, second, strict=True)
    )
