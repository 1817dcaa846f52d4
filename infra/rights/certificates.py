"""Writes to ACM. Validation records need no right beyond those of any record."""

from collections.abc import Iterator

from infra.options import Options
from infra.rights.statements import (
    Condition,
    Place,
    Statement,
    allow,
    owned_by,
    tagged_for,
    tagged_for_no_other_than,
    unowned_or_owned_by,
)


def building(options: Options, place: Place) -> Iterator[Statement]:
    name = options.installation
    yield allow("acm", "RequestCertificate", ["*"], tagged_for(name))
    # A request with tags needs this too, and IAM cannot tell it from tagging a certificate that exists.
    claimable = unowned_or_owned_by(name, *options.former_installations)
    yield allow("acm", "AddTagsToCertificate", _all(place), tagged_for(name), claimable)
    yield allow("acm", "AddTagsToCertificate", _all(place), owned_by(name), tagged_for_no_other_than(name))


def removing(place: Place, ours: Condition) -> Iterator[Statement]:
    yield allow("acm", "DeleteCertificate RemoveTagsFromCertificate", _all(place), ours)


def _all(place: Place) -> list[str]:
    return place.anywhere("acm", "certificate/*")
