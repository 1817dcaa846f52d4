"""The sandbox's Lambda: the real handlers, called in this process."""

import importlib
import io
import json
import threading
import time
import traceback
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, Literal, cast

from aws_lambda_powertools.utilities.typing import LambdaContext

from trimtab.handlers.runtime import Handler, Runtime
from trimtab.model.clock import Clock
from trimtab.model.installation import FUNCTION_TIMEOUT, Function
from trimtab.model.settings import Settings
from trimtab.pacing import Limiter
from trimtab.sandbox.clock import VirtualClock
from trimtab.sandbox.isolation import sealed_session

Json = dict[str, Any]
Wrapper = Callable[[str, Json, Callable[[], Json]], Json]  # function name, event, the call itself


class FunctionFailed(Exception):
    def __init__(self, error_type: str, message: str, trace: list[str] | None = None) -> None:
        super().__init__(message)
        self.payload = json.dumps(
            {"errorMessage": message, "errorType": error_type, "stackTrace": trace or []}
        )


class Crash(BaseException):
    """Raise it from a hook to kill the function there: no `except Exception` sees it."""


@dataclass(frozen=True)
class Invocation:
    function: str
    cpu_seconds: float  # on the handler's own thread
    error: str | None = None


@dataclass(frozen=True)
class HandlerCall:
    """An AWS call by a handler: before it is sent, or after its last reply."""

    phase: Literal["before", "after"]
    service: str
    operation: str
    params: Json

    @property
    def write(self) -> bool:
        return not self.operation.startswith(("Describe", "Get", "List", "Head", "BatchGet", "Query", "Scan"))


class _Context(LambdaContext):
    def __init__(self, arn: str, seconds_left: Clock) -> None:
        self._invoked_function_arn = arn
        self._function_name = arn.rpartition(":")[2]
        self._function_version = "$LATEST"
        self._memory_limit_in_mb = 512
        self._aws_request_id = str(uuid.uuid4())
        self._log_group_name = f"/aws/lambda/{self._function_name}"
        self._log_stream_name = "sandbox"
        self._seconds_left = seconds_left

    def get_remaining_time_in_millis(self) -> int:  # type: ignore[override]
        return max(0, int(self._seconds_left() * 1000))


class _Log(io.TextIOBase):
    """Handlers keep their stream for life; this one lets its destination change."""

    def __init__(self, functions: "Functions") -> None:
        self._functions = functions

    def write(self, text: str) -> int:
        if log := self._functions.log:
            log.write(text)
            log.flush()
        return len(text)


class Functions:
    def __init__(self, url: str, clock: VirtualClock, log: IO[str] | None) -> None:
        self.endpoint_url = url
        self.log = log
        self.timeout: float = FUNCTION_TIMEOUT
        self.invocations: deque[Invocation] = deque(maxlen=10_000)
        self.wrappers: list[Wrapper] = []
        self.hooks: list[Callable[[HandlerCall], None]] = []
        self.deployed: dict[str, tuple[Settings, Function]] = {}  # by ARN
        self._clock = clock
        self._handlers: dict[tuple[Settings, Function, str], Handler] = {}
        self._limiters: list[Limiter] = []
        self._building = threading.Lock()
        self._session = sealed_session(url)
        # Clients copy the session's hooks when they are made, so these two stand in for later ones.
        self._session.events.register("before-parameter-build", self._before_call)
        self._session.events.register("after-call", self._after_call)

    def reset(self) -> None:
        self.timeout = FUNCTION_TIMEOUT
        for collection in (self.invocations, self.wrappers, self.hooks, self.deployed):
            collection.clear()
        for limiter in self._limiters:  # handlers outlive a reset, as their clients are slow to make
            limiter.reset()

    def invoke(self, arn: str, event: Json) -> Any:
        if arn not in self.deployed:
            raise FunctionFailed("Lambda.ResourceNotFoundException", f"Function not found: {arn}")
        settings, function = self.deployed[arn]
        started, error_type = time.thread_time(), None
        try:
            call: Callable[[], Json] = partial(self._call, arn, settings, function, event)
            for wrapper in self.wrappers:
                call = partial(wrapper, function.name, event, call)
            return json.loads(json.dumps(call()))
        except Exception as error:
            error_type = type(error).__name__
            raise FunctionFailed(error_type, str(error), traceback.format_tb(error.__traceback__)) from error
        except BaseException as error:
            error_type = "Lambda.Unknown"
            raise FunctionFailed(error_type, f"The function did not return: {error!r}") from error
        finally:
            self.invocations.append(Invocation(function.name, time.thread_time() - started, error_type))

    def _call(self, arn: str, settings: Settings, function: Function, event: Json) -> Json:
        handler = self._handler(settings, function)
        deadline = self._clock() + self.timeout
        return handler(event, _Context(arn, lambda: deadline - self._clock()))

    def _handler(self, settings: Settings, function: Function) -> Handler:
        key = (settings, function, self.endpoint_url)
        with self._building:
            if key not in self._handlers:
                log = cast(IO[str], _Log(self))
                clock = self._clock
                runtime = Runtime(settings, self._session, self.endpoint_url, clock, log, clock.advance)
                self._limiters.append(runtime.limiter)
                self._handlers[key] = importlib.import_module(function.module).make_handler(runtime)
            return self._handlers[key]

    def _before_call(self, model: Any, params: Json, context: Json, **_: Any) -> None:
        context["sandbox_params"] = params
        self._run_hooks("before", model, params)

    def _after_call(self, model: Any, context: Json, **_: Any) -> None:
        self._run_hooks("after", model, context["sandbox_params"])

    def _run_hooks(self, phase: Literal["before", "after"], model: Any, params: Json) -> None:
        for hook in list(self.hooks):
            hook(HandlerCall(phase, model.service_model.service_name, model.name, params))
