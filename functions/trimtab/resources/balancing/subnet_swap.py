"""A load balancer takes minutes to join a zone or to leave it, and AWS does not say when it has."""

from collections.abc import Iterator
from contextlib import contextmanager

from botocore.exceptions import ClientError

from trimtab.aws import error_code, error_text
from trimtab.model.errors import NotYet
from trimtab.resources.base import Scope
from trimtab.resources.kind import Work

# The entry's token says which of the two happened last.
_LEFT = "swapping a subnet"
_JOINED = "joined a subnet at "
_SECONDS_TO_SERVE = 180


@contextmanager
def joining(scope: Scope, work: Work) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        if work.entry.token == _LEFT and error_code(error) == "InvalidConfigurationRequest":
            raise NotYet(error_text(error)) from error
        raise
    work.entry.token = f"{_JOINED}{scope.now:.0f}"


@contextmanager
def leaving(scope: Scope, work: Work) -> Iterator[None]:
    token = work.entry.token or ""
    if token.startswith(_JOINED) and scope.now < int(token.removeprefix(_JOINED)) + _SECONDS_TO_SERVE:
        raise NotYet("the subnet that it has joined needs time to serve before it leaves another")
    yield
    work.entry.token = _LEFT
