"""What a template says, where the linter would accept something else too."""

import pytest

from tests.export.helpers import of_type, properties, spec_of, template_of
from tests.support.driver import EXAMPLES, small_spec
from trimtab.export.template import render
from trimtab.model.errors import BadInput
from trimtab.spec.problems import SpecError


@pytest.fixture(scope="module")
def balancers():
    return template_of("balancers")


@pytest.fixture(scope="module")
def dns():
    return template_of("dns")


@pytest.fixture(scope="module")
def databases():
    return template_of("databases")


def refused(source):
    with pytest.raises(SpecError) as caught:
        render(spec_of(source))
    return {problem.path: problem.message for problem in caught.value.problems}


def spec_with(**parts):
    return {"version": 1, "name": "app", **parts}


def database(**fields):
    return {"engine": "postgres", "instance_class": "db.t4g.medium", "subnets": ["a", "b"], **fields}


def test_names_become_typed_parameters_and_ids_stay(balancers):
    parameters = template_of(EXAMPLES / "web.yaml")["Parameters"]
    assert {name: one["Type"] for name, one in parameters.items()} == {
        "VpcOfPublicA": "AWS::EC2::VPC::Id",
        "SubnetPublicA": "AWS::EC2::Subnet::Id",
        "SubnetPublicB": "AWS::EC2::Subnet::Id",
        "InstanceApp1": "AWS::EC2::Instance::Id",
        "InstanceApp2": "AWS::EC2::Instance::Id",
        "CertificateWildcardExampleCom": "String",
        "ZoneOfWebExampleCom": "AWS::Route53::HostedZone::Id",
    }
    assert properties(balancers, "LbFront")["Subnets"] == [
        {"Ref": "SubnetPublicA"},
        "subnet-0123456789abcdef0",
    ]


def test_only_exact_names_are_kept(balancers, databases):
    fields = ("Name", "LoadBalancerName", "GroupName", "DBInstanceIdentifier", "DBClusterIdentifier")
    resources = [*of_type(balancers, ""), *of_type(databases, "")]
    names = {one[field] for one in resources for field in fields if isinstance(one.get(field), str)}
    assert names == {
        "exact-front",
        "exact-blue",
        "exact-old",
        "exact-main",
        "theirs",
    }  # a cluster that is joined


def test_the_users_tags_are_on_everything_that_takes_tags(balancers, dns, databases):
    untaggable = ("Ingress", "ListenerCertificate", "Permission", "RecordSetGroup", "Association")
    for template in (balancers, dns, databases):
        for name, resource in template["Resources"].items():
            tags = [value for field, value in resource["Properties"].items() if field.endswith("Tags")]
            expected = (
                [] if resource["Type"].endswith(untaggable) else [[{"Key": "team", "Value": "storefront"}]]
            )
            assert tags == expected, name


def test_rules_without_a_priority_keep_the_order_of_the_spec(balancers):
    rules = [
        r for r in of_type(balancers, "ListenerRule") if r["ListenerArn"] == {"Ref": "LbFrontListener443"}
    ]
    assert [rule["Priority"] for rule in rules] == [10, 100, 110]


def test_a_record_waits_for_the_listeners_and_rules_behind_it():
    waits = template_of(EXAMPLES / "web.yaml")["Resources"]["DnsWebExampleCom"]["DependsOn"]
    assert {"LbFrontListener80", "LbFrontListener443", "LbFrontListener443Rules30"} <= set(waits)


def test_an_alias_waits_for_its_target_and_a_delegation_for_the_zones_records(dns):
    assert dns["Resources"]["DnsAlsoExampleCom"]["DependsOn"] == ["DnsHostExampleCom"]
    assert "DnsShopExampleCom" in dns["Resources"]["ZonesShopExampleComDelegation"]["DependsOn"]


def test_an_alias_to_someone_elses_load_balancer_asks_whether_it_is_dual_stack(balancers):
    first, second = properties(balancers, "DnsSharedExampleCom")["RecordSets"]
    assert second == {"Fn::If": ["IsDualStackShared", first | {"Type": "AAAA"}, {"Ref": "AWS::NoValue"}]}
    assert [one["Type"] for one in properties(balancers, "DnsWwwExampleCom")["RecordSets"]] == ["A", "AAAA"]


def test_a_function_is_permitted_before_it_is_registered(balancers):
    (permission,) = balancers["Resources"]["LbFrontGroupFunction"]["DependsOn"]
    assert properties(balancers, permission)["FunctionName"].endswith(":function:hello")


def test_each_extra_certificate_is_a_resource(balancers):
    assert [len(one["Certificates"]) for one in of_type(balancers, "ListenerCertificate")] == [1, 1, 1]


def test_a_dual_stack_load_balancer_can_reach_ipv6_targets(balancers):
    egress = properties(balancers, "LbFrontSecurityGroup")["SecurityGroupEgress"]
    assert {rule.get("CidrIp") or rule["CidrIpv6"] for rule in egress} == {"0.0.0.0/0", "::/0"}


def test_a_classic_load_balancer_holds_its_listeners_policies_and_instances(balancers):
    old = properties(balancers, "LbOld")
    (tls,), (cookie,), (listener,) = old["Policies"], old["LBCookieStickinessPolicy"], old["Listeners"]
    assert listener["PolicyNames"] == [tls["PolicyName"], cookie["PolicyName"]]
    assert tls["Attributes"] == [
        {"Name": "Reference-Security-Policy", "Value": "ELBSecurityPolicy-TLS-1-2-2017-01"}
    ]
    assert (cookie["CookieExpirationPeriod"], old["CrossZone"], len(old["Instances"])) == ("600", True, 1)
    assert old["ConnectionDrainingPolicy"] == {"Enabled": True, "Timeout": 45}
    assert properties(balancers, "LbSticky")["AppCookieStickinessPolicy"][0]["CookieName"] == "JSESSIONID"


