"""Checks that a part's own tags fit beside those that it inherits."""

from collections.abc import Mapping

from trimtab.spec.checking import Place, check
from trimtab.spec.load_balancers import LoadBalancer
from trimtab.spec.root import MAX_TAGS, Spec

_MAX_DATABASE_TAGS = MAX_TAGS - 4  # for its on_delete, its password and the setup of a copy


@check
def check_tags(spec: Spec, at: Place) -> None:
    for each in (_load_balancers, _zones, _databases):
        each(spec, at)


@check
def _load_balancers(spec: Spec, at: Place) -> None:
    for name, balancer in spec.load_balancers.items():
        _load_balancer(spec, balancer, at["load_balancers"][name])


@check
def _load_balancer(spec: Spec, balancer: LoadBalancer, at: Place) -> None:
    _fit(balancer.tags, spec.tags, at)
    for name, group in balancer.target_groups.items():
        _fit(group.tags, spec.tags | balancer.tags, at["target_groups"][name])


@check
def _zones(spec: Spec, at: Place) -> None:
    for name, zone in spec.zones.items():
        _fit(zone.tags, spec.tags, at["zones"][name])


@check
def _databases(spec: Spec, at: Place) -> None:
    for name, database in spec.databases.items():
        _fit(database.tags, spec.tags, at["databases"][name], _MAX_DATABASE_TAGS)


def _fit(own: Mapping[str, str], inherited: Mapping[str, str], at: Place, most: int = MAX_TAGS) -> None:
    if own and (count := len({*own, *inherited})) > most:
        at["tags"].refuse(
            f"makes {count} tags with those that it inherits",
            f"keep to {most}: AWS allows 50, and the rest are Trimtab's",
        )
