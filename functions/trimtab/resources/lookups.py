"""Finds what a spec refers to and does not own. Each finder answers a fact, or says why it cannot."""

from collections import defaultdict
from collections.abc import Sequence

from trimtab.aws import Aws, concurrently
from trimtab.model.lookups import Answer, Lookup
from trimtab.resources.registry import FINDERS


def look_up(aws: Aws, lookups: Sequence[Lookup]) -> list[Answer]:
    groups = defaultdict(list)
    for lookup in lookups:
        groups[lookup.kind, lookup.region].append(lookup)

    def find(group: list[Lookup]) -> dict[str, Answer]:
        answers = FINDERS[group[0].kind](aws.in_region(group[0].region), group)
        return {lookup.key: answer for lookup, answer in zip(group, answers, strict=True)}

    answers = {key: answer for found in concurrently(find, groups.values()) for key, answer in found.items()}
    return [answers[lookup.key] for lookup in lookups]
