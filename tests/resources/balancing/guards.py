"""Guards, in a spec and as other people add them."""

from tests.support.driver import small_spec

ENDPOINTS = {
    "issuer": "https://id.example.net",
    "authorization_endpoint": "https://id.example.net/authorize",
    "token_endpoint": "https://id.example.net/token",
    "user_info_endpoint": "https://id.example.net/userinfo",
    "client_id": "admin",
}
OIDC = {"oidc": ENDPOINTS | {"client_secret": "admin-oidc"}}
JWT = {"jwt": {"issuer": "id", "jwks_endpoint": "https://id.example.net/keys"}}

THEIR_OIDC = {
    "Type": "authenticate-oidc",
    "AuthenticateOidcConfig": {key.title().replace("_", ""): value for key, value in ENDPOINTS.items()}
    | {"ClientSecret": "theirs"},
}
THEIR_JWT = {
    "Type": "jwt-validation",
    "JwtValidationConfig": {"Issuer": "theirs", "JwksEndpoint": "https://id.example.net/keys"},
}


def secure_spec(*rules, **fields):
    listener = {"port": 443, "certificate": "*.example.com", "forward": "web", "rules": list(rules)}
    return small_spec(dns=False, listeners=[listener | fields])


def listener_of(spec):
    return spec["load_balancers"]["main"]["listeners"][0]


def behind(sign_in, actions):
    return [sign_in | {"Order": 1}, actions[-1] | {"Order": 2}]


def web_acl(sandbox, name):
    visibility = {"SampledRequestsEnabled": False, "CloudWatchMetricsEnabled": False, "MetricName": name}
    reply = sandbox.client("wafv2").create_web_acl(
        Name=name, Scope="REGIONAL", DefaultAction={"Block": {}}, VisibilityConfig=visibility
    )
    return reply["Summary"]["ARN"]


def trust_store(trimtab, name):
    reply = trimtab.elbv2.create_trust_store(
        Name=name, CaCertificatesBundleS3Bucket="bucket", CaCertificatesBundleS3Key="ca.pem"
    )
    return reply["TrustStores"][0]["TrustStoreArn"]
