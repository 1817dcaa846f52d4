"""Ownership tags. A stored format: see docs/formats.md."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from trimtab.model.clock import from_iso, iso
from trimtab.model.names import derive_name, is_derived

INSTALLATION_TAG = "trimtab:installation"
DEPLOYMENT_TAG = "trimtab:deployment"
RESOURCE_TAG = "trimtab:resource"
CREATED_TAG = "trimtab:created"  # when the revision that created it was admitted
RETAINED_TAG = "trimtab:retained"  # left in place on purpose, so never an orphan
KEEP_TAG = "trimtab:keep"
OWNERSHIP_TAGS = (INSTALLATION_TAG, DEPLOYMENT_TAG, RESOURCE_TAG, CREATED_TAG)
CLOUDFORMATION_TAG = "aws:cloudformation:stack-name"


@dataclass(frozen=True)
class Owner:
    installation: str
    deployment: str

    @classmethod
    def of(cls, tags: Mapping[str, str]) -> "Owner | None":
        if INSTALLATION_TAG in tags and DEPLOYMENT_TAG in tags:
            return cls(tags[INSTALLATION_TAG], tags[DEPLOYMENT_TAG])
        return None

    def tags(self, key: str, created: float) -> dict[str, str]:
        return {
            INSTALLATION_TAG: self.installation,
            DEPLOYMENT_TAG: self.deployment,
            RESOURCE_TAG: key,
            CREATED_TAG: iso(created),
        }

    def name(self, key: str, label: str, immutable: object, limit: int = 32) -> str:
        return derive_name(self.installation, self.deployment, key, label, immutable, limit)

    def derived(self, name: str, key: str) -> bool:
        return is_derived(name, self.installation, self.deployment, key)

    def __str__(self) -> str:
        return f"deployment {self.deployment} of installation {self.installation}"


def describe_owner(owner: Owner | None) -> str:
    return f"belongs to {owner}" if owner else "was not made by Trimtab"


def describe_guests(owners: Mapping[Any, Owner | None]) -> str:
    """Each place, with whose it is, and the way out."""
    listed = [f"{place} ({owner})" if owner else str(place) for place, owner in owners.items()]
    return f"{', '.join(listed[:10])}{' and more' * (len(listed) > 10)}; move or remove them first"


def created_at(tags: Mapping[str, str]) -> int | None:
    try:
        return from_iso(tags[CREATED_TAG])
    except (KeyError, ValueError):
        return None
