from ruamel.yaml import YAML

from tests.importers.live.holdings import holdings
from tests.support.proxy import PLUMBING

_MARKING = {"AddTags", "AddTagsToResource", "ChangeTagsForResource", "ChangeResourceRecordSets"}


def imported(cli, trimtab, monkeypatch, *arguments, code=0):
    """Its JSON, with the spec as data. It must have written nothing, and asked no installation."""
    with monkeypatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", trimtab.proxy.url)
        trimtab.proxy.reset()
        report = cli("import", "aws", *arguments, "--json", code=code).json
    assert [call.action for call in trimtab.proxy.calls if call.write or call.service in PLUMBING] == []
    return report | {"data": YAML(typ="safe").load(report.get("spec", ""))}


def take_and_give_back(trimtab, spec):
    """Adopts all of it, and releases it again. Only marks may come, and they must all go."""
    before, name = holdings(trimtab), spec["name"]
    trimtab.proxy.reset()
    trimtab.run({"spec": spec, "resources": "all"}).ok()
    assert set() < set(trimtab.writes()) <= _MARKING
    assert holdings(trimtab, marks=False) == before
    assert trimtab.plan(spec)["changes"] == []
    marked = holdings(trimtab)

    trimtab.run({"action": "release", "name": name, "resources": ["all"]}).ok()
    assert holdings(trimtab) == before
    trimtab.destroy(name)
    assert holdings(trimtab) == before
    return marked
