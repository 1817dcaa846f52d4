"""Valid specs of all three types, drawn from a seeded generator."""

from random import Random

CERTIFICATES = ("*.example.com", "legacy", "spare")  # the last two are for the test to upload
TYPES = ("application", "network", "classic")

_SERVES = {
    "TCP": ("TCP", "TCP_UDP"),
    "TLS": ("TCP", "TLS"),
    "UDP": ("UDP", "TCP_UDP"),
    "TCP_UDP": ("TCP_UDP",),
}
_CONDITIONS = {
    "hosts": ["a.example.com", "*.b.example.com"],
    "headers": {"X-Env": "qa"},
    "methods": "GET",
    "query": {"v": "1"},
    "source_ips": "10.0.0.0/8",
}


class Specs(Random):
    """Names and ports come from small pools, so that two specs share some parts and differ in others."""

    def spec(self, kind):
        balancer = {"type": kind, "subnets": [self.choice(("public-", "private-")) + zone for zone in "ab"]}
        balancer |= self.some_of(
            scheme=self.choice(("internal", "internet-facing")),
            allow_from=self.subset(["10.0.0.0/8", "192.168.1.1", "::/0"]),
            access_logs={"bucket": "logs", **self.some_of(prefix="a/b")},
            dns=[
                {"name": f"{label}.example.com", "type": self.choice(("alias", "CNAME"))}
                for label in self.subset(["one", "two"])
            ],
        )
        balancer |= getattr(self, kind)()
        tags = self.some_of(team=self.choice("ab"), stage="test")
        return {"version": 1, "name": "app", "tags": tags, "load_balancers": {"main": balancer}}

    def some_of(self, **fields):
        return {name: value for name, value in fields.items() if self.random() < 0.5}

    def subset(self, items, least=0):
        return self.sample(items, self.randint(least, len(items)))

    def tls(self, newest=3):
        return {
            "certificate": self.choice(CERTIFICATES),
            **self.some_of(tls_policy=f"tls1.{self.randint(0, newest)}"),
        }

    def check(self, protocols):
        protocol = self.choice(protocols)
        check = self.some_of(interval=self.randint(5, 300), healthy_threshold=self.randint(2, 10), port=9000)
        return {"protocol": protocol, **check, **(self.some_of(path="/up") if "HTTP" in protocol else {})}

    def group(self, protocol, checks):
        pool = self.choice((["app-1", "app-2"], ["app-1", "app-2"], ["10.0.10.5", "10.0.11.5"]))
        group = {"protocol": protocol, "port": self.choice((80, 80, 8080)), "targets": self.subset(pool, 1)}
        return group | self.some_of(drain=self.randint(0, 600), health_check=self.check(checks))

    def cookie(self):
        return self.choice(
            ({"type": "lb_cookie", "duration": self.randint(1, 9999)}, {"type": "app_cookie", "cookie": "S"})
        )

    def application(self):
        groups = {
            name: self.group(self.choice(("HTTP", "HTTP", "HTTPS")), ("HTTP", "HTTPS"))
            | self.some_of(
                stickiness=self.cookie(), attributes={"load_balancing.cross_zone.enabled": "false"}
            )
            for name in self.subset(["a", "b", "c"], 1)
        }
        for group in groups.values():
            if "stickiness" in group:  # AWS has no stickiness without cross-zone balancing
                group.pop("attributes", None)
            elif self.random() < 0.3:
                group["protocol_version"] = self.choice(("HTTP2", "GRPC"))
        listeners = []
        for port in self.subset([80, 443], 1):
            secure = self.random() < 0.5
            usable = {
                name: group for name, group in groups.items() if secure or "protocol_version" not in group
            }
            listener = {"port": port, "protocol": "HTTPS" if secure else "HTTP", **self.action(usable)}
            if secure:
                listener |= self.tls() | {"extra_certificates": self.subset(CERTIFICATES)}
            listeners.append(listener | {"rules": self.rules(usable)})
        settings = self.some_of(
            idle_timeout=self.randint(1, 4000),
            ip_address_type="dualstack",
            attributes={"routing.http2.enabled": False},
        )
        return {"listeners": listeners, "target_groups": groups, **settings}

    def rules(self, groups):
        paths = self.subset(["/a", "/b/*", "/c", "/d"])
        priorities = sorted(self.sample(range(10, 100, 10), len(paths)))
        return [
            {"paths": path, **dict(self.sample(list(_CONDITIONS.items()), self.randint(0, 2)))}
            | self.some_of(priority=priority)
            | self.action(groups)
            for path, priority in zip(paths, priorities, strict=True)
        ]

    def action(self, groups):
        if not groups or self.random() < 0.3:
            redirect = {"host": "example.org", **self.some_of(status=302, query="a=b")}
            return self.choice(
                ({"redirect": redirect}, {"fixed_response": {"status": 404, **self.some_of(body="no")}})
            )
        names = self.subset(list(groups), 1)
        forward = {"groups": {name: self.randint(index == 0, 3) for index, name in enumerate(names)}}
        if len(names) > 1 and (any("stickiness" in groups[name] for name in names) or self.random() < 0.3):
            forward["stickiness"] = self.randint(1, 9999)
        return {"forward": forward}

    def network(self):
        listeners, groups = [], {}
        for port in self.subset([53, 80, 443], 1):
            protocol = self.choice(list(_SERVES))
            group = self.group(self.choice(_SERVES[protocol]), ("TCP", "HTTP", "HTTPS"))
            group |= self.some_of(proxy_protocol=True)
            listener = {"port": port, "protocol": protocol, "forward": f"p{port}"}
            if protocol == "TLS":
                listener |= self.tls() | self.some_of(
                    alpn="HTTP2Optional", extra_certificates=self.subset(CERTIFICATES)
                )
            else:
                group |= self.some_of(stickiness="source_ip")
            if "UDP" not in group["protocol"]:
                group |= self.some_of(preserve_client_ip=self.random() < 0.5)
            listeners.append(listener)
            groups[f"p{port}"] = group
        return {"listeners": listeners, "target_groups": groups, **self.some_of(cross_zone=True)}

    def classic(self):
        listeners = []
        for port in self.subset([80, 443, 8443], 1):
            protocol = self.choice(("HTTP", "HTTPS", "TCP", "SSL"))
            listener = {"port": port, "protocol": protocol, **self.some_of(target_port=8080)}
            listeners.append(listener | (self.tls(newest=2) if protocol in ("HTTPS", "SSL") else {}))
        settings = self.some_of(
            cross_zone=self.random() < 0.5,
            idle_timeout=self.randint(1, 3600),
            drain=self.choice((0, 30)),
            health_check=self.check(("TCP", "SSL", "HTTP", "HTTPS")),
        )
        if any("HTTP" in listener["protocol"] for listener in listeners):
            settings |= self.some_of(stickiness=self.cookie())
        return {"listeners": listeners, "targets": self.subset(["app-1", "app-2"], 1), **settings}
