import json

import pytest

from infra import replay
from tests.support.driver import small_spec

pytestmark = pytest.mark.slow


def test_dead_letters_run_on_their_own_machines_and_keep_their_order(trimtab, sandbox, monkeypatch, capsys):
    monkeypatch.setenv("AWS_ENDPOINT_URL", sandbox.url)
    sqs = sandbox.client("sqs")
    url = sqs.create_queue(QueueName="trimtab-dead-letters")["QueueUrl"]

    def bury(machine, body):
        target = {"DataType": "String", "StringValue": sandbox.machine_arn(machine)}
        sqs.send_message(QueueUrl=url, MessageBody=body, MessageAttributes={"TARGET_ARN": target})

    def event(detail_type, day, detail):
        return json.dumps(
            {"id": day, "time": f"2026-01-{day}T00:00:00Z", "detail-type": detail_type, "detail": detail}
        )

    trimtab.run(json.loads(event("Deploy Requested", "02", {"spec": small_spec("kept")}))).ok()
    bury("reconcile", event("Destroy Requested", "01", {"name": "kept"}))
    bury("reconcile", event("Deploy Requested", "03", {"spec": small_spec("lost")}))
    bury("janitor", event("Scheduled Event", "04", {}))
    bury("reconcile", "not JSON")

    assert replay.main([]) == 1
    sandbox.wait_idle()

    assert "3 replayed, 1 left" in capsys.readouterr().out
    assert sorted(one["LoadBalancerName"][:4] for one in trimtab.load_balancers()) == ["kept", "lost"]
    (sweep,) = trimtab.sfn.list_executions(stateMachineArn=sandbox.machine_arn("janitor"))["executions"]
    assert sweep["status"] == "SUCCEEDED"
    held = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]
    assert held["ApproximateNumberOfMessagesNotVisible"] == "1"
