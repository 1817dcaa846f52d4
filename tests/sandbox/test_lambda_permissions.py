from types import SimpleNamespace

from tests.resources.balancing.helpers import function


def test_a_statement_id_is_unique_and_a_removal_has_no_body(sandbox, refused):
    client = sandbox.client("lambda")
    statement = {"FunctionName": function(SimpleNamespace(sandbox=sandbox), "api"), "StatementId": "one"}
    grant = {
        "Action": "lambda:InvokeFunction",
        "Principal": "elasticloadbalancing.amazonaws.com",
        **statement,
    }
    client.add_permission(**grant)
    refused("ResourceConflictException", client.add_permission, **grant)
    reply = client.remove_permission(**statement)["ResponseMetadata"]
    assert reply["HTTPHeaders"].get("content-length", "0") == "0"
