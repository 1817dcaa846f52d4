import json

from trimtab.sandbox.seed import SECRET, SECURITY_GROUP

WEEK = 7 * 24 * 3600  # until the sandbox's maintenance window


def database(**fields):
    """A field given as None is left out."""
    base = {
        "engine": "postgres",
        "engine_version": "16",
        "instance_class": "db.t4g.small",
        "subnets": ["private-a", "private-b"],
        "on_delete": "delete",
    }
    return {name: value for name, value in (base | fields).items() if value is not None}


def cluster(**fields):
    return database(**{"engine": "aurora-postgresql", "instance_class": "db.r7g.large", **fields})


def serverless(scaling=None, **fields):
    scaling = scaling or {"min": 0, "max": 4, "pause_after": "10m"}
    return cluster(**{"instance_class": None, "serverless": scaling, **fields})


def guest(**fields):
    """A member of the cluster that `Databases.cluster_by_hand` makes."""
    return cluster(**{"member_of": "theirs", "subnets": None, "engine_version": None, **fields})


def spec_of(**databases):
    return {"version": 1, "name": "app", "databases": databases}


def one(**fields):
    return spec_of(main=database(**fields))


def outputs(result, name="main"):
    return result["outputs"]["databases"][name]


def tags(described):
    return {tag["Key"]: tag["Value"] for tag in described["TagList"]}


def refusal(trimtab, spec):
    """Why the spec is turned down. Nothing may have been written."""
    trimtab.proxy.reset()
    cause = trimtab.run({"spec": spec}).failed()
    assert trimtab.writes() == []
    return cause


def other_network(sandbox, region="us-east-1"):
    ec2 = sandbox.client("ec2", region)
    vpc = ec2.create_vpc(CidrBlock="10.9.0.0/16")["Vpc"]["VpcId"]
    return [
        ec2.create_subnet(VpcId=vpc, CidrBlock=f"10.9.{at}.0/24", AvailabilityZone=region + zone)["Subnet"][
            "SubnetId"
        ]
        for at, zone in enumerate("ab")
    ]


def lose_the_table(sandbox):
    client = sandbox.client("dynamodb")
    for table in client.list_tables()["TableNames"]:
        keys = [key["AttributeName"] for key in client.describe_table(TableName=table)["Table"]["KeySchema"]]
        for item in client.scan(TableName=table)["Items"]:
            client.delete_item(TableName=table, Key={key: item[key] for key in keys})


class Databases:
    """What RDS and Secrets Manager hold."""

    def __init__(self, sandbox, region="us-east-1"):
        self.sandbox = sandbox
        self.api, self.secrets = sandbox.client("rds", region), sandbox.client("secretsmanager", region)
        self.ec2 = sandbox.client("ec2", region)

    def instances(self):
        return {it["DBInstanceIdentifier"]: it for it in self.api.describe_db_instances()["DBInstances"]}

    def instance(self):
        (only,) = self.instances().values()
        return only

    def cluster(self):
        (only,) = self.api.describe_db_clusters()["DBClusters"]
        return only

    def snapshots(self):
        instances = self.api.describe_db_snapshots(SnapshotType="manual")["DBSnapshots"]
        clusters = self.api.describe_db_cluster_snapshots(SnapshotType="manual")["DBClusterSnapshots"]
        return [it["DBSnapshotIdentifier"] for it in instances] + [
            it["DBClusterSnapshotIdentifier"] for it in clusters
        ]

    def parameters(self, described):
        if "DBInstanceIdentifier" in described:
            group = described["DBParameterGroups"][0]["DBParameterGroupName"]
            reply = self.api.describe_db_parameters(DBParameterGroupName=group, Source="user")
        else:
            group = described["DBClusterParameterGroup"]
            reply = self.api.describe_db_cluster_parameters(DBClusterParameterGroupName=group, Source="user")
        return {it["ParameterName"]: it["ParameterValue"] for it in reply["Parameters"]}

    def allowed(self, described):
        ids = [group["VpcSecurityGroupId"] for group in described["VpcSecurityGroups"]]
        return {
            (source["CidrIp"], rule["FromPort"])
            for group in self.ec2.describe_security_groups(GroupIds=ids)["SecurityGroups"]
            for rule in group["IpPermissions"]
            for source in rule["IpRanges"]
        }

    def secret(self, arn):
        return json.loads(self.secrets.get_secret_value(SecretId=arn)["SecretString"])

    def password_of(self, identifier):
        """What a client would have to log in with. No API tells."""
        backend = self.sandbox.account.backend("rds")
        return (backend.databases.get(identifier) or backend.clusters[identifier])._master_user_password

    def by_hand(self, name="legacy", **more):
        """An instance that Trimtab did not make."""
        settings = {
            "Engine": "postgres",
            "EngineVersion": "16.4",
            "DBInstanceClass": "db.t4g.small",
            "AllocatedStorage": 50,
            "StorageEncrypted": True,
            "MasterUsername": "legacy",
            "MasterUserPassword": "set-by-hand",
        }
        request = {key: value for key, value in (settings | more).items() if value is not None}
        return self.api.create_db_instance(DBInstanceIdentifier=name, **request)["DBInstance"]

    def cluster_by_hand(self, members=("their-writer",), **more):
        self.api.create_db_cluster(
            DBClusterIdentifier="theirs",
            Engine="aurora-postgresql",
            EngineVersion="16.4",
            MasterUsername="legacy",
            MasterUserPassword="set-by-hand",
            **more,
        )
        for name in members:
            self.member_by_hand(name)

    def member_by_hand(self, name):
        self.api.create_db_instance(
            DBInstanceIdentifier=name,
            DBClusterIdentifier="theirs",
            Engine="aurora-postgresql",
            DBInstanceClass="db.r7g.large",
        )

    def inventory(self):
        api = self.api
        names = {
            "instances": list(self.instances()),
            "clusters": [it["DBClusterIdentifier"] for it in api.describe_db_clusters()["DBClusters"]],
            "subnet groups": [
                it["DBSubnetGroupName"] for it in api.describe_db_subnet_groups()["DBSubnetGroups"]
            ],
            "parameter groups": [
                it["DBParameterGroupName"] for it in api.describe_db_parameter_groups()["DBParameterGroups"]
            ]
            + [
                it["DBClusterParameterGroupName"]
                for it in api.describe_db_cluster_parameter_groups()["DBClusterParameterGroups"]
            ],
            "secrets": [
                it["Name"] for it in self.secrets.list_secrets()["SecretList"] if not it.get("DeletedDate")
            ],
            "security groups": [
                it["GroupName"] for it in self.ec2.describe_security_groups()["SecurityGroups"]
            ],
        }
        counts = {
            kind: sum(not name.startswith(("default", SECRET, SECURITY_GROUP)) for name in each)
            for kind, each in names.items()
        }
        return {kind: count for kind, count in counts.items() if count}
