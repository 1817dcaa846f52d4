"""Bad input is refused by name before anything changes, and the last good revision stays in force."""

from tests.support.driver import small_spec
from trimtab.model.settings import Settings

HTTPS = {"port": 443, "protocol": "HTTPS", "forward": "web"}
BAD_REQUESTS = [
    ({"spec": small_spec(idle_timout=5)}, "load_balancers.main.idle_timout"),
    ({"spec": small_spec(idle_timeout="soon")}, "not a duration"),
    ({"spec": small_spec(listeners=[{"port": 80, "forward": "nowhere"}])}, "nowhere"),
    ({"spec": small_spec(subnets=["private-a", "lost"])}, "subnets[1]: there is no subnet 'lost'"),
    ({"spec": small_spec(subnets=["private-a", "public-a"])}, "one subnet in each zone"),
    (
        {"spec": small_spec(listeners=[HTTPS | {"certificate": "a.test"}])},
        "listeners[0].certificate: there is no",
    ),
    ({"spec": small_spec() | {"region": "ap-south-1"}}, "region: this installation manages"),
    ({"spec": [1]}, "spec"),
    ({"spec": small_spec(), "sequence": "first"}, "sequence"),
    ({"spec": small_spec(), "dryrun": True}, "dryrun: unknown key"),
    ({"action": "destroy"}, "name: required"),
    ({"action": "explode", "name": "app"}, "action: 'explode'"),
    ({"name": "stranger"}, "no deployment stranger"),
    ({}, 'give "spec"'),
    ([], "must be a JSON object"),
]


def test_bad_requests_change_nothing_and_repairs_go_on_from_the_last_good_revision(trimtab):
    trimtab.apply(small_spec())
    trimtab.proxy.reset()
    for request, complaint in BAD_REQUESTS:
        assert complaint in trimtab.run(request).failed("BadInput")
    assert trimtab.writes() == []

    trimtab.elbv2.delete_listener(ListenerArn=trimtab.main()["listeners"]["80"])
    assert trimtab.reconcile("app")["revision"] == 1
    assert list(trimtab.listeners(trimtab.main()["arn"])) == [80]


def test_a_malformed_event_is_answered_on_the_bus(trimtab):
    heard = trimtab.listen()
    trimtab.send("Deploy Requested", {"name": "app"})
    trimtab.send("Deploy Requsted", {"spec": small_spec()})
    trimtab.send("Deploy Requested", {"action": "destroy", "name": "app"})
    trimtab.sandbox.wait_idle()
    events = heard()
    assert {(kind, detail["deployment"]) for kind, detail in events} == {("Deployment Failed", "app")}
    problems = " ".join(detail["problems"][0] for _, detail in events)
    assert all(
        part in problems for part in ("give exactly one", "'Deploy Requsted' is not one of", "does not fit")
    )
    assert trimtab.writes() == []


def test_a_public_and_a_private_zone_of_one_name_must_be_chosen_between(trimtab):
    vpc = {"VPCRegion": "us-east-1", "VPCId": trimtab.seed.vpc}
    private = trimtab.route53.create_hosted_zone(
        Name="example.com", CallerReference="twin", VPC=vpc, HostedZoneConfig={"PrivateZone": True}
    )["HostedZone"]["Id"]
    spec = small_spec()
    assert "add `private: true` or `private: false`" in trimtab.run({"spec": spec}).failed("BadInput")
    spec["load_balancers"]["main"]["dns"] = [{"name": "app.example.com", "private": True}]
    trimtab.apply(spec)
    assert trimtab.records("app.example.com", zone=private)
    assert trimtab.records() == []


def test_what_the_installation_was_not_granted_is_refused_with_the_setting(trimtab):
    trimtab.sandbox.install(Settings(zones=("example.org",)))
    assert "add it to the `zones` setting" in trimtab.run({"spec": small_spec()}).failed("BadInput")
    assert "`spec_buckets`" in trimtab.run({"spec_uri": "s3://any/app.yaml"}).failed("BadInput")
    adopting = {"spec": small_spec(dns=False), "resources": ["main"]}
    assert "`allow_adopt`" in trimtab.run(adopting).failed("BadInput")
    assert trimtab.writes() == []
