"""A request for a certificate, offline: in the reader, the schema and the export."""

import pytest
from jsonschema import Draft202012Validator

from tests.export.helpers import of_type, template_of
from tests.resources.certificates.helpers import site
from trimtab.spec.problems import SpecError
from trimtab.spec.reader import read_data
from trimtab.spec.schema import json_schema

LONG = f"{'x' * 60}.example.com"


def with_certificate(value, field="certificate"):
    spec = site()
    spec["load_balancers"]["main"]["listeners"][0][field] = value
    return spec


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ({"request": []}, "is too short"),
        ({}, "is required"),
        ({"reqest": ["a.example.com"]}, "did you mean request?"),
        ({"request": ["localhost"]}, "ACM issues no certificate"),
        ({"request": ["192.0.2.10"]}, "ACM issues no certificate"),
        ({"request": ["a_b.example.com"]}, "ACM issues no certificate"),
        ({"request": ["a.*.example.com"]}, "is not a DNS name"),
        ({"request": [LONG]}, "add a shorter one"),
    ],
)
@pytest.mark.parametrize("field", ["certificate", "extra_certificates"])
def test_a_mistake_is_reported_once_with_its_place(field, value, words):
    with pytest.raises(SpecError) as refused:
        read_data(with_certificate(value, field))
    (problem,) = refused.value.problems
    assert f"listeners[0].{field}" in problem.path
    assert words in str(problem)


def test_names_are_normalised_and_one_that_fits_a_common_name_comes_first():
    spec = read_data(site(LONG, "B\u00fccher.example.com.", "xn--bcher-kva.example.com"))
    assert spec.load_balancers["main"].listeners[0].certificate.request == ["xn--bcher-kva.example.com", LONG]


def test_the_schema_takes_a_request():
    schema = Draft202012Validator(json_schema())
    assert schema.is_valid(with_certificate({"request": "a.example.com"}))
    assert not schema.is_valid(with_certificate({"ask": "a.example.com"}))


def test_a_template_validates_each_domain_once_and_its_delegation_does_not_wait_for_that():
    template = template_of("certificates")
    (shop,) = [one for one in of_type(template, "::Certificate") if one["DomainName"] == "shop.example.com"]
    zone = {"Ref": "ZonesShopExampleCom"}
    assert shop["DomainValidationOptions"] == [{"DomainName": "shop.example.com", "HostedZoneId": zone}]
    assert "DependsOn" not in template["Resources"]["ZonesShopExampleComDelegation"]
