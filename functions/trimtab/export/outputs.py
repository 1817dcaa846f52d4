"""A deployment's outputs, as a stack's."""

from collections.abc import Iterator
from typing import Any

from trimtab.export.databases import secret_of
from trimtab.export.logical_ids import distinct
from trimtab.export.stack import Stack
from trimtab.model.graph import Props, Ref


def stack_outputs(stack: Stack, outputs: Props) -> Props:
    values = dict(_values(stack, outputs))
    return {
        name: {"Description": path, "Value": stack.resolve(values[path])}
        for path, name in distinct({path: path for path in values}).items()
    }


def _values(stack: Stack, outputs: Props) -> Iterator[tuple[str, Any]]:
    """Only of what the stack makes: the rest would need parameters just to repeat them."""
    for name, output in outputs.get("load_balancers", {}).items():
        own = {"name": Ref(key, "name")} if (key := f"lb/{name}") in stack.nodes else {}
        yield from _references(f"load_balancers.{name}", output | own)
    for name, output in outputs.get("databases", {}).items():
        own = {"identifier": Ref(f"db/{name}", "name")}
        yield from _references(f"databases.{name}", output | own | {"secret_arn": None})
        if secret := secret_of(stack, output["secret_arn"]):
            yield f"databases.{name}.secret_arn", secret
    yield from _references("certificates", outputs.get("certificates", {}))
    yield from _references("zones", outputs.get("zones", {}))
    if names := outputs.get("dns_names"):
        yield "dns_names", ",".join(names)


def _references(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Ref):
        yield path, value
    elif isinstance(value, list):
        yield path, {"Fn::Join": [",", value]}
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _references(f"{path}.{name}", item)
