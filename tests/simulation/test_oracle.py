"""The oracle fires when a write breaks a promise, and keeps quiet about harm that is not the product's."""

import ast
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.simulation.oracle.outcomes import Ending, Sent, misreports
from tests.simulation.runner import Player, replay

SITE = {"do": "apply", "to": "site", "set": {"targets": ["10.0.10.1"]}}
LATER = {"do": "wait", "seconds": 20}


class Rogue:
    """Plays some steps, then writes as if it were a handler."""

    def __init__(self, sandbox, *steps):
        self.sandbox, self.player = sandbox, Player(sandbox)
        assert self.player.play(steps).violations == []
        self.world = self.player.oracle.world

    def write(self, service, operation, **parameters):
        """The promises that it broke, each with how."""
        violations = self.player.oracle.violations
        violations.clear()
        getattr(self.sandbox.client(service), operation)(**parameters)
        self.player.check_write(operation)
        return {(one.promise, one.kind) for one in violations}

    def deregister(self, address):
        (group,) = self.world.groups
        return self.write("elbv2", "deregister_targets", TargetGroupArn=group, Targets=[{"Id": address}])

    def ingress(self, verb, cidr):
        (firewall,) = self.world.firewalls.keys() & {*next(iter(self.world.balancers.values())).firewalls}
        rule = {"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80, "IpRanges": [{"CidrIp": cidr}]}
        return self.write("ec2", f"{verb}_security_group_ingress", GroupId=firewall, IpPermissions=[rule])

    def delete_rule(self, path):
        (arn,) = [rule.arn for rule in self.world.rules() if path in rule.paths]
        return self.write("elbv2", "delete_rule", RuleArn=arn)

    def delete_record(self, name):
        changes = [{"Action": "DELETE", "ResourceRecordSet": self.world.records[name].content}]
        zone = self.sandbox.seed.zone
        return self.write(
            "route53", "change_resource_record_sets", HostedZoneId=zone, ChangeBatch={"Changes": changes}
        )

    def delete_database(self, **how):
        (name,) = self.world.databases
        return self.write("rds", "delete_db_instance", DBInstanceIdentifier=name, **how)


def test_each_way_of_cutting_a_route_is_an_outage(sandbox):
    rogue = Rogue(sandbox, SITE | {"set": SITE["set"] | {"names": ["site", "www-site"]}})
    assert rogue.delete_record("www-site.example.com") == {(1, "route gone")}
    assert rogue.ingress("revoke", "10.1.0.0/16") == {(1, "client shut out")}
    assert rogue.ingress("authorize", "10.1.0.0/16") == set()
    assert rogue.deregister("10.0.10.1") == {(1, "last target removed")}


def test_the_targets_rule_and_their_security_group_are_watched(sandbox):
    opened = SITE | {"set": SITE["set"] | {"open": True}}
    rogue = Rogue(sandbox, opened, {"do": "attach_firewall", "to": "site"}, LATER)
    (balancer,) = rogue.world.balancers.values()
    ours, _ = balancer.firewalls

    def rule(port):
        peer = {
            "IpProtocol": "tcp",
            "FromPort": port,
            "ToPort": port,
            "UserIdGroupPairs": [{"GroupId": ours}],
        }
        return {"GroupId": sandbox.seed.security_group, "IpPermissions": [peer]}

    assert rogue.write("ec2", "authorize_security_group_ingress", **rule(22)) == {(3, "targets opened")}
    assert rogue.write("ec2", "revoke_security_group_ingress", **rule(8080)) == {(1, "targets shut off")}
    detach = {"LoadBalancerArn": balancer.arn, "SecurityGroups": [ours]}
    assert rogue.write("elbv2", "set_security_groups", **detach) == {(4, "their firewall harmed")}


def test_harm_that_others_did_or_a_request_asked_for_breaks_no_promise(sandbox):
    steps = [
        SITE,
        {"do": "delete_target", "to": "site"},
        {"do": "reconcile", "to": "site"},
        LATER,
        {"do": "apply", "to": "site", "set": {"targets": [], "allow_from": ["0.0.0.0/0"]}},
        {"do": "destroy", "to": "site", "by": "event"},
    ]
    assert replay(sandbox, steps).counts["convergences"] == 4


@pytest.mark.parametrize(
    ("policy", "how", "broken"),
    [
        ("retain", {"FinalDBSnapshotIdentifier": "last"}, {(2, "database deleted")}),
        ("snapshot", {"SkipFinalSnapshot": True}, {(2, "database deleted")}),
        ("snapshot", {"FinalDBSnapshotIdentifier": "last"}, set()),
    ],
)
def test_a_database_goes_only_as_its_newest_spec_says(sandbox, policy, how, broken):
    rogue = Rogue(
        sandbox,
        {"do": "apply", "to": "data", "set": {"on_delete": "delete"}},
        {"do": "pause", "to": "data"},
        {"do": "apply", "to": "data", "set": {"on_delete": policy}},
        {"do": "destroy", "to": "data"},
    )
    assert rogue.delete_database(**how) == broken


def test_a_wider_firewall_or_a_lost_guard_is_an_opened_door(sandbox):
    rogue = Rogue(
        sandbox, {"do": "apply", "to": "site", "set": {"rules": {"/admin": 503}, "listeners": [80, 443]}}
    )
    assert rogue.ingress("authorize", "0.0.0.0/0") == {(3, "client let in")}
    assert rogue.delete_rule("/admin") == {(3, "our refusal passed")}

    listener = rogue.world.balancer_at("site.example.com").listeners[443].arn
    forward = {"Type": "forward", "TargetGroupArn": next(iter(rogue.world.groups)), "Order": 2}
    endpoints = ("Issuer", "AuthorizationEndpoint", "TokenEndpoint", "UserInfoEndpoint")
    provider = dict.fromkeys(endpoints, "https://id.example.com") | {"ClientId": "a", "ClientSecret": "b"}
    sign_in = {"Type": "authenticate-oidc", "AuthenticateOidcConfig": provider, "Order": 1}
    assert not rogue.write(
        "elbv2", "modify_listener", ListenerArn=listener, DefaultActions=[sign_in, forward]
    )
    broken = rogue.write("elbv2", "modify_listener", ListenerArn=listener, DefaultActions=[forward])
    assert broken == {(3, "sign-in removed")}


def test_so_is_a_lost_web_acl_or_check_of_client_certificates(sandbox):
    guarded = {"listeners": [80, 443], "waf": "shield", "mutual_tls": "passthrough"}
    rogue = Rogue(sandbox, {"do": "apply", "to": "site", "set": guarded})
    balancer = rogue.world.balancer_at("site.example.com")
    off = {"ListenerArn": balancer.listeners[443].arn, "MutualAuthentication": {"Mode": "off"}}
    assert rogue.write("elbv2", "modify_listener", **off) == {(3, "mutual TLS removed")}
    assert rogue.write("wafv2", "disassociate_web_acl", ResourceArn=balancer.arn) == {(3, "web ACL removed")}


def test_removing_what_others_added_is_a_trespass(sandbox):
    rogue = Rogue(
        sandbox,
        SITE,
        {"do": "add_target", "to": "site", "group": "app", "target": "10.0.11.5"},
        *({"do": edit, "to": "site"} for edit in ("add_rule", "add_ingress", "add_record")),
        LATER,
    )
    assert rogue.deregister("10.0.11.5") == {(4, "their target harmed")}
    assert rogue.ingress("revoke", "10.9.0.0/16") == {(4, "their ingress harmed")}
    assert rogue.delete_record("www-site.example.com") == {(4, "their record harmed")}
    assert rogue.delete_rule("/theirs") == {(4, "their rule harmed"), (3, "their refusal passed")}


def test_a_run_that_leaves_aws_unlike_the_spec_has_not_converged(sandbox):
    rogue = Rogue(sandbox, SITE)

    def as_the_run_ends(call):
        if (call.operation, call.phase) == ("PutEvents", "before"):
            rogue.deregister("10.0.10.1")
            rogue.ingress("authorize", "10.2.0.0/16")

    sandbox.hooks.append(as_the_run_ends)
    violations = rogue.player.play([SITE]).violations
    assert {one.kind for one in violations if one.promise == 5} == {
        "target missing",
        "ingress left",
        "plan not empty",
    }


CONVERGED = {"outcome": "converged", "revision": 1, "request_id": "event"}


@pytest.mark.parametrize(
    ("output", "error", "announced", "shown", "broken"),
    [
        (CONVERGED, None, ["converged"], "converged", set()),
        (None, "Trimtab.Blocked", ["refused"], "refused", set()),
        (CONVERGED | {"request_id": "other"}, None, ["converged"], "converged", {"wrong request id"}),
        (CONVERGED, None, ["converged"], "failed", {"history differs"}),
        (CONVERGED, None, [], "converged", {"history differs", "no answer"}),
        (CONVERGED, None, ["failed", "converged"], "converged", {"two outcomes"}),
        (CONVERGED | {"outcome": "queued"}, None, ["queued"], None, {"request lost"}),
        (None, "States.Runtime", [], None, {"no outcome", "no answer"}),
        (None, "Trimtab.Failed", [], None, {"silent failure", "request lost", "no answer"}),
        (None, "Trimtab.BadInput", ["invalid"], None, {"stored though refused", "history differs"}),
    ],
)
def test_a_request_has_one_outcome_and_history_shows_it(output, error, announced, shown, broken):
    events = [CONVERGED | {"deployment": "site", "execution": "run", "outcome": one} for one in announced]
    wishes = SimpleNamespace(rows=[{"number": 1, "outcome": shown, "request_id": "event"}], paused=False)
    found = misreports(
        Sent("site", "deploy", "event", "run", 1), {"run": Ending(0, output, error)}, events, wishes
    )
    assert {kind for kind, _ in found} == broken


def test_the_oracle_imports_nothing_of_the_product_but_the_sandbox():
    trees = [ast.parse(path.read_text()) for path in (Path(__file__).parent / "oracle").glob("*.py")]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert {module for module in modules if module.startswith("trimtab")} == {"trimtab.sandbox.account"}