def test_what_only_an_installation_does_is_noted(balancers):
    noted = {note.partition(": ")[0] for note in balancers["Metadata"]["Notes"]}
    assert {"expires_after", "drift", "prune", "timeouts", "tags"} <= noted


def test_deletion_policies_follow_on_delete(databases):
    def policies(name):
        return tuple(databases["Resources"][name][f"{one}Policy"] for one in ("Deletion", "UpdateReplace"))

    assert policies("DbCluster") == ("Snapshot", "Snapshot")
    assert policies("DbClusterMemberWriter") == ("Delete", "Delete")
    assert policies("DbOwnPassword") == ("Delete", "Retain")
    assert policies("DbFar") == ("Delete", "Retain")  # RDS takes no snapshot of a replica
    # A retained replica keeps its source, and each keeps what it stands on.
    for part in ("", "Secret", "SubnetGroup", "SecurityGroup", "Parameters"):
        assert policies(f"DbMain{part}") == ("Retain", "Retain")
    assert policies("DbClusterRestoredMember1") == ("Retain", "Retain")


def test_a_password_is_only_ever_referred_to(databases):
    def password(name):
        return properties(databases, name)["MasterUserPassword"]["Fn::Join"][1]

    start, middle = "{{resolve:secretsmanager:", ":SecretString:"
    assert password("DbMain") == [start, {"Ref": "DbMainSecret"}, middle, "password", "::}}"]
    assert password("DbOwnPassword")[1::2] == [{"Ref": "SecretShopDb"}, {"Ref": "FieldOfSecretShopDb"}]
    secrets = {name: one["Value"] for name, one in databases["Outputs"].items() if name.endswith("SecretArn")}
    assert secrets["DatabasesFollowerSecretArn"] == {"Ref": "DbMainSecret"}
    assert secrets["DatabasesClusterSecretArn"] == {"Fn::GetAtt": ["DbCluster", "MasterUserSecret.SecretArn"]}
    assert "DatabasesFarSecretArn" not in secrets


def test_a_copy_is_not_told_what_it_inherits(databases):
    for name in ("DbRestored", "DbRewound", "DbFollower", "DbClusterRestored"):
        assert not {"StorageEncrypted", "MasterUsername"} & set(properties(databases, name))
    far = properties(databases, "DbFar")
    assert (far["SourceRegion"], far["KmsKeyId"]) == ("eu-west-1", "alias/aws/rds")


def test_a_spec_with_a_region_makes_a_template_for_that_region_only(databases, dns):
    assert databases["Rules"]["Region"]["Assertions"][0]["Assert"]["Fn::Equals"][1] == "us-east-1"
    assert "Rules" not in dns
    regions = [vpc["VPCRegion"] for vpc in properties(dns, "ZonesCorpExampleCom")["VPCs"]]
    assert regions[:2] == [{"Ref": "AWS::Region"}, "eu-west-1"]
    assert dns["Parameters"]["VpcPeer"]["Type"] == "String"


def test_names_that_differ_only_in_punctuation_stay_apart():
    both = template_of(spec_with(databases={"a-b": database(), "a_b": database(subnets=["c-d", "c_d"])}))
    assert len(of_type(both, "DBInstance")) == 2
    assert "DbAB" not in both["Resources"]  # or removing one would hand its database to the other
    first, second = of_type(both, "DBSubnetGroup")[1]["SubnetIds"]
    assert first != second


def test_everything_that_cloudformation_cannot_express_is_named_at_once():
    assert set(refused("refused")) == {
        "load_balancers.front.listeners[0].forward.weights",
        "load_balancers.front.listeners[0].rules[0].fixed_response.body",
        "load_balancers.front.target_groups.blue.auto_scaling_groups",
        "load_balancers.front.target_groups.green.ecs_services",
        "load_balancers.old.auto_scaling_groups",
        "load_balancers.old.attributes",
        "load_balancers.theirs.listeners",
        "load_balancers.theirs.targets",
        "zones.corp.example.com.all_vpcs",
        "databases.main.parameters.Ref",
        "databases.far.region",
        "databases.backed.backup_retention_days",
        "databases.backed.backup_window",
        "databases.copy.restore.snapshot_of",
        "databases.rewound.password_secret",
    }


def test_a_replica_that_may_cross_regions_needs_the_region():
    replica = database(replica_of="arn:aws:rds:eu-west-1:123456789012:db:theirs")
    assert list(refused(spec_with(databases={"copy": replica}))) == ["databases.copy.replica_of"]


def test_aliases_in_a_loop_are_refused():
    records = [{"name": f"{a}.example.com", "alias": f"{b}.example.com"} for a, b in ("ab", "ba")]
    assert "loop" in str(refused(spec_with(records=records)))


@pytest.mark.parametrize(
    ("count", "zone", "message"),
    [(0, None, "makes no resource"), (201, None, "201 parameters"), (501, "example.com", "501 resources")],
)
def test_a_template_that_cloudformation_would_refuse_for_its_size_is_an_error(count, zone, message):
    records = [{"name": f"h{n}.example.com", "zone": zone, "values": ["192.0.2.1"]} for n in range(count)]
    with pytest.raises(BadInput, match=message):
        render(spec_of(spec_with(records=records)))


def test_a_change_of_settings_keeps_every_logical_id():
    before = small_spec()
    after = small_spec(scheme="internet-facing", subnets=["public-a", "public-b"])
    assert list(template_of(before)["Resources"]) == list(template_of(after)["Resources"])
