"""Many deployments in few calls: what an apply would leave in AWS and in the table, made directly."""

from trimtab.aws import batches
from trimtab.model.entries import Entry
from trimtab.model.graph import GLOBAL, Node
from trimtab.model.ledger import Ledger
from trimtab.model.markers import Marker
from trimtab.model.options import Options
from trimtab.model.ownership import Owner
from trimtab.model.revisions import Intent, Revision
from trimtab.resources.tagging import tag_list
from trimtab.store.deployments import Head

REGION = "us-east-1"


def populate(trimtab, store, names, classic=(), groups=1):
    """Each is a converged deployment: a load balancer, its security group, listener, groups and record."""
    record_sets = [
        one for name in names for one in _Deployment(trimtab, name, groups).make(store, name in classic)
    ]
    for some in batches(record_sets, 200):
        changes = [{"Action": "CREATE", "ResourceRecordSet": one} for one in some]
        trimtab.route53.change_resource_record_sets(
            HostedZoneId=trimtab.seed.zone, ChangeBatch={"Changes": changes}
        )


def tombstone(store, name, now):
    """As if a destroy had been planned, and then stopped."""
    head, intent = store.deployments.get(name) or Head(name), Intent()
    revision = Revision(head.latest + 1, intent.digest, "destroy", int(now), tombstone=True)
    store.history.put_intent(name, intent)
    store.history.record(name, revision)
    store.deployments.admit(head, wanted=revision, latest=revision.number, planned=revision.number)


class _Deployment:
    def __init__(self, trimtab, name, groups):
        self.groups = ["web", *(f"more-{number}" for number in range(1, groups))]
        self.trimtab, self.owner, self.ledger = (
            trimtab,
            Owner("trimtab", name),
            Ledger(zones=[trimtab.seed.zone]),
        )
        self.now = int(trimtab.sandbox.clock())
        self.subnets = [trimtab.seed.subnets[one] for one in ("private-a", "private-b")]

    def make(self, store, is_classic):
        security_group = self.security_group()
        host, zone_id = self.classic(security_group) if is_classic else self.application(security_group)
        name, zone = f"{self.owner.deployment}.example.com", self.trimtab.seed.zone
        target = {"HostedZoneId": zone_id, "DNSName": host, "EvaluateTargetHealth": False}
        record = {"Name": name, "Type": "A", "AliasTarget": target}
        props = {"HostedZoneId": zone, "Name": name, "RecordSets": [record]}
        node = Node(f"dns/{name}", "records", f"{zone}/{name}", GLOBAL, props, Options(zone="example.com"))
        self.ledger.entries[node.identity] = Entry(node, outputs={"id": node.name})
        revision = Revision(1, "never compiled", "deploy", self.now)
        store.deployments.admit(
            Head(self.owner.deployment),
            wanted=revision,
            converged=revision,
            latest=1,
            planned=1,
            ledger=self.ledger,
            status={"state": "converged", "revision": 1},
        )
        return [record, Marker(self.owner, name, ("A", ""), self.now).record_set("example.com")]

    def named(self, key):
        return self.owner.name(key, key.rpartition("/")[2], None), tag_list(self.owner.tags(key, self.now))

    def note(self, key, kind, name, resource, handles=(), props=None, parent=None):
        node = Node(key, kind, name, REGION, props or {})
        self.ledger.entries[node.identity] = Entry(
            node, parent, {"id": resource}, [resource, *handles], [resource]
        )
        return node.identity

    def security_group(self):
        name, tags = self.named(key := "lb/main/security-group")
        place = {"VpcId": self.trimtab.seed.vpc}
        specifications = [{"ResourceType": "security-group", "Tags": tags}]
        group = self.trimtab.ec2.create_security_group(
            GroupName=name, Description=name, TagSpecifications=specifications, **place
        )["GroupId"]
        self.note(key, "security_group", name, group, props=place)
        return group

    def classic(self, security_group):
        name, tags = self.named("lb/main")
        self.trimtab.elb.create_load_balancer(
            LoadBalancerName=name,
            Listeners=[{"Protocol": "HTTP", "LoadBalancerPort": 80, "InstancePort": 80}],
            Subnets=self.subnets,
            SecurityGroups=[security_group],
            Tags=tags,
        )
        (made,) = self.trimtab.elb.describe_load_balancers(LoadBalancerNames=[name])[
            "LoadBalancerDescriptions"
        ]
        self.note("lb/main", "classic_load_balancer", name, name, [made["DNSName"]])
        return made["DNSName"], made["CanonicalHostedZoneNameID"]

    def target_group(self, label):
        name, tags = self.named(key := f"lb/main/group/{label}")
        reply = self.trimtab.elbv2.create_target_group(
            Name=name, Protocol="HTTP", Port=80, VpcId=self.trimtab.seed.vpc, Tags=tags
        )
        group = reply["TargetGroups"][0]["TargetGroupArn"]
        self.note(key, "target_group", name, group)
        return group

    def application(self, security_group):
        elbv2 = self.trimtab.elbv2
        group, *_ = map(self.target_group, self.groups)
        name, tags = self.named("lb/main")
        (made,) = elbv2.create_load_balancer(
            Name=name, Subnets=self.subnets, SecurityGroups=[security_group], Tags=tags
        )["LoadBalancers"]
        parent = self.note("lb/main", "load_balancer", name, made["LoadBalancerArn"], [made["DNSName"]])

        place = {"LoadBalancerArn": made["LoadBalancerArn"], "Port": 80}
        _, tags = self.named(key := "lb/main/listener/80")
        actions = [{"Type": "forward", "TargetGroupArn": group}]
        (listener,) = elbv2.create_listener(Protocol="HTTP", DefaultActions=actions, Tags=tags, **place)[
            "Listeners"
        ]
        self.note(key, "listener", f"{name}:80", listener["ListenerArn"], props=place, parent=parent)
        return made["DNSName"], made["CanonicalHostedZoneId"]
