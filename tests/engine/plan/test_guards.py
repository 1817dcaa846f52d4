"""What the planner makes of guards that the spec does not mention."""

import pytest

from tests.engine.plan.worlds import OWNER, World
from tests.resources.balancing.guards import (
    ENDPOINTS,
    JWT,
    THEIR_JWT,
    behind,
    listener_of,
    secure_spec,
)
from trimtab.resources.balancing.overlaps import covers, may_overlap

LISTENER = "lb/main/listener/443"
RULES = f"{LISTENER}/rules"
ADMIN = {"paths": ["/admin/*"], "forward": "web"}
THEIR_OIDC = {"Type": "authenticate-oidc", "AuthenticateOidcConfig": {"Issuer": "https://id.example.net"}}
VERIFY = {"Mode": "verify", "TrustStoreArn": "arn:store"}
FORBIDDEN = [{"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "403"}}]


def world_of(spec, listener=None, rule=None, mutual=None):
    """With a sign-in that someone has added to the listener, or to its first rule."""
    world = World.of(spec)
    held, rules = world.held(LISTENER).props, world.held(RULES)
    if listener:
        held["DefaultActions"] = behind(listener, held["DefaultActions"])
    if mutual:
        held["MutualAuthentication"] = mutual
    if rule:
        rules.props["Rules"][0]["Actions"] = behind(rule, rules.props["Rules"][0]["Actions"])
    rules.raw.default, rules.owned, rules.tags = held["DefaultActions"], ["rule"], {"rule": {}}
    rules.tags["rule"] = OWNER.tags(RULES, 0)
    return world


def notes(planned):
    return {change.resource: change.note for change in planned.value.changes}


def replaced(spec):
    spec["load_balancers"]["main"]["scheme"] = "internet-facing"
    return spec


def test_a_sign_in_and_mutual_tls_that_were_added_by_hand_stay_with_a_warning():
    planned = world_of(secure_spec(ADMIN), THEIR_OIDC, THEIR_OIDC, VERIFY).plan(secure_spec(ADMIN))
    assert planned.actions == {}
    assert len([one for one in planned.value.ledger.warnings if "not in the spec" in one]) == 3


def test_none_removes_them_and_the_plan_says_that_it_opens_access():
    world = world_of(secure_spec(ADMIN), THEIR_OIDC, THEIR_OIDC, VERIFY)
    assert notes(world.plan(secure_spec(ADMIN, authenticate="none", mutual_tls="none"))) == {
        LISTENER: "opens access: its sign-in goes, it asks less of client certificates",
        RULES: "opens access: path-pattern /admin/* loses its sign-in",
    }


def test_dropping_the_field_from_the_spec_removes_nothing():
    assert world_of(secure_spec(ADMIN, authenticate=JWT)).plan(secure_spec(ADMIN)).actions == {}


def test_letting_the_unauthenticated_through_opens_access():
    lax = secure_spec(authenticate={"oidc": ENDPOINTS | {"on_unauthenticated": "allow"}})
    assert "opens access" in notes(world_of(secure_spec(), THEIR_OIDC).plan(lax))[LISTENER]


@pytest.mark.parametrize("where", ["listener", "rule"])
def test_a_replacement_is_refused_only_for_the_sign_in_whose_secret_cannot_move(where):
    wanted = replaced(secure_spec(ADMIN))
    assert "client secret" in world_of(secure_spec(ADMIN), **{where: THEIR_OIDC}).plan(wanted).refusal
    assert world_of(secure_spec(ADMIN), **{where: THEIR_JWT}).plan(wanted).value.refusals == []


def test_a_guard_that_the_old_side_gains_during_a_replacement_reaches_the_new_one():
    wanted, old = replaced(secure_spec(ADMIN)), world_of(secure_spec(ADMIN), THEIR_JWT, THEIR_JWT, VERIFY)
    both = world_of(wanted)
    both.found, both.ledger.entries = old.found | both.found, old.ledger.entries | both.ledger.entries
    changes = [change for change in both.plan(wanted).value.changes if change.action == "update"]
    assert {(change.resource, field.path) for change in changes for field in change.fields} == {
        (LISTENER, "DefaultActions"),
        (LISTENER, "MutualAuthentication"),
        (RULES, "Rules"),
    }


def test_a_new_oidc_sign_in_needs_its_secret():
    planned = world_of(secure_spec()).plan(secure_spec(authenticate={"oidc": ENDPOINTS}))
    assert "give `client_secret`" in planned.value.blocked[0]


@pytest.mark.parametrize(
    ("guard", "field"),
    [
        ({"listener": THEIR_JWT}, "authenticate"),
        ({"rule": THEIR_JWT}, "authenticate"),
        ({"mutual": VERIFY}, "mutual_tls"),
    ],
)
def test_a_listener_on_another_port_has_to_state_the_guards_of_the_one_that_goes(guard, field):
    world = world_of(secure_spec(ADMIN), **guard)
    assert f"`{field}: none`" in world.plan(secure_spec(ADMIN, port=8443)).value.refusals[0]
    assert world.plan(secure_spec(ADMIN, port=8443, **{field: "none"})).value.refusals == []


def test_a_rules_own_sign_in_moves_to_another_port_with_no_more_said():
    guarded = ADMIN | {"authenticate": JWT}
    world = world_of(secure_spec(guarded))
    assert world.plan(secure_spec(guarded, port=8443)).value.refusals == []
    assert "/admin/*" in world.plan(secure_spec(ADMIN, port=8443)).refusal


@pytest.mark.parametrize("guard", [{"listener": THEIR_JWT}, {"mutual": VERIFY}])
def test_a_change_to_http_does_not_shed_a_guard(guard):
    plain = secure_spec(protocol="HTTP")
    del listener_of(plain)["certificate"]
    assert "which a HTTP listener cannot" in world_of(secure_spec(), **guard).plan(plain).value.blocked[0]


def test_a_new_or_wider_rule_is_no_way_around_the_listeners_sign_in():
    world = world_of(secure_spec(ADMIN), listener=THEIR_JWT)
    for rules in ([ADMIN, {"paths": "/new", "forward": "web"}], [ADMIN | {"paths": "/*"}]):
        assert "would get around" in world.plan(secure_spec(*rules)).refusal
    assert world.plan(secure_spec(ADMIN | {"paths": "/admin/a"})).value.refusals == []


@pytest.mark.parametrize("rules", [[], [ADMIN | {"paths": "/admin/a/*"}]], ids=["dropped", "narrowed"])
def test_requests_leave_a_rules_sign_in_only_if_the_spec_had_it(rules):
    assert "would lose it" in world_of(secure_spec(ADMIN), rule=THEIR_JWT).plan(secure_spec(*rules)).refusal
    stated = world_of(secure_spec(ADMIN | {"authenticate": JWT})).plan(secure_spec(*rules))
    assert "opens access" in notes(stated)[RULES]


def test_a_deleted_route_does_not_come_back_without_its_sign_in():
    world = world_of(secure_spec(ADMIN), THEIR_JWT, THEIR_JWT)
    world.ledger = world.plan(secure_spec(ADMIN)).value.ledger
    del world.found[world.identity(LISTENER)], world.found[world.identity(RULES)]
    planned = world.plan(secure_spec(ADMIN))
    assert planned.actions == {LISTENER: "conflict", RULES: "conflict"}


def test_a_new_listener_is_opened_only_once_the_rules_that_shield_it_exist():
    written = World().plan(secure_spec(ADMIN | {"authenticate": JWT}))
    assert written.entry(LISTENER).gates == (RULES,)


def test_a_sign_in_that_moves_into_a_rule_is_there_before_the_listener_loses_it():
    world = world_of(secure_spec(authenticate=JWT))
    wanted = secure_spec(ADMIN | {"authenticate": JWT}, authenticate="none")
    assert world.plan(wanted).written() == [RULES, LISTENER]


NEWER = {"Type": "authenticate-passkey"}


def test_an_action_that_aws_adds_later_stays_and_is_never_written_over():
    world = world_of(secure_spec(ADMIN), NEWER, NEWER)
    assert world.plan(secure_spec(ADMIN)).actions == {}
    gone = {"paths": "/admin/*", "fixed_response": 410}
    for spec in (secure_spec(gone), secure_spec(ADMIN, authenticate=JWT), replaced(secure_spec(ADMIN))):
        assert "authenticate-passkey, which this release does not know" in world.plan(spec).value.blocked[0]


def test_so_does_a_condition():
    world = world_of(secure_spec(ADMIN))
    world.held(RULES).props["Rules"][0]["Conditions"].append({"Field": "country"})
    assert world.plan(secure_spec(ADMIN)).actions == {}
    assert "it has country" in world.plan(secure_spec(ADMIN | {"paths": "/b"})).refusal


def with_their_rule(actions, priority=100, spec=None):
    world = world_of(spec or secure_spec())
    rule = {"Priority": str(priority), "Actions": actions, "Conditions": conditions(paths=["/admin/*"])}
    world.held(RULES).raw.staying.append((rule, None))
    return world


def priorities(planned):
    (change,) = planned.value.changes
    return [field.after["priority"] for field in change.fields]


def conditions(**values):
    fields = {"paths": "path-pattern", "hosts": "host-header", "ips": "source-ip"}
    return [{"Field": fields[name], "Values": one} for name, one in values.items()]


@pytest.mark.parametrize(
    "actions", [FORBIDDEN, behind(THEIR_JWT, [{"Type": "forward", "TargetGroupArn": "a"}])]
)
def test_an_assigned_priority_stays_behind_someone_elses_guard(actions):
    apart, wide = {"paths": "/shop/*", "forward": "web"}, {"hosts": "a.example.com", "forward": "web"}
    assert priorities(with_their_rule(actions).plan(secure_spec(apart, wide))) == [10, 101]
    assert priorities(with_their_rule(actions).plan(secure_spec(wide | {"priority": 5}))) == [5]
    within = with_their_rule(actions).plan(secure_spec(ADMIN | {"paths": "/admin/users"}))
    assert "give it a `priority`" in within.value.blocked[0]


def test_a_rule_that_was_ahead_of_a_guard_all_along_stays_where_it_is():
    spec = secure_spec({"paths": "/*", "forward": "web"})
    assert with_their_rule(FORBIDDEN, spec=spec).plan(spec).actions == {}


@pytest.mark.parametrize(
    ("wide", "narrow", "meets", "holds"),
    [
        ({"paths": ["/a/*"]}, {"paths": ["/a/b*"]}, True, True),
        ({"paths": ["/a/*"]}, {"paths": ["*.png"]}, True, False),
        ({"paths": ["/a/?"]}, {"paths": ["/a/*"]}, True, False),
        ({"paths": ["/a/?"]}, {"paths": ["/a/bc", "/b"]}, False, False),
        ({"paths": ["/*"]}, {"hosts": ["a.b"]}, True, True),
        ({"hosts": ["*.b"]}, {"hosts": ["A.B"], "paths": ["/"]}, True, True),
        ({"ips": ["10.0.0.0/8"]}, {"ips": ["10.1.0.0/16"]}, True, True),
        ({"ips": ["10.0.0.0/8"]}, {"ips": ["::/0", "11.0.0.0/8"]}, False, False),
    ],
)
def test_which_requests_two_rules_share(wide, narrow, meets, holds):
    rules = [{"Conditions": conditions(**one)} for one in (wide, narrow)]
    assert (may_overlap(*rules), may_overlap(*rules[::-1]), covers(*rules)) == (meets, meets, holds)
