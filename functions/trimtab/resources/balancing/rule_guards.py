"""Whether a change of rules would let requests around a sign-in."""

from collections.abc import Iterator, Sequence
from typing import Any

from trimtab.model.changes import Diff
from trimtab.model.entries import SETBACK
from trimtab.resources.balancing.overlaps import covers, may_overlap
from trimtab.resources.balancing.routing import sign_ins, weights
from trimtab.resources.balancing.rule_pairs import Pair, is_a_guard, keeps_out, mark, matched, priority_of
from trimtab.resources.balancing.sign_in import RULES_SIGN_IN, SAY_SO, SIGN_IN, unfamiliar
from trimtab.resources.kind import Work

# Claims, each with the mark of a rule.
STATED = "stated sign-in"  # the spec has said what its sign-in is, so it may also drop the rule
GUARDED = "guarded"  # it has one, and must not come back without
_THEIRS = "guarded by others"  # a claim, with the listener on which someone else's rule keeps requests out


def others_guard_claims(work: Work) -> dict[str, list[str]]:
    """Such a rule goes with its listener, and we cannot put it back."""
    is_our_listener = work.found and work.node.parent and not work.node.options.staged_for
    if not (is_our_listener and any(is_a_guard(rule) for rule, _ in work.held.raw.staying)):
        return {}
    return {_THEIRS: [work.node.props["ListenerArn"]], SETBACK: [_THEIRS]}


def _diff_others_guards(diff: Diff, work: Work) -> None:
    if not work.claimed(_THEIRS) - {work.node.props["ListenerArn"]}:
        return
    loss = "its listener was deleted with a rule that is not ours, and that kept requests out"
    if _THEIRS in work.claimed(SETBACK):
        diff.conflict, diff.turns_away = f"{loss}; apply to go on, with it in the spec or without", True
    elif not others_guard_claims(work):
        diff.notes.append(f"{loss}; it serves again without that rule")


def guard_claims(pairs: Sequence[Pair]) -> dict[str, list[str]]:
    return {
        STATED: [mark(pair.wanted) for pair in pairs if pair.actions.is_stated],
        GUARDED: [mark(pair.wanted) for pair in pairs if sign_ins(pair.actions.wanted)],
    }


def held_guards(work: Work) -> set[str]:
    """One that the spec never mentioned may belong anywhere on another listener."""
    guarded = [rule for rule in work.held.props["Rules"] if sign_ins(rule["Actions"])]
    names = {_named(rule) if mark(rule) in work.claimed(STATED) else SIGN_IN for rule in guarded}
    return names and names | {RULES_SIGN_IN}


def lacking_guards(pairs: Sequence[Pair]) -> dict[str, str]:
    new = [pair.wanted for pair in pairs if not pair.held and pair.actions.is_open]
    return {guard: SAY_SO for rule in new for guard in (SIGN_IN, _named(rule))}


def diff_guards(diff: Diff, work: Work, pairs: Sequence[Pair]) -> None:
    defaults = (one.held.raw.default for one in (work, *work.predecessors))
    default: list[Any] = next(filter(None, defaults), [])
    _diff_others_guards(diff, work)
    for pair in pairs:
        rule, before = matched(pair.wanted), pair.before
        loss = "asks less of a token" if pair.actions.still_keeps_out else "loses its sign-in"
        diff.opens += [f"{rule} {loss}"] * pair.actions.opens
        diff.turns_away |= pair.actions.closes
        diff.notes += [f"{rule} has a sign-in that is not in the spec, and that stays"] * bool(
            pair.actions.kept
        )
        unknown = unfamiliar(pair.actions.held)
        diff.notes += [f"{rule}: {one} is unknown to this release, and stays" for one in unknown]
        if obstacle := pair.obstacle:
            diff.refusal = f"{rule}: {obstacle}"
        elif not pair.held and pair.actions.is_open and mark(pair.wanted) in work.claimed(GUARDED):
            diff.conflict, diff.turns_away = f"{rule} had a sign-in when it was deleted; {SAY_SO}", True
        elif pair.actions.is_open and sign_ins(default) and not (before and covers(before, pair.wanted)):
            reason = f"{rule} would get around its listener's sign-in; {SAY_SO}"
            if work.node.parent:
                diff.refusal = reason
            elif not work.node.options.staged_for:  # on a shared listener, each guest has a site of its own
                diff.notes.append(f"{rule} does not get the sign-in of the listener's own action")
    for rule, is_asked in _uncovered(work, pairs, default):
        if is_asked:
            diff.opens.append(f"{matched(rule)} can be reached with no sign-in")
        else:
            diff.refusal = (
                f"{matched(rule)} has a sign-in that is not in the spec, and would lose it; in an apply"
                " of its own, first give that rule `authenticate`, or `authenticate: none`"
            )
    diff.opens += [
        f"`prune` removes the rule at priority {rule['Priority']}, which keeps requests out"
        for rule in work.held.raw.pruned
        if keeps_out(rule)
    ]


def _uncovered(work: Work, pairs: Sequence[Pair], default: list[Any]) -> Iterator[tuple[Any, bool]]:
    """Rules with a sign-in whose requests would reach a forward with none, and whether that is asked."""
    forwards = work.node.options.falls_open if work.node.parent else bool(weights(default))
    falls_open = forwards and not sign_ins(default)
    unguarded = [p.wanted for p in pairs if weights(p.actions.wanted) and not sign_ins(p.actions.wanted)]
    for holder in (work, *work.predecessors):
        for rule in (one for one in holder.held.props["Rules"] if sign_ins(one["Actions"])):
            heirs = (p for p in pairs if rule in (p.held, p.replaced) or sign_ins(p.actions.wanted))
            if not any(covers(pair.wanted, rule) for pair in heirs) and (
                falls_open or any(may_overlap(rule, one) for one in unguarded)
            ):
                yield rule, mark(rule) in holder.claimed(STATED)
    for guarded in (pair for pair in pairs if pair.before and sign_ins(pair.before["Actions"])):
        for pair in (one for one in pairs if one.wanted in unguarded and _overtakes(one, guarded)):
            yield guarded.before, guarded.actions.is_stated or pair.actions.is_stated


def _overtakes(pair: Pair, guarded: Pair) -> bool:
    if not (sign_ins(guarded.actions.wanted) and pair.priority < guarded.priority):
        return False
    was_ahead = pair.before and priority_of(pair.before) < priority_of(guarded.before)
    stood = covers(pair.before, pair.wanted) if was_ahead else pair.is_lost
    return not stood and may_overlap(pair.wanted, guarded.wanted)


def _named(rule: Any) -> str:
    return f"{SIGN_IN} for {matched(rule)}"
