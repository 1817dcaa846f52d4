"""What is refused offline, and what a plan decides, with no sandbox."""

import pytest

from tests.engine.plan.worlds import World
from tests.export.helpers import of_type, properties, template_of
from tests.resources.balancing.helpers import main_of
from tests.resources.network.helpers import typed_spec
from tests.spec.helpers import HEAD, balancer, problems, read, stored
from trimtab.spec.root import Spec

ALB = "subnets: [a, b], "
NLB = "type: network, subnets: [a], "
CLASSIC = "type: classic, subnets: [a], "
TO_ALB = "target_groups: {g: {target_type: alb, port: 80, %s}}"


@pytest.mark.parametrize(
    ("body", "path", "message"),
    [
        (
            ALB + "listeners: {port: 80, fixed_response: 404, allow_from: 10.0.0.300}",
            "allow_from",
            "10.0.0.300",
        ),
        ("existing: x, listeners: {port: 80, fixed_response: 404, allow_from: []}", "allow_from", "existing"),
        ("existing: x, egress: []", "egress", "existing"),
        ("existing: x, target_groups: {g: {port: 80, open: s}}", "open", "existing"),
        (ALB + "open: s", "open", "application load balancer"),
        (ALB + "target_groups: {g: {target_type: lambda, open: s}}", "open", "Lambda"),
        (ALB + "egress: [], target_groups: {g: {port: 80}}", "egress", "no target"),
        (ALB + "egress: {cidr: 10.0.0.0/8, protocol: UDP}", "protocol", "no ports"),
        (ALB + "allow_from: {target_group: g}", "target_group", "there is no target group"),
        (ALB + "allow_from: {target_group: g}, target_groups: {g: {port: 80}}", "target_group", "no `open`"),
        (ALB + "security_groups: [[a]]", "security_groups[0]", "single value"),
        (ALB + "privatelink_ingress: bypass", "privatelink_ingress", "application load balancer"),
        (ALB + TO_ALB % "", "target_type", "cannot forward to an ALB"),
        (NLB + TO_ALB % "targets: [a, b]", "targets", "holds one"),
        (NLB + TO_ALB % "drain: 5", "drain", "type alb"),
        (NLB + TO_ALB % "health_check: {protocol: TCP}", "protocol", "no TCP checks"),
        (NLB + TO_ALB % "targets: {load_balancer: lb}", "load_balancer", "a network load balancer"),
        (NLB + TO_ALB % "targets: {}", "id", "is required"),
        (NLB + TO_ALB % "targets: 10.0.0.1", "targets", "not an application load balancer"),
        (CLASSIC + "listeners: {port: 80, protocol: HTTP, proxy_protocol: true}", "proxy_protocol", "HTTP"),
        (
            CLASSIC + "listeners: [{port: 1, protocol: TCP, proxy_protocol: true},"
            " {port: 2, protocol: TCP, target_port: 1}]",
            "proxy_protocol",
            "as a whole",
        ),
    ],
)
def test_a_mistake_is_refused_with_its_line(body, path, message):
    (problem,) = problems(balancer(body))
    assert problem.path.removesuffix(".cidr").endswith(path)
    assert message in problem.message
    assert problem.line


def test_an_alb_must_listen_where_it_is_sent_traffic_and_checked():
    def text(listener):
        edge = NLB + TO_ALB % "targets: {load_balancer: app}"
        return f"{HEAD}load_balancers: {{edge: {{{edge}}}, app: {{{ALB}listeners: {{{listener}}}}}}}"

    assert read(text("port: 80, fixed_response: 200"))
    assert "no listener on port 80" in problems(text("port: 81, fixed_response: 200"))[0].message
    assert "answers HTTPS" in problems(text("port: 80, certificate: c, fixed_response: 200"))[0].message


def test_the_rules_of_every_port_count_against_one_quota():
    ranges = ", ".join(f"10.{n}.0.0/16" for n in range(31))
    listeners = ", ".join(f"{{port: {port}, fixed_response: 404, allow_from: [{ranges}]}}" for port in (1, 2))
    assert "makes 62" in problems(balancer(f"{ALB}listeners: [{listeners}]"))[0].message


