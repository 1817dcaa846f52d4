"""A copy of one moto backend's state. Most are never read, so it is pickled now and unpickled on demand."""

import io
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from types import FunctionType
from typing import Any

from moto.core.base_backend import BaseBackend
from moto.core.common_models import BaseModel

# Of EC2, only the security groups: the rest is large, and does not lag.
_EC2_STATE = ("groups", "tags")
_EC2_MODELS = "moto.ec2.models.security_groups"


class Snapshot:
    def __init__(self, service: str, backend: Any) -> None:
        self._backend = backend
        state = vars(backend)
        stream = io.BytesIO()
        freezer = _Freezer(stream, _EC2_MODELS if service == "ec2" else f"moto.{service}.")
        freezer.dump({name: state[name] for name in _EC2_STATE} if service == "ec2" else state)
        self._frozen, self._shared = stream.getvalue(), freezer.shared

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """The backend is as it was, so moto and the corrections answer any read from the past."""
        state = vars(self._backend)
        present = {name: state[name] for name in self._state}
        state.update(self._state)
        try:
            yield
        finally:
            state.update(present)

    @cached_property
    def _state(self) -> dict[str, Any]:
        return dict(_Thawer(self._frozen, self._shared).load())


def _shared(index: int) -> Any:
    """Only a name in the pickle: the thawer puts its own look-up in its place."""


def _blank(kind: type) -> Any:
    return object.__new__(kind)  # moto's own __new__ keeps every instance until a reset


def _fill(model: Any, state: dict[str, Any]) -> None:
    vars(model).update(state)


class _Freezer(pickle.Pickler):
    """Copies the service's own models. Backends, functions and other services' models are shared."""

    def __init__(self, stream: io.BytesIO, own_modules: str) -> None:
        super().__init__(stream, pickle.HIGHEST_PROTOCOL)
        self._own_modules = own_modules
        self.shared: list[Any] = []

    def reducer_override(self, item: Any) -> Any:
        kind = type(item)
        if kind.__module__.startswith(self._own_modules) and issubclass(kind, BaseModel):
            return _blank, (kind,), vars(item), None, None, _fill
        is_local = kind is FunctionType and "<" in item.__qualname__
        if (
            issubclass(kind, BaseBackend | BaseModel)
            or is_local
            or kind.__module__.startswith("cryptography.")
        ):
            self.shared.append(item)
            return _shared, (len(self.shared) - 1,)
        return NotImplemented


class _Thawer(pickle.Unpickler):
    def __init__(self, frozen: bytes, shared: list[Any]) -> None:
        super().__init__(io.BytesIO(frozen))
        self._look_up = shared.__getitem__

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self._look_up if found is _shared else found
