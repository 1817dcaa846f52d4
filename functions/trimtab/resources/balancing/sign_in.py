"""The actions ahead of a route's last one. Those that the spec does not mention stay."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from trimtab.model.graph import Props
from trimtab.resources.balancing.routing import (
    ACTION_CONFIGS,
    OIDC,
    in_order,
    plain_actions,
    same_actions,
    sign_ins,
    weights,
)
from trimtab.unmodelled import unmodelled

SIGN_IN = "a sign-in"
RULES_SIGN_IN = "a rule with a sign-in"
FIRST_REMOVE_IT = "to go without, first remove it with `none`, in an apply of its own"
SAY_SO = "give it `authenticate`, or `authenticate: none` to go without"


@dataclass(frozen=True)
class Actions:
    """A route's actions: as the spec has them, as AWS holds them, and on the route that it replaces."""

    stated: list[Any]
    says_none: bool
    held: Sequence[Any] = ()
    replaced: Sequence[Any] = ()
    in_place: Sequence[Any] = ()  # as the spec had them when they were last written

    @property
    def is_stated(self) -> bool:
        return self.says_none or bool(sign_ins(self.stated))

    @property
    def kept(self) -> list[Any]:
        return [] if self.is_stated else sign_ins(self.held) or sign_ins(self.replaced)

    @property
    def wanted(self) -> list[Any]:
        return _numbered([*self.kept, *self.stated])

    @property
    def is_open(self) -> bool:
        """Whether it forwards with no sign-in, and the spec has not said so."""
        return bool(weights(self.stated)) and not (self.is_stated or self.kept)

    @property
    def new_secret(self) -> Props | None:
        """AWS never reads a client secret back, so only the ledger knows which one it has."""
        secret = _client_secret(self.stated)
        return secret if secret != _client_secret(self.in_place) else None

    def differ(self, outside_weights: bool) -> bool:
        return not same_actions(self.held, self.wanted, outside_weights)

    @property
    def opens(self) -> bool:
        before = self.held or self.replaced
        is_weaker = not self.still_keeps_out or _loses_a_claim(before, self.wanted)
        return _keeps_out(before) and is_weaker and self._forwards

    @property
    def still_keeps_out(self) -> bool:
        return _keeps_out(self.wanted)

    @property
    def closes(self) -> bool:
        return bool(sign_ins(self.wanted)) and plain_actions(sign_ins(self.held)) != plain_actions(
            sign_ins(self.wanted)
        )

    @property
    def _forwards(self) -> bool:
        return bool(weights(self.stated))

    @property
    def obstacle(self) -> str | None:
        """Why they cannot be written."""
        if names := unfamiliar([*self.held, *self.replaced]):
            return not_understood(names)
        config = _oidc(self.wanted)
        if config is None or "ClientSecret" in config or _oidc(self.held) is not None:
            return None
        if self.kept:
            return f"AWS never gives out the client secret of its sign-in, so that cannot move; {SAY_SO}"
        return "it has no OIDC sign-in whose secret could stay; give `client_secret`"

    def request(self) -> list[Any]:
        return resendable(self.wanted)


def resendable(actions: Sequence[Any]) -> list[Any]:
    return [
        action | {OIDC: action[OIDC] | {"UseExistingClientSecret": True}}
        if OIDC in action and "ClientSecret" not in action[OIDC]
        else action
        for action in actions
    ]


def unfamiliar(actions: Sequence[Any]) -> list[str]:
    """The types and fields that AWS has added since this release."""
    types = [action["Type"] for action in actions if action["Type"] not in ACTION_CONFIGS]
    return types or list(unmodelled(list(actions)))


def not_understood(names: Sequence[str]) -> str:
    return (
        f"it has {', '.join(names)}, which this release does not know and would lose;"
        " upgrade Trimtab, or remove that by hand"
    )


def _numbered(actions: list[Any]) -> list[Any]:
    return [one | {"Order": order} for order, one in enumerate(actions, 1)] if actions[1:] else actions


def _oidc(actions: Sequence[Any]) -> Any:
    return next((action[OIDC] for action in actions if OIDC in action), None)


def _client_secret(actions: Sequence[Any]) -> Any:
    return (_oidc(actions) or {}).get("ClientSecret")


def _loses_a_claim(before: Sequence[Any], after: Sequence[Any]) -> bool:
    """A claim that admits another value counts too."""
    asked = _token_claims(after)
    return any(name not in asked or asked[name] - values for name, values in _token_claims(before).items())


def _token_claims(actions: Sequence[Any]) -> dict[str, set[str]]:
    configs = (action.get("JwtValidationConfig", {}) for action in actions)
    return {one["Name"]: set(one["Values"]) for each in configs for one in each.get("AdditionalClaims", [])}


def _keeps_out(actions: Sequence[Any]) -> bool:
    configs = (one.get(ACTION_CONFIGS.get(one["Type"], ""), {}) for one in sign_ins(in_order(actions)))
    return any(config.get("OnUnauthenticatedRequest") != "allow" for config in configs)
