"""A load balancer's security group is named for its key, so the key must stay while it does."""

from trimtab.model.ownership import RESOURCE_TAG
from trimtab.resources.kind import Work


def rekeying(work: Work) -> str | None:
    key = work.held.tags.get(work.held.id, {}).get(RESOURCE_TAG, work.node.key)
    if key == work.node.key or work.adopt:
        return None
    return f"it is {key}, and a new key would swap its security group while it serves; keep the key"
