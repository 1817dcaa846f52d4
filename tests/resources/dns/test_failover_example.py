from tests.resources.dns.helpers import assert_no_dns_left, checks, tags, values, zones
from tests.support.driver import example


def test_the_failover_example_is_built_survives_a_replacement_and_goes(trimtab):
    spec = example("failover")
    outputs = trimtab.apply(spec)["outputs"]

    [zone] = zones(trimtab)
    servers = trimtab.route53.get_hosted_zone(Id=zone)["DelegationSet"]["NameServers"]
    assert outputs["zones"] == {"shop.example.com": {"id": zone, "name_servers": servers}}
    assert values(*trimtab.records("shop.example.com")) == sorted(servers)
    assert tags(trimtab, "hostedzone", zone)["trimtab:deployment"] == "shop"
    apex = {one["Type"]: one for one in trimtab.records("shop.example.com", zone)}
    assert apex["A"]["AliasTarget"]["HostedZoneId"] == zone

    def primary():
        [one] = [s for s in trimtab.records("www.shop.example.com", zone) if s["Failover"] == "PRIMARY"]
        return one

    def probed_and_served():
        record = primary()
        probed = checks(trimtab)[record["HealthCheckId"]]["FullyQualifiedDomainName"]
        return f"{probed.lower()}.", record["AliasTarget"]["DNSName"]

    [old] = trimtab.load_balancers()
    assert probed_and_served() == (f"{old['DNSName'].lower()}.",) * 2
    assert primary()["AliasTarget"]["EvaluateTargetHealth"]
    trimtab.assert_in_sync(spec)

    seen = set()
    trimtab.proxy.on_call = lambda call: (
        call.write and call.service == "route53" and seen.add(probed_and_served())
    )
    spec["load_balancers"]["main"]["name"] = "shop-front"
    trimtab.apply(spec)
    trimtab.proxy.reset()
    [new] = trimtab.load_balancers()
    assert seen == {(f"{one['DNSName'].lower()}.",) * 2 for one in (old, new)}
    assert len(checks(trimtab)) == 1

    trimtab.destroy("shop")
    assert_no_dns_left(trimtab)
    trimtab.assert_nothing_left()