@pytest.mark.parametrize(("written", "meant"), [("None", "none"), ("[none]", ["none"]), ("web", ["web"])])
def test_none_is_a_groups_name_only_in_a_list_and_is_stored_so(written, meant):
    spec = Spec.model_validate(stored(read(balancer(f"{ALB}security_groups: {written}"))))
    assert spec.load_balancers["lb"].security_groups == meant


def with_their_group(spec, *groups):
    world = World.of(spec)
    world.held("lb/main").props["SecurityGroups"] += groups or ["sg-theirs"]
    return world


def groups_after(planned):
    (change,) = planned.value.changes
    (field,) = change.fields
    return {group for group in field.after if not group.startswith("arn:")}


def test_a_ledger_with_no_claims_for_groups_still_tells_ours_from_theirs():
    world = with_their_group(typed_spec("application", security_groups=["listed"]))
    entry = world.ledger.entries[world.identity("lb/main")]
    entry.claims = [claim for claim in entry.claims if not claim.startswith("security-group:")]
    entry.standing = entry.node.props
    assert groups_after(world.plan(typed_spec("application"))) == {"sg-theirs"}


def test_none_is_marked_as_opening_access():
    world = with_their_group(typed_spec("application"))
    (change,) = world.plan(typed_spec("application", security_groups="none")).value.changes
    assert change.note == "opens access: security groups that others attached go: sg-theirs"


def test_a_new_key_does_not_drop_their_group_unasked():
    def rekeyed(**settings):
        spec = typed_spec("application", **settings)
        return spec | {"load_balancers": {"front": main_of(spec)}}

    world = with_their_group(typed_spec("application"))
    assert (
        "lb/main goes, and has a security group that someone else attached" in world.plan(rekeyed()).refusal
    )
    assert world.plan(rekeyed(security_groups=["theirs"])).value.refusals == []


def test_their_group_counts_against_the_five_that_aws_attaches():
    planned = with_their_group(typed_spec("application")).plan(
        typed_spec("application", security_groups=[*"abcd"])
    )
    assert "at most 5 security groups" in planned.refusal


def test_their_group_cannot_follow_to_another_vpc_unless_the_spec_lets_it_go():
    world = with_their_group(typed_spec("application"))
    world.held("lb/main").props["VpcId"] = "vpc-0"
    assert "another VPC: sg-theirs" in world.plan(typed_spec("network")).refusal
    assert world.plan(typed_spec("network", security_groups="none")).value.refusals == []


@pytest.mark.parametrize("narrow", [[], ["198.51.100.0/24"]])
def test_a_new_scheme_shows_no_port_a_range_that_only_another_port_asked_for(narrow):
    spec = typed_spec("application", allow_from=["0.0.0.0/0"])
    main = main_of(spec)
    main["listeners"].append({"port": 81, "forward": "web"})
    world = World.of(spec)
    main["scheme"] = "internet-facing"
    assert world.plan(spec).value.refusals == []
    main["listeners"][1]["allow_from"] = narrow
    assert "would admit 0.0.0.0/0" in world.plan(spec).refusal


def test_a_group_with_an_exact_name_cannot_swap_its_alb():
    def spec(target):
        group = {"name": "exact", "target_type": "alb", "port": 80, "targets": [{"load_balancer": target}]}
        whole = typed_spec("network", target_groups={"web": group})
        listeners = [{"port": 80, "fixed_response": 200}]
        whole["load_balancers"] |= {one: {"subnets": ["a", "b"], "listeners": listeners} for one in "xy"}
        return whole

    assert "holds another ALB" in World.of(spec("x")).plan(spec("y")).refusal


def test_a_template_has_the_rules_ahead_of_the_targets_and_the_alb_ahead_of_its_group():
    template = template_of("groups")
    resources = template["Resources"]
    assert "LbFrontListener80" in resources["LbEdgeGroupAlb"]["DependsOn"]
    assert "LbFrontOpenAppServersTcp8080" in resources["LbFrontGroupApp"]["DependsOn"]
    assert {rule.get("FromPort") for rule in of_type(template, "SecurityGroupEgress")} == {53, 8080, None}
    (instead,) = properties(template, "LbFrontSecurityGroup")["SecurityGroupEgress"]
    assert instead["CidrIp"] == "255.255.255.255/32"
    assert properties(template, "LbMail")["Policies"][0]["InstancePorts"] == ["25"]
