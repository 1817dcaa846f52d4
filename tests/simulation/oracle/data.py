"""Promise 2: a database goes only if the newest accepted spec for it allows that, and only as it says."""


def losses(write):
    for name, database in write.before.databases.items():
        wishes, key = write.live[database.owner], database.key
        if left := write.after.databases.get(name):
            guarded = all(wish.policies.get(key, {}).get("deletion_protection") for wish in wishes)
            if database.protected and not left.protected and guarded:
                yield "protection switched off", f"{name} lost the protection that its spec asks for"
            continue
        has_snapshot = any(
            source == name and snapshot not in write.before.snapshots
            for snapshot, source in write.after.snapshots.items()
        )
        objections = [_objection(wish, key, has_snapshot) for wish in wishes]
        if all(objections):
            yield "database deleted", f"{name} was deleted, though {objections[-1]}"


def _objection(wish, key, has_snapshot):
    policy = wish.policies.get(key)
    if key in wish.databases or not policy:
        return "no request dropped it"
    if policy["deletion_protection"]:
        return "its newest spec protects it"
    if policy["on_delete"] == "retain":
        return "its newest spec retains it"
    if policy["on_delete"] == "snapshot" and not has_snapshot:
        return "its newest spec asks for a snapshot, and none was taken"
    return None
