"""Random load balancers, made straight through boto3 as a console or Terraform would make them."""

from random import Random

from tests.resources.balancing import guards, helpers

POLICIES = [
    "ELBSecurityPolicy-2016-08",
    "ELBSecurityPolicy-TLS13-1-2-2021-06",
    "ELBSecurityPolicy-TLS13-1-3-2021-06",
]
CLIENT_SECRET = "never-printed"
SERVER_HEADER = {"routing.http.response.server.enabled": "false"}


def pairs(values):
    return [{"Key": key, "Value": value} for key, value in values.items()]


class Maker:
    def __init__(self, trimtab, seed):
        self.trimtab, self.elbv2, self.elb, self.random = trimtab, trimtab.elbv2, trimtab.elb, Random(seed)
        self.seed, self.count = trimtab.seed, 0

    def pick(self, *choices):
        return self.random.choice(choices)

    def often(self):
        return self.random.random() < 0.5

    def some(self, **values):
        return {key: value for key, value in values.items() if self.often()}

    def fresh(self, stem):
        self.count += 1
        return f"{stem}-{self.count}"

    def make(self, kind):
        """Returns its name."""
        name, is_public = self.fresh(kind), self.often()
        subnets = [self.seed.subnets[f"{'public' if is_public else 'private'}-{zone}"] for zone in "ab"]
        count = self.pick(1, 2, 5) if kind != "network" else self.pick(0, 1)
        groups = [helpers.security_group(self.trimtab, self.fresh("edge")) for _ in range(count)]
        request = {"Scheme": "internet-facing" if is_public else "internal", "Tags": pairs({"team": "shop"})}
        request |= {"SecurityGroups": groups} if groups else {}
        if kind == "classic":
            self.records(*self.classic(name, request | {"Subnets": subnets}))
        else:
            self.records(*self.modern(name, kind, request, subnets))
        return name

    def modern(self, name, kind, request, subnets):
        mappings = [{"SubnetId": one} for one in subnets]
        if kind == "network" and request["Scheme"] != "internal" and self.often():
            for one in mappings:
                one["AllocationId"] = self.trimtab.ec2.allocate_address(Domain="vpc")["AllocationId"]
        reply = self.elbv2.create_load_balancer(Name=name, Type=kind, SubnetMappings=mappings, **request)
        balancer = reply["LoadBalancers"][0]
        arn, attributes = (
            balancer["LoadBalancerArn"],
            {"deletion_protection.enabled": self.pick("true", "false")},
        )
        if self.often():
            attributes |= {"access_logs.s3.enabled": "true", "access_logs.s3.bucket": "logs"}
            attributes["access_logs.s3.prefix"] = self.pick("", "edge")
        if kind == "application":
            attributes["idle_timeout.timeout_seconds"] = self.pick("60", "75", "3600")
            attributes["routing.http2.enabled"] = self.pick("true", "false")
        else:
            attributes["load_balancing.cross_zone.enabled"] = self.pick("true", "false")
        self.elbv2.modify_load_balancer_attributes(LoadBalancerArn=arn, Attributes=pairs(attributes))
        if kind == "network" and "SecurityGroups" in request:
            switch = {"EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic": self.pick("on", "off")}
            self.elbv2.set_security_groups(
                LoadBalancerArn=arn, SecurityGroups=request["SecurityGroups"], **switch
            )
        if kind == "application" and self.often():
            acl = guards.web_acl(self.trimtab.sandbox, self.fresh("acl"))
            self.trimtab.sandbox.client("wafv2").associate_web_acl(WebACLArn=acl, ResourceArn=arn)
        for port in self.random.sample([80, 443, 8080, 8443], self.pick(1, 2, 3)):
            (self.application_listener if kind == "application" else self.network_listener)(arn, port)
        return balancer["DNSName"], balancer["CanonicalHostedZoneId"]

    def tls(self, protocol):
        certificates = [{"CertificateArn": self.seed.certificate}]
        return {
            "Protocol": protocol,
            "Certificates": certificates,
            **self.some(SslPolicy=self.pick(*POLICIES), MutualAuthentication=self.mutual_tls(protocol)),
        }

    def mutual_tls(self, protocol):
        if protocol == "HTTPS" and self.often():
            return {"Mode": self.pick("off", "passthrough")}
        options = self.some(IgnoreClientCertificateExpiry=True, AdvertiseTrustStoreCaNames="on")
        return {
            "Mode": "verify",
            "TrustStoreArn": guards.trust_store(self.trimtab, self.fresh("ca")),
            **options,
        }

    def sign_in(self):
        session = self.some(
            Scope="openid email",
            SessionCookieName="sso",
            SessionTimeout=3600,
            OnUnauthenticatedRequest=self.pick("deny", "allow"),
            AuthenticationRequestExtraParams={"prompt": "login"},
        )
        issuer = "https://id.example.net"
        oidc = {f"{one}Endpoint": f"{issuer}/{one}" for one in ("Authorization", "Token", "UserInfo")}
        oidc |= {"Issuer": issuer, "ClientId": "007", "ClientSecret": CLIENT_SECRET}
        pool = "arn:aws:cognito-idp:us-east-1:123456789012:userpool/us-east-1_a"
        cognito = {"UserPoolArn": pool, "UserPoolClientId": "app", "UserPoolDomain": "shop"}
        claim = {"Name": "aud", "Format": self.pick("single-string", "string-array"), "Values": ["shop"]}
        jwt = {"Issuer": issuer, "JwksEndpoint": f"{issuer}/keys", **self.some(AdditionalClaims=[claim])}
        return self.pick(
            {"Type": "authenticate-oidc", "AuthenticateOidcConfig": oidc | session},
            {"Type": "authenticate-cognito", "AuthenticateCognitoConfig": cognito | session},
            {"Type": "jwt-validation", "JwtValidationConfig": jwt},
        )

    def guarded(self, actions, is_secure, usual):
        sign_in = self.pick(None, usual, usual, self.sign_in()) if is_secure else None
        return [sign_in | {"Order": 1}, actions[0] | {"Order": self.pick(2, 50)}] if sign_in else actions

    def rewrites(self):
        rewrite = {"Rewrites": [{"Regex": "^/old/(.*)$", "Replace": "/$1"}]}
        host = {"Rewrites": [{"Regex": "^www\\.(.*)$", "Replace": "$1"}]}
        both = [
            {"Type": "url-rewrite", "UrlRewriteConfig": rewrite},
            {"Type": "host-header-rewrite", "HostHeaderRewriteConfig": host},
        ]
        return self.some(Transforms=self.random.sample(both, self.pick(1, 2)))

    def listener(self, balancer, port, **request):
        arn = self.elbv2.create_listener(LoadBalancerArn=balancer, Port=port, **request)["Listeners"][0][
            "ListenerArn"
        ]
        attributes = {
            "TCP": {"tcp.idle_timeout.seconds": "600"},
            "HTTPS": SERVER_HEADER,
            "HTTP": SERVER_HEADER,
        }
        if request["Protocol"] in attributes and self.often():
            self.elbv2.modify_listener_attributes(
                ListenerArn=arn, Attributes=pairs(attributes[request["Protocol"]])
            )
        if "Certificates" in request and self.often():
            extra = helpers.acm_certificate(self.trimtab, "shop.example.org")
            self.elbv2.add_listener_certificates(ListenerArn=arn, Certificates=[{"CertificateArn": extra}])
        return arn

    def network_listener(self, balancer, port):
        protocol = self.pick("TCP", "TLS", "UDP", "TCP_UDP")
        request = {"Protocol": protocol}
        if protocol == "TLS":
            request = self.tls("TLS") | self.some(AlpnPolicy=["HTTP2Preferred"])
        group = self.group("TCP" if protocol == "TLS" else protocol, may_stick=protocol != "TLS")
        self.listener(
            balancer, port, DefaultActions=[{"Type": "forward", "TargetGroupArn": group}], **request
        )

    def application_listener(self, balancer, port):
        is_secure, usual = self.pick(True, True, False), self.sign_in()
        request = self.tls("HTTPS") if is_secure else {"Protocol": "HTTP"}
        arn = self.listener(
            balancer, port, DefaultActions=self.guarded(self.actions(is_secure), is_secure, usual), **request
        )
        for priority in self.random.sample(range(1, 50000), self.pick(1, 3)):
            actions = self.actions(is_secure)
            self.elbv2.create_rule(
                ListenerArn=arn,
                Priority=priority,
                Conditions=self.conditions(),
                Actions=self.guarded(actions, is_secure, usual),
                **(self.rewrites() if actions[0]["Type"] == "forward" else {}),
            )

    def conditions(self):
        word = self.fresh("x")
        every = [
            {"Field": "host-header", "Values": [f"{word}.Example.com"]},
            {"Field": "path-pattern", "PathPatternConfig": {"Values": [f"/{word}/*", "/${old}"]}},
            {
                "Field": "http-header",
                "HttpHeaderConfig": {"HttpHeaderName": "X-Tenant", "Values": [word, "no"]},
            },
            {
                "Field": "query-string",
                "QueryStringConfig": {"Values": [{"Key": "v", "Value": f"{self.count}.10"}]},
            },
            {"Field": "source-ip", "SourceIpConfig": {"Values": [f"10.{self.count}.0.0/16"]}},
        ]
        if self.often():
            regex = {"RegexValues": [f"^{word}[0-9]+\\.?$"]}
            every[:3] = [
                {"Field": "host-header", "HostHeaderConfig": regex},
                {"Field": "path-pattern", "PathPatternConfig": regex},
                {"Field": "http-header", "HttpHeaderConfig": {"HttpHeaderName": "X-Tenant", **regex}},
            ]
        method = {"Field": "http-request-method", "HttpRequestMethodConfig": {"Values": ["POST"]}}
        return self.random.sample(every, self.pick(1, 2)) + [method] * self.often()

    def actions(self, is_secure):
        kind = self.pick("forward", "forward", "weighted", "redirect", "fixed")
        if kind == "forward":
            return [{"Type": "forward", "TargetGroupArn": self.http_group(is_secure)}]
        if kind == "weighted":
            groups = [
                {"TargetGroupArn": self.group("HTTP"), "Weight": one} for one in (3, self.pick(0, 3, 7))
            ]
            sticky = self.some(TargetGroupStickinessConfig={"Enabled": True, "DurationSeconds": 90})
            return [{"Type": "forward", "ForwardConfig": {"TargetGroups": groups, **sticky}}]
        if kind == "redirect":
            config = {"Host": "www.#{host}", "StatusCode": self.pick("HTTP_301", "HTTP_302")}
            config |= self.some(Protocol="HTTPS", Port="443", Path="/new/#{path}", Query=self.pick("", "a=1"))
            return [{"Type": "redirect", "RedirectConfig": config}]
        body = self.pick("no", '{"a": "${b}"}', " two\nlines: é ", "007")
        config = {"StatusCode": "503", "ContentType": self.pick("text/plain", "text/html")}
        return [{"Type": "fixed-response", "FixedResponseConfig": config | self.some(MessageBody=body)}]

    def http_group(self, is_secure):
        if self.random.random() < 0.2:
            return self.lambda_group()
        version = self.pick("HTTP1", "HTTP2", "GRPC") if is_secure else "HTTP1"
        return self.group(self.pick("HTTP", "HTTPS"), version, may_stick=True)

    def lambda_group(self):
        name = self.fresh("function")
        check = self.pick({}, {"HealthCheckEnabled": True, "HealthCheckPath": "/up"})
        reply = self.elbv2.create_target_group(Name=name, TargetType="lambda", **check)
        arn, function = reply["TargetGroups"][0]["TargetGroupArn"], helpers.function(self.trimtab, name)
        self.trimtab.sandbox.client("lambda").add_permission(
            FunctionName=function,
            StatementId="by-hand",
            Action="lambda:InvokeFunction",
            Principal="elasticloadbalancing.amazonaws.com",
            SourceArn=arn,
        )
        self.elbv2.register_targets(TargetGroupArn=arn, Targets=[{"Id": function}])
        return arn

    def group(self, protocol, version="HTTP1", may_stick=False):
        is_http, target_type = protocol.startswith("HTTP"), self.pick("instance", "ip")
        request = self.some(
            HealthCheckPort="9000",
            HealthCheckIntervalSeconds=self.pick(15, 120),
            HealthCheckTimeoutSeconds=self.pick(2, 10),
            HealthyThresholdCount=self.pick(2, 3),
            UnhealthyThresholdCount=self.pick(2, 9),
        )
        if is_http or self.often():
            matcher = {"GrpcCode": "0-5"} if version == "GRPC" else {"HttpCode": self.pick("200,302", "204")}
            request |= {"HealthCheckProtocol": self.pick("HTTP", "HTTPS")}
            request |= self.some(HealthCheckPath="/ping?deep=1", Matcher=matcher)
        request |= {"ProtocolVersion": version} if is_http else {}
        arn = self.elbv2.create_target_group(
            Name=self.fresh("group"),
            Protocol=protocol,
            Port=8080,
            VpcId=self.seed.vpc,
            TargetType=target_type,
            **request,
        )["TargetGroups"][0]["TargetGroupArn"]
        self.group_attributes(arn, protocol, may_stick)
        ids = ["10.0.10.7", "10.0.11.8"] if target_type == "ip" else list(self.seed.instances.values())
        if targets := [{"Id": one, **self.some(Port=9090)} for one in ids if self.often()]:
            self.elbv2.register_targets(TargetGroupArn=arn, Targets=targets)
        if target_type == "instance" and self.random.random() < 0.2:
            helpers.scaling_group(self.trimtab, self.fresh("fleet"), 1, TargetGroupARNs=[arn])
        return arn

    def group_attributes(self, arn, protocol, may_stick):
        attributes = {"deregistration_delay.timeout_seconds": self.pick("0", "45", "300")}
        kind = self.pick("lb_cookie", "app_cookie") if protocol.startswith("HTTP") else "source_ip"
        if may_stick and self.often():
            attributes |= {"stickiness.enabled": "true", "stickiness.type": kind}
            attributes |= {"stickiness.app_cookie.cookie_name": "sid"} if kind == "app_cookie" else {}
            if kind != "source_ip":
                attributes[f"stickiness.{kind}.duration_seconds"] = self.pick("600", "86400")
        if protocol == "TCP":
            attributes["proxy_protocol_v2.enabled"] = self.pick("true", "false")
            attributes["preserve_client_ip.enabled"] = self.pick("true", "false")
        elif protocol.startswith("HTTP"):
            attributes["slow_start.duration_seconds"] = self.pick("0", "60")
        self.elbv2.modify_target_group_attributes(TargetGroupArn=arn, Attributes=pairs(attributes))

    def classic(self, name, request):
        elb, named = self.elb, {"LoadBalancerName": name}
        routes = [
            (80, "HTTP", "HTTP", 8080),
            (443, "HTTPS", "HTTPS", 443),
            (25, "TCP", "TCP", 25),
            (465, "SSL", "TCP", 25),
        ]
        listeners = [
            {"LoadBalancerPort": port, "Protocol": outer, "InstanceProtocol": inner, "InstancePort": target}
            | ({"SSLCertificateId": self.seed.certificate} if port > 400 else {})
            for port, outer, inner, target in self.random.sample(routes, self.pick(1, 3, 4))
        ]
        elb.create_load_balancer(Listeners=listeners, **named, **request)
        self.classic_policies(named, listeners)
        check = {
            "Target": self.pick("TCP:25", "SSL:443", "HTTP:8080/", "HTTPS:443/up"),
            "Timeout": self.pick(3, 5),
        }
        check |= {
            "Interval": self.pick(10, 30),
            "HealthyThreshold": self.pick(3, 10),
            "UnhealthyThreshold": 2,
        }
        elb.configure_health_check(HealthCheck=check, **named)
        attributes = self.some(
            CrossZoneLoadBalancing={"Enabled": True},
            ConnectionDraining={"Enabled": True, "Timeout": 45},
            AccessLog={"Enabled": True, "S3BucketName": "logs", "EmitInterval": self.pick(5, 60)},
            AdditionalAttributes=pairs({"elb.http.desyncmitigationmode": "strictest"}),
        )
        attributes["ConnectionSettings"] = {"IdleTimeout": self.pick(60, 400)}
        elb.modify_load_balancer_attributes(LoadBalancerAttributes=attributes, **named)
        if instances := [{"InstanceId": one} for one in self.seed.instances.values() if self.often()]:
            elb.register_instances_with_load_balancer(Instances=instances, **named)
        if self.often():
            helpers.scaling_group(self.trimtab, self.fresh("fleet"), 1, LoadBalancerNames=[name])
        described = helpers.classic(self.trimtab, name)
        return described["DNSName"], described["CanonicalHostedZoneNameID"]

    def classic_policies(self, named, listeners):
        elb = self.elb
        reference = {
            "Reference-Security-Policy": self.pick(
                "ELBSecurityPolicy-TLS-1-2-2017-01", "ELBSecurityPolicy-2015-05"
            )
        }
        for policy, attributes in (("console", reference), ("custom", {"Protocol-TLSv1.2": "true"})):
            listed = [{"AttributeName": key, "AttributeValue": value} for key, value in attributes.items()]
            elb.create_load_balancer_policy(
                PolicyName=policy, PolicyTypeName="SSLNegotiationPolicyType", PolicyAttributes=listed, **named
            )
        elb.create_lb_cookie_stickiness_policy(
            PolicyName="lb", **self.some(CookieExpirationPeriod=60), **named
        )
        elb.create_app_cookie_stickiness_policy(PolicyName="app", CookieName="sid", **named)
        if any(one["Protocol"] == "TCP" for one in listeners):
            proxy = [{"AttributeName": "ProxyProtocol", "AttributeValue": "true"}]
            elb.create_load_balancer_policy(
                PolicyName="proxy", PolicyTypeName="ProxyProtocolPolicyType", PolicyAttributes=proxy, **named
            )
            elb.set_load_balancer_policies_for_backend_server(InstancePort=25, PolicyNames=["proxy"], **named)
        for listener in listeners:
            names = self.pick([], ["console"], ["custom"]) if "SSLCertificateId" in listener else []
            names += self.pick([], ["lb"], ["lb"], ["app"]) if "HTTP" in listener["Protocol"] else []
            if names:
                port = listener["LoadBalancerPort"]
                elb.set_load_balancer_policies_of_listener(LoadBalancerPort=port, PolicyNames=names, **named)

    def records(self, host, zone):
        for _ in range(self.pick(0, 1, 2)):
            alias = {
                "DNSName": self.pick("", "dualstack.") + host,
                "HostedZoneId": zone,
                "EvaluateTargetHealth": self.often(),
            }
            cname = {"Type": "CNAME", "TTL": self.pick(60, 300), "ResourceRecords": [{"Value": host}]}
            record = self.pick(cname, {"Type": "A", "AliasTarget": alias})
            record |= self.pick(
                {}, {"SetIdentifier": "blue", "Weight": 0}, {"SetIdentifier": "1", "Region": "us-east-1"}
            )
            name = f"{self.pick('', '*.')}{self.fresh('site')}.example.com"
            self.trimtab.change_record("CREATE", {"Name": name, **record})
