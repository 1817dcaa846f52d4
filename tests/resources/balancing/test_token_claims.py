import pytest

from trimtab.resources.balancing.sign_in import Actions


def asking(**claims):
    listed = [{"Name": name, "Format": "string-array", "Values": values} for name, values in claims.items()]
    return [
        {"Type": "jwt-validation", "Order": 1, "JwtValidationConfig": {"AdditionalClaims": listed}},
        {"Type": "forward", "Order": 2, "TargetGroupArn": "web"},
    ]


@pytest.mark.parametrize(
    ("claims", "opens"),
    [
        ({}, True),
        ({"team": ["ops"]}, True),
        ({"role": ["admin", "guest"]}, True),
        ({"role": ["admin"]}, False),
        ({"role": ["admin"], "team": ["ops"]}, False),
    ],
)
def test_asking_less_of_a_token_opens_access(claims, opens):
    assert Actions(asking(**claims), False, held=asking(role=["admin"])).opens == opens
