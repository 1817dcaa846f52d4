"""Follows a name to a healthy target as a client would, and the specs that it is tried on."""

import copy
import threading

from tests.support.proxy import PLUMBING

_ALIAS_TTL = 60

_BALANCERS = {
    "application": {
        "idle_timeout": 90,
        "listeners": [
            {"port": 80, "protocol": "HTTP", "forward": "web", "rules": [{"paths": ["/a"], "forward": "web"}]}
        ],
        "target_groups": {"web": {"port": 8080, "targets": ["app-1"], "drain": 30}},
    },
    "network": {
        "cross_zone": True,
        "listeners": [{"port": 80, "protocol": "TCP", "forward": "web"}],
        "target_groups": {"web": {"protocol": "TCP", "port": 8080, "targets": ["app-1"], "drain": 30}},
    },
    "classic": {
        "listeners": [{"port": 80, "protocol": "HTTP", "target_port": 8080}],
        "stickiness": {"type": "lb_cookie"},
        "targets": ["app-1"],
        "drain": 30,
    },
}
TYPES = list(_BALANCERS)


def typed_spec(kind, **changes):
    balancer = {"type": kind, "subnets": ["private-a", "private-b"], "allow_from": ["10.0.0.0/8"]}
    balancer |= {"dns": ["app.example.com"], **copy.deepcopy(_BALANCERS[kind]), **changes}
    return {"version": 1, "name": "app", "load_balancers": {"main": balancer}}


class Probe:
    """After every write, checks each load balancer that a resolver could still be answering with."""

    def __init__(self, trimtab, name="app.example.com"):
        self.trimtab, self.name = trimtab, name
        self.outages, self.checks = [], 0
        self._last_answered = {}
        self._lock = threading.Lock()
        self._check("the start")
        trimtab.sandbox.hooks.append(self._on_call)

    def _on_call(self, call):
        if call.write and call.service not in PLUMBING:
            with self._lock:
                self._check(f"{call.phase} {call.operation}")

    def _check(self, moment):
        now = self.trimtab.sandbox.clock()
        records = self.trimtab.records(self.name)
        if not records:
            self.outages.append(f"{moment}: the name does not resolve")
        for record in records:
            host = record.get("AliasTarget", {}).get("DNSName") or record["ResourceRecords"][0]["Value"]
            cached_until = now + self.trimtab.sandbox.delays.dns_sync + record.get("TTL", _ALIAS_TTL)
            self._last_answered[host.rstrip(".").lower()] = cached_until
        for host, until in self._last_answered.items():
            self.checks += 1
            if until >= now and (fault := self._fault(host)):
                self.outages.append(f"{moment}: {host} {fault}")

    def _fault(self, host):
        for balancer in self.trimtab.load_balancers():
            if balancer["DNSName"].lower() == host:
                return self._closed(balancer) or self._modern_fault(balancer)
        for balancer in self.trimtab.elb.describe_load_balancers()["LoadBalancerDescriptions"]:
            if balancer["DNSName"].lower() == host:
                health = self.trimtab.elb.describe_instance_health(
                    LoadBalancerName=balancer["LoadBalancerName"]
                )
                serves = any(one["State"] == "InService" for one in health["InstanceStates"])
                ok = serves and balancer["ListenerDescriptions"]
                return self._closed(balancer) or (None if ok else "has no instance in service")
        return "does not exist"

    def _closed(self, balancer):
        groups = self.trimtab.ec2.describe_security_groups(GroupIds=balancer["SecurityGroups"])[
            "SecurityGroups"
        ]
        return None if any(group["IpPermissions"] for group in groups) else "admits nobody"

    def _modern_fault(self, balancer):
        listener = self.trimtab.listeners(balancer["LoadBalancerArn"]).get(80)
        if balancer["State"]["Code"] != "active" or not listener:
            return "is not listening"
        rules = (
            self.trimtab.rules(listener["ListenerArn"]).values() if balancer["Type"] == "application" else []
        )
        reachable = [rule["Actions"] for rule in rules if ".invalid" not in str(rule["Conditions"])]
        for actions in [listener["DefaultActions"], *reachable]:
            for group in actions[0]["ForwardConfig"]["TargetGroups"]:
                health = self.trimtab.elbv2.describe_target_health(TargetGroupArn=group["TargetGroupArn"])
                states = [one["TargetHealth"]["State"] for one in health["TargetHealthDescriptions"]]
                if group.get("Weight", 1) and "healthy" not in states:
                    return f"forwards to {group['TargetGroupArn']}, whose targets are {states}"
        return None

    def assert_always_served(self, checks=3):
        self.trimtab.sandbox.hooks.remove(self._on_call)
        self._check("the end")
        assert self.outages == []
        assert self.checks >= checks


def write_times(trimtab):
    """The virtual time of the latest call of each write, from now on."""
    times = {}

    def note(call):
        if call.write and call.phase == "before":
            times[call.operation] = trimtab.sandbox.clock()

    trimtab.sandbox.hooks.append(note)
    return times


def scaling_group(trimtab, name, size=1):
    template = trimtab.ec2.create_launch_template(
        LaunchTemplateName=name, LaunchTemplateData={"ImageId": "ami-12345678", "InstanceType": "t3.micro"}
    )["LaunchTemplate"]
    client = trimtab.sandbox.client("autoscaling")
    client.create_auto_scaling_group(
        AutoScalingGroupName=name,
        LaunchTemplate={"LaunchTemplateId": template["LaunchTemplateId"], "Version": "1"},
        MinSize=size,
        MaxSize=size,
        VPCZoneIdentifier=trimtab.seed.subnets["private-a"],
    )
    return lambda: client.describe_auto_scaling_groups(AutoScalingGroupNames=[name])["AutoScalingGroups"][0]
