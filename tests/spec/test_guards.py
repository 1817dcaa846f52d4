"""A wrong guard is refused offline, with its line and a hint."""

import pytest

from tests.spec.helpers import balancer, problems

JWT = "{jwt: {issuer: a, jwks_endpoint: 'https://a'}}"
HTTPS = "port: 443, certificate: a"


@pytest.mark.parametrize(
    ("listener", "path", "said"),
    [
        (f"port: 80, authenticate: {JWT}", "authenticate", "only over HTTPS"),
        (f"{HTTPS}, authenticate: {{}}", "authenticate", "needs one of oidc"),
        (f"{HTTPS}, authenticate: false", "authenticate", "write none"),
        (f"{HTTPS}, authenticate: {{jwt: {{issuer: a, jwks_endpoint: a}}}}", "jwks_endpoint", "https://"),
        (f"{HTTPS}, mutual_tls: verify", "mutual_tls", "needs a trust store"),
        (f"{HTTPS}, mutual_tls: {{mode: passthrough, trust_store: a}}", "trust_store", "use verify"),
        ("port: 80, mutual_tls: passthrough", "mutual_tls", "give it a certificate"),
        ("port: 80, attributes: {tcp.idle_timeout.seconds: 60}", "seconds", "only to network"),
        ("port: 80, rules: {path_regexes: '*.png', forward: g}", "path_regexes", "any text is .*"),
        ("port: 80, rules: {path_regexes: 'a(?!b)', forward: g}", "path_regexes", "no lookaround"),
        ("port: 80, rules: {paths: /a, path_regexes: b, forward: g}", "path_regexes", "as one kind"),
        ("port: 80, rules: {paths: /a, rewrite: {}, forward: g}", "rewrite", "needs host or path"),
        ("port: 80, rules: {headers: {A: {secret: a, kye: b}}, forward: g}", "kye", "key"),
    ],
)
def test_a_wrong_field_is_named(listener, path, said):
    text = balancer(
        f"subnets: [a, b], listeners: {{{listener}, forward: g}}, target_groups: {{g: {{port: 80}}}}"
    )
    (problem,) = problems(text)
    assert path in problem.path and said in f"{problem.message} {problem.hint}"
    assert problem.line and problem.hint
