"""Which of the user's tags a node carries."""

from trimtab.spec.root import Spec


def tags_of(spec: Spec, key: str) -> dict[str, str]:
    """The deployment's, and those of each part of the spec that its key is under. The nearest wins."""
    match key.split("/"):
        case ["lb", name, "group", group, *_]:
            balancer = spec.load_balancers[name]
            return spec.tags | balancer.tags | balancer.target_groups[group].tags
        case ["lb", name, *_]:
            return spec.tags | spec.load_balancers[name].tags
        case ["db", name, *_]:
            return spec.tags | spec.databases[name].tags
        case ["zones", name]:
            return spec.tags | spec.zones[name].tags
    return dict(spec.tags)
