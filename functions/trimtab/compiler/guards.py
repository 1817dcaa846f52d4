"""Sign-in, client certificates and web ACLs. What the spec leaves out is absent from the props."""

from trimtab.compiler.builder import Builder, Endpoint
from trimtab.model.graph import Props, present
from trimtab.model.lookups import Freshness
from trimtab.model.options import Options
from trimtab.model.routes import NO_SIGN_IN
from trimtab.spec.guards import Authenticate, MutualTls, Session
from trimtab.spec.load_balancers import LoadBalancer


def add_web_acl(builder: Builder, endpoint: Endpoint, balancer: LoadBalancer, path: str) -> tuple[str, ...]:
    """Returns the keys that listeners wait for. Even with no `waf`, a replacement may have one to carry."""
    if not (endpoint.owned and balancer.type == "application"):
        return ()
    key, props = f"{endpoint.key}/web-acl", {"ResourceArn": endpoint.id}
    if waf := balancer.waf:
        props["WebACLArn"] = None if waf.lower() == "none" else builder.look("web_acl", waf, path)["id"]
    options = Options(serves=endpoint.key)
    builder.add(key, "web_acl", endpoint.name, props, options=options, parent=endpoint.key)
    return (key,)


def secret(builder: Builder, name: str, key: str | None, path: str, use: str) -> Props:
    """Says where a value is. Every run asks again, so that a rotation is a change."""
    fact = builder.look("listener_secret", name, path, f"{use} {key or ''}", Freshness.FOLLOWED)
    return present(SecretId=fact["id"], JsonKey=key, VersionId=fact.get("version"))


def signed_in(builder: Builder, sign_in: Authenticate | None, field: str, route: Props, path: str) -> Props:
    """The props for a route's actions, which go under `field`."""
    if not sign_in:
        return {field: [route]}
    if sign_in.method:
        return {field: [route], NO_SIGN_IN: True}
    return {field: [_action(builder, sign_in, path) | {"Order": 1}, route | {"Order": 2}]}


def _action(builder: Builder, sign_in: Authenticate, path: str) -> Props:
    if oidc := sign_in.oidc:
        held, path = oidc.client_secret, f"{path}.oidc.client_secret"
        config = present(
            Issuer=oidc.issuer,
            AuthorizationEndpoint=oidc.authorization_endpoint,
            TokenEndpoint=oidc.token_endpoint,
            UserInfoEndpoint=oidc.user_info_endpoint,
            ClientId=oidc.client_id,
            ClientSecret=held and secret(builder, held.secret, held.key, path, "client"),
        )
        return {"Type": "authenticate-oidc", "AuthenticateOidcConfig": config | _session(oidc)}
    if pool := sign_in.cognito:
        config = {
            "UserPoolArn": pool.user_pool,
            "UserPoolClientId": pool.client_id,
            "UserPoolDomain": pool.domain,
        }
        return {"Type": "authenticate-cognito", "AuthenticateCognitoConfig": config | _session(pool)}
    assert sign_in.jwt, "the reader requires one kind of sign-in"
    claims = [
        {"Name": name, "Format": claim.format, "Values": claim.values}
        for name, claim in sign_in.jwt.claims.items()
    ]
    config = present(
        Issuer=sign_in.jwt.issuer, JwksEndpoint=sign_in.jwt.jwks_endpoint, AdditionalClaims=claims or None
    )
    return {"Type": "jwt-validation", "JwtValidationConfig": config}


def _session(session: Session) -> Props:
    return present(
        Scope=session.scope,
        SessionCookieName=session.session_cookie,
        SessionTimeout=session.session_timeout,
        OnUnauthenticatedRequest=session.on_unauthenticated,
        AuthenticationRequestExtraParams=session.extra_params or None,
    )


def mutual_authentication(builder: Builder, mutual: MutualTls, path: str) -> Props:
    if mutual.mode != "verify":
        return {"Mode": "off" if mutual.mode == "none" else mutual.mode}
    filters = [
        {"Field": one.field, "Action": "accept", "MatchType": one.match, "Value": one.value}
        for one in mutual.identities or ()
    ]
    return present(
        Mode="verify",
        TrustStoreArn=builder.look("trust_store", str(mutual.trust_store), f"{path}.trust_store")["id"],
        IgnoreClientCertificateExpiry=mutual.ignore_expiry,
        AdvertiseTrustStoreCaNames="on" if mutual.advertise_ca_names else "off",
        ClientCertificateIdentityFilters=None if mutual.identities is None else filters,
    )
