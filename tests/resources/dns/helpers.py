"""Specs that hold only DNS, and Route 53 read back."""


def dns_spec(*records, name="app", **more):
    return {"version": 1, "name": name, "records": list(records), **more}


def plain_record(name, record_type, *values, **more):
    return {
        "Name": name,
        "Type": record_type,
        "TTL": 60,
        "ResourceRecords": [{"Value": v} for v in values],
        **more,
    }


def values(record_set):
    return sorted(one["Value"] for one in record_set["ResourceRecords"])


def zones(trimtab):
    """By id, without the one that the sandbox starts with."""
    listed = {z["Id"].rpartition("/")[2]: z for z in trimtab.route53.list_hosted_zones()["HostedZones"]}
    return {zone_id: zone for zone_id, zone in listed.items() if zone_id != trimtab.seed.zone}


def checks(trimtab):
    return {
        one["Id"]: one["HealthCheckConfig"] for one in trimtab.route53.list_health_checks()["HealthChecks"]
    }


def tags(trimtab, resource_type, resource):
    reply = trimtab.route53.list_tags_for_resource(ResourceType=resource_type, ResourceId=resource)
    return {tag["Key"]: tag["Value"] for tag in reply["ResourceTagSet"].get("Tags", [])}


def assert_no_dns_left(trimtab):
    assert (zones(trimtab), checks(trimtab), trimtab.records()) == ({}, {}, [])
