import base64
import json
import re
import zlib

import pytest

from tests.resources.rds.helpers import cluster, database, one, outputs, refusal, spec_of
from tests.support.proxy import PLUMBING, Fault


@pytest.mark.slow
def test_a_named_secret_sets_the_password_and_a_deploy_follows_its_new_value(trimtab, rds):
    arn = rds.secrets.create_secret(Name="books", SecretString="first-password")["ARN"]
    spec = one(name="books", password_secret="books")
    assert outputs(trimtab.apply(spec))["secret_arn"] == arn
    assert rds.password_of("books") == "first-password"
    trimtab.assert_in_sync(spec)

    rds.secrets.put_secret_value(SecretId=arn, SecretString=json.dumps({"password": "second-password"}))
    trimtab.apply(spec)
    assert rds.password_of("books") == "second-password"

    managed = outputs(trimtab.apply(one(name="books")))["secret_arn"]
    assert managed == rds.instance()["MasterUserSecret"]["SecretArn"]
    trimtab.destroy("app")
    assert rds.inventory() == {"secrets": 1}


def unpacked(proxy):
    bodies = b"".join(call.body for call in proxy.calls if call.service == "dynamodb")
    blobs = re.findall(rb'"B": ?"([^"]+)"', bodies)
    return [zlib.decompress(base64.b64decode(blob), wbits=47) for blob in blobs]


def test_no_password_is_in_any_history_log_event_table_item_or_tag(trimtab, rds, sandbox, proxy):
    heard = trimtab.listen()
    rds.secrets.create_secret(Name="given", SecretString=json.dumps({"password": "Given0Password"}))
    rds.secrets.create_secret(Name="bad", SecretString="Unusable@Password")
    spec = spec_of(
        given=cluster(password_secret="given"),
        managed=database(),
        generated=database(),
        replica=database(replica_of="generated"),
    )
    assert "will not do" in refusal(trimtab, one(password_secret="bad"))
    trimtab.plan(spec)
    echo = Fault(
        "error", action="CreateDBCluster", code="InvalidParameterValue", message="Given0Password is weak"
    )
    proxy.faults.append(echo)
    assert "**** is weak" in trimtab.run({"spec": spec}).failed()
    result = trimtab.apply(spec)
    passwords = {rds.secret(outputs(result, name)["secret_arn"])["password"] for name in spec["databases"]}
    assert len(passwords) == 3
    passwords |= {"Unusable@Password", "Rotated0Password"}
    rds.secrets.put_secret_value(SecretId="given", SecretString="Rotated0Password")
    trimtab.plan(spec)
    trimtab.apply(spec)
    assert rds.password_of(outputs(result, "given")["identifier"]) == "Rotated0Password"

    dynamodb = sandbox.client("dynamodb")
    places = {
        "histories": [trimtab.history(ended.arn) for ended in trimtab.executions()],
        "log": sandbox.log.getvalue(),
        "events": heard(),
        "table": [dynamodb.scan(TableName=table)["Items"] for table in dynamodb.list_tables()["TableNames"]],
        "compressed items, in every version": unpacked(proxy),
        "all that was ever sent to them": [call.body for call in proxy.calls if call.service in PLUMBING],
        "tags": sandbox.client("resourcegroupstaggingapi").get_resources(),
    }
    for place, content in places.items():
        assert "given" in repr(content), f"the search does not reach into the {place}"
        assert [password for password in passwords if password in repr(content)] == [], place


def test_a_secret_that_may_not_be_read_names_the_setting(trimtab, proxy):
    proxy.faults.append(Fault("deny", action="GetSecretValue"))
    assert "`password_secrets` setting" in trimtab.run({"spec": one(password_secret="books")}).failed()


@pytest.mark.slow
def test_a_generated_secret_is_recovered_when_its_database_is_deployed_again(trimtab, rds):
    replica = database(replica_of="main")
    first = outputs(trimtab.apply(spec_of(main=database(name="main"), copy=replica)))["secret_arn"]
    trimtab.destroy("app")
    assert rds.inventory() == {}
    trimtab.apply(spec_of(main=database(name="main", username="owner"), copy=replica))
    assert rds.secret(first) == {"username": "owner", "password": rds.password_of("main")}
    rds.secrets.delete_secret(SecretId=first)
    trimtab.reconcile("app")
    assert rds.secret(first)["password"] == rds.password_of("main")
