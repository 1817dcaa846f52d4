"""What a deployment has been asked to be, worked out from the requests and its history rows."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Wish:
    """The sum of the requests up to a revision."""

    revision: int = 0
    spec: dict | None = None
    registered: dict = field(default_factory=dict)  # the revision that added each, by group and address
    lapsed: frozenset = frozenset()  # registered with a group that has since gone: free to come back or not
    deregistered: frozenset = frozenset()
    policies: dict = field(default_factory=dict)  # each database, as in the newest spec that had it

    @property
    def balancer(self):
        return next(iter((self.spec or {}).get("load_balancers", {}).values()), {})

    @property
    def groups(self):
        return self.balancer.get("target_groups", {})

    @property
    def databases(self):
        return (self.spec or {}).get("databases", {})

    @property
    def listeners(self):
        return {listener["port"]: listener for listener in self.balancer.get("listeners", [])}

    def allow_from(self, port):
        return self.listeners.get(port, {}).get("allow_from", self.balancer.get("allow_from", []))

    def targets(self, key):
        if key not in self.groups:
            return set()
        return {
            *self.groups[key]["targets"],
            *(address for group, address in self.registered if group == key),
        }

    def rule_for(self, name, port, path):
        """The spec's rule or listener that answers a request, if it has that route at all."""
        listener = self.listeners.get(port)
        if not listener or name not in self.balancer["dns"]:
            return None
        for rule in listener.get("rules", []):
            if name in rule.get("hosts", [name]) and path in rule.get("paths", [path]):
                return rule
        return None if listener.get("existing") else listener


def weights_of(rule):
    forward = rule.get("forward", {"groups": {}})
    return {forward: 1} if isinstance(forward, str) else forward["groups"]


def is_external(rule):
    return isinstance(rule.get("forward"), dict) and rule["forward"].get("weights") == "external"


class Wishes:
    def __init__(self, read_rows):
        self._read_rows = read_rows
        self._accepted = {}  # requests by revision; a rollback's has the spec that it stands for
        self._lapses = {}  # by group: the newest revision when it went
        self.rows = []
        self.paused = False

    @property
    def newest(self):
        return max(self._accepted, default=0)

    def refresh(self):
        self.rows = self._read_rows()
        for row in self.rows:  # nobody sends these
            if row["cause"] == "revert" and row["number"] not in self._accepted:
                self._accepted[row["number"]] = {"action": "revert", "spec": self._last_good(row["number"])}

    def _last_good(self, before):
        good = max(
            row["number"] for row in self.rows if row["outcome"] == "converged" and row["number"] < before
        )
        return self.since(good)[0].spec

    def admit(self, request, rows_before):
        """Returns the revision that history has gained for a request, if any."""
        self.refresh()
        known = {row["number"] for row in rows_before}
        added = [row for row in self.rows if row["number"] not in known and row["cause"] == request["action"]]
        if not added:
            return None
        if request["action"] == "rollback":
            request = request | {"spec": self._earlier_spec(rows_before)}
        self._accepted[added[0]["number"]] = request
        return added[0]["number"]

    def lapse(self, key):
        self._lapses[key] = self.newest

    def all(self):
        """Oldest first, less those whose plan was refused."""
        outcomes = {row["number"]: row["outcome"] for row in self.rows}
        wishes = [Wish()]
        for revision, request in sorted(self._accepted.items()):
            if outcomes.get(revision) != "refused":
                wish = _after(wishes[-1], revision, request)
                wishes.append(self._less_lapsed(wish, outcomes.get(revision) in ("converged", "destroyed")))
        return wishes

    def since(self, revision):
        """The wish in force at that revision, and every later one."""
        wishes = self.all()
        return wishes[sum(wish.revision <= revision for wish in wishes) - 1 :]

    def _less_lapsed(self, wish, carried_out):
        lapsed = {
            (key, address)
            for (key, address), revision in wish.registered.items()
            if revision <= self._lapses.get(key, 0) or (carried_out and key not in wish.groups)
        }
        registered = {
            target: revision for target, revision in wish.registered.items() if target not in lapsed
        }
        return replace(wish, registered=registered, lapsed=wish.lapsed | lapsed)

    def _earlier_spec(self, rows):
        """A rollback goes to the latest spec that converged and differs from the one in force."""
        converged = [self.since(row["number"])[0].spec for row in rows if row["outcome"] == "converged"]
        return next((spec for spec in reversed(converged) if spec != self.all()[-1].spec), None)


def _after(wish, revision, request):
    wish = replace(wish, revision=revision)
    if "targets" not in request:
        wish = replace(wish, spec=request.get("spec"))
        return replace(wish, policies=wish.policies | wish.databases)
    named = {(request["groups"][0], address) for address in request["targets"]}
    if request["action"] == "register":
        registered = wish.registered | dict.fromkeys(named, revision)
        return replace(wish, registered=registered, deregistered=wish.deregistered - named)
    registered = {target: added for target, added in wish.registered.items() if target not in named}
    return replace(
        wish, registered=registered, lapsed=wish.lapsed - named, deregistered=wish.deregistered | named
    )
