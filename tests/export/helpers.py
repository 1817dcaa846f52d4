import json
from pathlib import Path

from tests.support.driver import EXAMPLES
from trimtab.export.template import render
from trimtab.spec.reader import read_data, read_file

FILES = Path(__file__).parent / "files"
EXPORTABLE = [
    *sorted(EXAMPLES.glob("*.yaml")),
    *(FILES / f"{n}.yaml" for n in ("balancers", "dns", "databases", "certificates", "groups")),
]
VARIABLES = {"pr": "42", "target": "10.0.10.42"}


def spec_of(source):
    """From a mapping, a path, or the name of a file in files/."""
    if isinstance(source, dict):
        return read_data(source)
    return read_file(FILES / f"{source}.yaml" if isinstance(source, str) else source, VARIABLES)


def template_of(source):
    return json.loads(render(spec_of(source), "json"))


def properties(template, logical_id):
    return template["Resources"][logical_id]["Properties"]


def of_type(template, suffix):
    return [one["Properties"] for one in template["Resources"].values() if one["Type"].endswith(suffix)]
