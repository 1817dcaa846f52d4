"""How a correction is declared. Each is one named function that makes moto do what AWS does.

For one API call the order is: every `before`, in the order declared; then the `instead`, or moto
itself; then every `after`. All of them run under the moto lock.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar

from moto.core.exceptions import ServiceException

from trimtab.sandbox.account import Account

Json = dict[str, Any]
F = TypeVar("F", bound=Callable[..., Any])


class Refusal(ServiceException):
    """An error answer, as AWS would give it."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)


@dataclass
class Call:
    account: Account
    service: str  # as boto3 names it
    operation: str
    region: str
    params: Json  # as boto3 takes them; moto sees any change
    as_of: float | None = None  # the moment that a stale read sees

    @property
    def is_write(self) -> bool:
        return not self.operation.startswith(("Describe", "Get", "List", "Search", "Test"))

    @property
    def backend(self) -> Any:
        return self.backend_of(self.service)

    def backend_of(self, service: str) -> Any:
        return self.account.backend(service, self.region)

    @property
    def now(self) -> float:
        return self.account.clock() if self.as_of is None else self.as_of

    @property
    def timestamp(self) -> datetime:
        return datetime.fromtimestamp(self.now, UTC)


Before = Callable[[Call], Json | None]
Instead = Callable[[Call], Json]
After = Callable[[Call, Json], None]


@dataclass
class Corrections:
    before: list[Before] = field(default_factory=list)
    instead: list[Instead] = field(default_factory=list)
    after: list[After] = field(default_factory=list)


REGISTRY: defaultdict[tuple[str, str], Corrections] = defaultdict(Corrections)


def before(service: str, *operations: str) -> Callable[[Before], Before]:
    """May refuse the call or change its parameters. If it returns an answer, that ends the call."""
    return _declare("before", service, operations)


def instead(service: str, *operations: str) -> Callable[[Instead], Instead]:
    """Answers in moto's place. The answer may hold moto's model objects."""
    return _declare("instead", service, operations)


def after(service: str, *operations: str) -> Callable[[After], After]:
    """May change a successful answer, which is plain data shaped as boto3 returns it."""
    return _declare("after", service, operations)


def replaces(owner: Any, name: str) -> Callable[[F], F]:
    """Replaces something inside moto that no API call exposes. The original is the first argument."""

    def install(function: F) -> F:
        original = getattr(owner, name)
        setattr(owner, name, lambda *args, **options: function(original, *args, **options))
        return function

    return install


def _declare(phase: str, service: str, operations: tuple[str, ...]) -> Callable[[F], F]:
    def register(function: F) -> F:
        for operation in operations:
            getattr(REGISTRY[service, operation], phase).append(function)
        return function

    return register
