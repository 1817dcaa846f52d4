"""A listener's check of client certificates. One that the spec does not mention stays."""

from collections.abc import Mapping
from typing import Any

from trimtab.model.graph import Props, pick
from trimtab.unmodelled import UNMODELLED

MUTUAL_TLS = "mutual TLS"
FIELD = "MutualAuthentication"

_FILTERS = "ClientCertificateIdentityFilters"
_VERIFYING: Props = {"IgnoreClientCertificateExpiry": False, "AdvertiseTrustStoreCaNames": "off"}
_STRENGTH = ("off", "passthrough", "verify")


def plain(config: Mapping[str, Any] | None) -> Props:
    """Comparable, and as a write takes it."""
    config = {"Mode": "off", **(config or {})}
    if config["Mode"] != "verify":
        return pick(config, "Mode", UNMODELLED)
    filters = {_FILTERS: config[_FILTERS]} if config.get(_FILTERS) else {}
    return _VERIFYING | pick(config, "Mode", "TrustStoreArn", UNMODELLED, *_VERIFYING) | filters


def wanted(stated: Props | None, held: Props) -> Props:
    return held if stated is None else plain(pick(held, _FILTERS) | stated)


def is_on(config: Props) -> bool:
    return bool(config["Mode"] != "off")


def is_weaker(before: Props, after: Props) -> bool:
    if before["Mode"] != after["Mode"]:
        return before["Mode"] not in _STRENGTH[: _STRENGTH.index(after["Mode"])]
    ignores = [one.get("IgnoreClientCertificateExpiry", False) for one in (before, after)]
    return ignores == [False, True] or (_FILTERS in before and _FILTERS not in after)


def request(before: Props, after: Props) -> Props:
    """Filters that go are sent as an empty list, in case AWS keeps what is left out."""
    return {_FILTERS: [], **after} if _FILTERS in before and after["Mode"] == "verify" else after
