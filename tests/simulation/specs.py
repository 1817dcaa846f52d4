"""The simulation's three deployments: a few settings each, and the spec that they stand for."""

DEFAULTS = {
    "site": {
        "key": "main",
        "scheme": "internal",
        "allow_from": ["10.1.0.0/16"],
        "allow_443": None,  # that listener's own `allow_from`
        "open": False,
        # Guards: None leaves the field out. The first two are of the listener on 443.
        "authenticate": None,
        "mutual_tls": None,
        "waf": None,
        "rewrite": False,  # a rule on 443 that has a regex and a rewrite, and an attribute beside it
        "protected": False,
        "names": ["site"],
        "listeners": [80],
        "group": "app",
        "port": 8080,
        "targets": [],
        "green_targets": ["10.0.10.9"],
        "weights": None,  # of the first group and green, on the listeners' own action
        "rules": {},  # by paths, with commas between: a status, "first", "green" or "external"
    },
    "guest": {"names": ["guest"], "group": "app", "port": 8080, "targets": []},
    "data": {
        "key": "orders",
        "on_delete": "retain",
        "protected": False,
        "allow_from": ["10.1.0.0/16"],
        "names": [],
    },
}
WEB_ACL = "shield"
_JWT = {"jwt": {"issuer": "ours", "jwks_endpoint": "https://id.example.net/keys"}}
_SUBNETS = ["private-a", "private-b"]
# Each poll of a wait that is bound to fail costs CPU.
_TIMEOUTS = {"healthy": 45, "retire": 120}
# For a deployment that has the setting `on_failure`.
_SHIFT = {"steps": [20], "bake": 60, "max_error_rate": "1%", "patience": 240}


def build(name, settings):
    parts = {"site": _site, "guest": _guest, "data": _data}[name](settings)
    shifts = {"shift": _SHIFT, "on_failure": settings["on_failure"]} if settings.get("on_failure") else {}
    return {"version": 1, "name": name, "timeouts": _TIMEOUTS, **shifts, **parts}


def uses_green(settings):
    return bool(settings.get("weights") or {"green", "external"} & set(settings.get("rules", {}).values()))


def _hosts(settings):
    return [f"{label}.example.com" for label in settings["names"]]


def _group(port, targets):
    return {"target_type": "ip", "port": port, "targets": targets, "drain": 5}


def _action(choice, first):
    if isinstance(choice, int):
        return {"fixed_response": choice}
    if choice == "external":
        return {"forward": {"groups": {first: 100, "green": 0}, "weights": "external"}}
    return {"forward": first if choice == "first" else choice}


def _site(settings):
    first, weights = settings["group"], settings["weights"]
    groups = {first: _group(settings["port"], settings["targets"])}
    if uses_green(settings):
        groups["green"] = _group(8080, settings["green_targets"])
    if settings["open"]:
        groups = {key: group | {"open": ["app-servers"]} for key, group in groups.items()}
    forward = {"groups": {first: weights[0], "green": weights[1]}} if weights else first
    rules = [{"paths": paths.split(","), **_action(to, first)} for paths, to in settings["rules"].items()]
    extras = {80: {"rules": rules}, 443: {"certificate": "*.example.com"}}
    if settings["allow_443"] is not None:
        extras[443]["allow_from"] = settings["allow_443"]
    extras[443] |= {
        "authenticate": _JWT if settings["authenticate"] == "jwt" else settings["authenticate"],
        "mutual_tls": settings["mutual_tls"],
    }
    if settings["rewrite"]:
        rewrite = {"path": {"regex": "^/old/(.*)", "replace": "/$1"}}
        extras[443]["rules"] = [
            {"paths": ["/old/*"], "header_regexes": {"X-Old": ".+"}, "rewrite": rewrite, "forward": first}
        ]
        extras[443]["attributes"] = {"routing.http.response.server.enabled": False}
    balancer = {
        "waf": settings["waf"],
        "scheme": settings["scheme"],
        "subnets": _SUBNETS if settings["scheme"] == "internal" else ["public-a", "public-b"],
        "allow_from": settings["allow_from"],
        "deletion_protection": settings["protected"],
        "dns": _hosts(settings),
        "listeners": [{"port": port, "forward": forward, **extras[port]} for port in settings["listeners"]],
        "target_groups": groups,
    }
    return {"load_balancers": {settings["key"]: balancer}}


def _guest(settings):
    rule = {"hosts": _hosts(settings), "forward": settings["group"]}
    balancer = {
        "existing": {"tags": {"trimtab:deployment": "site"}},
        "dns": _hosts(settings),
        "listeners": [{"port": 80, "existing": True, "rules": [rule]}],
        "target_groups": {settings["group"]: _group(settings["port"], settings["targets"])},
    }
    return {"load_balancers": {"shared": balancer}}


def _data(settings):
    database = {
        "engine": "postgres",
        "instance_class": "db.t4g.medium",
        "subnets": _SUBNETS,
        "allow_from": settings["allow_from"],
        "on_delete": settings["on_delete"],
        "deletion_protection": settings["protected"],
    }
    records = [{"name": host, "database": settings["key"], "ttl": 60} for host in _hosts(settings)]
    return {"databases": {settings["key"]: database}, "records": records}
