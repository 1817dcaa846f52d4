"""A safe environment for every test, and one sandbox for each worker."""

import io
import os

import pytest

from tests.support.proxy import ALWAYS, AwsProxy, Fault

for name in list(os.environ):
    if name.startswith(("AWS_", "MOTO_")):
        del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_EC2_METADATA_DISABLED="true",
    no_proxy="127.0.0.1,localhost",
)


def pytest_configure(config):
    """A worker's threads take turns anyway, and on one core that costs a sixth less."""
    worker = getattr(config, "workerinput", None)
    if worker and hasattr(os, "sched_setaffinity") and config.option.markexpr != "deploy":
        cores = sorted(os.sched_getaffinity(0))
        if len(cores) == worker["workercount"]:
            os.sched_setaffinity(0, {cores[int(worker["workerid"].removeprefix("gw"))]})


@pytest.fixture(scope="session", autouse=True)
def _no_way_out():
    """A client made with no endpoint reaches a server of ours that refuses it, never AWS."""
    with AwsProxy(upstream_port=0) as dead_end:
        dead_end.faults.append(Fault("error", times=ALWAYS, code="NoEndpoint", message="Use the sandbox"))
        os.environ["AWS_ENDPOINT_URL"] = dead_end.url
        yield


@pytest.fixture(scope="session")
def _servers():
    from trimtab.sandbox.server import Sandbox  # moto takes seconds to load, and most tests never need it

    with Sandbox(instant=True) as sandbox, AwsProxy(sandbox.port) as proxy:
        yield sandbox, proxy


@pytest.fixture
def sandbox(_servers):
    """Freshly seeded and instant. The handlers' calls go through `proxy`, and their log is `sandbox.log`."""
    sandbox, proxy = _servers
    proxy.reset()  # or a fault could hold up a handler that the reset waits for
    sandbox.reset()
    proxy.reset()
    sandbox.via = proxy.url
    sandbox.log = io.StringIO()
    return sandbox


@pytest.fixture
def rough(request, sandbox):
    """The sandbox in rough weather. Parametrize it indirectly for seeds other than 1."""
    sandbox.roughen(getattr(request, "param", 1))
    return sandbox


@pytest.fixture
def proxy(_servers, sandbox):
    proxy = _servers[1]
    yield proxy
    if proxy.hook_errors:
        raise proxy.hook_errors[0]


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.getreports("passed")
    if points := sum(dict(report.user_properties).get("crash_points", 0) for report in reports):
        terminalreporter.write_line(
            f"{points} crash points, each followed by a rerun that ended as it should"
        )
