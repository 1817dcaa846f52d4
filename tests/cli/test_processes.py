"""The command as a process of its own: the sandbox, the demo, and both once installed."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import boto3
import pytest

from tests.support.driver import EXAMPLES

ROOT = EXAMPLES.parent
TRIMTAB = Path(sys.executable).with_name("trimtab")

pytestmark = pytest.mark.slow


def run(*command, **options):
    ran = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran


@contextmanager
def served(stop_with):
    """Yields the variables that a sandbox process says to export."""
    command = [TRIMTAB, "sandbox", "--port", "0", "--instant"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            exports = {}
            for line in process.stdout:
                exports |= dict(re.findall(r"(AWS_\w+)=(\S+)", line))
                if "Ctrl-C" in line:
                    break
            yield exports
            process.send_signal(stop_with)
            assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)
        finally:
            process.kill()


def test_a_sandbox_process_serves_the_command_and_plain_boto3():
    with served(stop_with=signal.SIGTERM) as exports:
        applied = run(TRIMTAB, "apply", EXAMPLES / "web.yaml", "--yes", "--json", env=os.environ | exports)
        elbv2 = boto3.client("elbv2", endpoint_url=exports["AWS_ENDPOINT_URL"])
        [balancer] = elbv2.describe_load_balancers()["LoadBalancers"]
        outputs = json.loads(applied.stdout)["outputs"]
        assert outputs["load_balancers"]["front"]["dns_name"] == balancer["DNSName"]


def test_ctrl_c_ends_a_sandbox_cleanly():
    with served(stop_with=signal.SIGINT) as exports:
        assert exports["AWS_ENDPOINT_URL"].startswith("http://127.0.0.1:")


def test_a_sandbox_says_when_its_port_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [TRIMTAB, "sandbox", "--port", str(taken.getsockname()[1])]
        ran = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert ran.returncode == 1
    assert "Choose another with --port" in ran.stderr


def assert_demo_runs(trimtab, directory):
    """With no credentials, no region, and nothing on the PATH: neither Docker nor Node."""
    kept = {name: os.environ[name] for name in ("AWS_EC2_METADATA_DISABLED", "AWS_ENDPOINT_URL")}
    ran = run(trimtab, "demo", cwd=directory, env=kept | {"PATH": "", "HOME": str(directory)})
    assert ran.stderr == ""
    story = [
        "Deploy Requested",
        "… WaitForActive",
        "… WaitForHealthy",
        "… WaitForDnsSync",
        "Route 53 points shop.example.com at ",
        "listeners on [80]",
        "listeners on [80, 443]",
        "going back at 5%",
        "its share went 0%, 5%, 0%",
        "ABORTED",
        "a load balancer",
        "marked",
        "deleted",
        "left behind: nothing",
    ]
    rest = ran.stdout
    for landmark in story:
        _, found, rest = rest.partition(landmark)
        assert found, f"{landmark!r} is missing or out of place in:\n{ran.stdout}"


def test_the_demo(tmp_path):
    assert_demo_runs(TRIMTAB, tmp_path)


def test_ctrl_c_ends_the_demo_and_its_sandbox():
    # A suite that a shell runs in the background has SIGINT ignored, and would pass that on.
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        [TRIMTAB, "demo"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=heeding
    ) as process:
        assert any("Admit" in line for line in process.stdout)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=120)[1]
    assert (process.returncode, said) == (130, "Stopped. The sandbox has gone, with all it held.\n")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout(tmp_path, source):
    """Downloads the dependencies, so that one which is used and not declared is noticed."""
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    pip = tmp_path / "venv" / "bin" / "pip"
    if source == "wheel":
        # From a copy: a build leaves files behind, and picks up those of an earlier one.
        litter = shutil.ignore_patterns(".*", "build", "cdk.out", "node_modules", "*.egg-info", "__pycache__")
        shutil.copytree(ROOT, tmp_path / "source", ignore=litter)
        run(pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, tmp_path / "source")
        [requirement] = tmp_path.glob("trimtab-*.whl")
    else:
        requirement = f"git+{ROOT.as_uri()}"
    run(pip, "install", "--no-compile", requirement)
    [packages] = tmp_path.glob("venv/lib/python*/site-packages")
    assert (packages / "trimtab").is_dir()
    assert not {"functions", "infra", "statemachines", "tests", "app.py"} & {
        one.name for one in packages.iterdir()
    }
    assert_demo_runs(pip.with_name("trimtab"), tmp_path)
