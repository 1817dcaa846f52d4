"""Logic stops an import only where it decides something that is imported."""

import pytest

from tests.importers.helpers import spec_of, warned
from trimtab.importers.cloud_mu import convert
from trimtab.model.errors import BadInput

ZONE = "dnszones:\n- name: a.com\n"


def imported(text):
    return convert(f"appname: a\n{text}".encode(), "basket.yaml")


@pytest.mark.parametrize(
    "text",
    [
        f"# <% if old %> was here\n{ZONE}",
        f"# <% end %>\n{ZONE}",
        f"{ZONE}#<% if old %>\n#  private: false\n#<% end %>\n",
        f"{ZONE}  private: true # <% if a %>for now<% end %>\n",
        f"<%\n  raise 'no end' unless $a\n  $b = 1 if !$b\n  if $c\n    $d = {{a: 1}}\n  end\n%>\n{ZONE}",
        f"servers:\n- name: s\n<% if a %>\n  size: a\n<% else %>\n  size: b\n<% end %>\n{ZONE}",
        f"<% unless a -%>\nvpcs:\n<% all.each {{ |z| %>\n- name: <%= z %>\n<% }} %>\n<% end -%>\n{ZONE}",
        f"vpcs:\n<% while a do %>\n- name: v\n<% end %>\n{ZONE}",
        f"servers:\n<% if a %>\n  name: s\n<% else %>\n- s\n<% end %>\n{ZONE}",
        f"servers:\n<%= include('a.inc') %>\n<%= include('b.inc') %>\n{ZONE}",
        f"{ZONE}<% if a %>\n  comment: b\n<% end %>\n",
        f"{ZONE}  alarms:\n  <%= include('a.inc') %>\n",
        f"{{% for s in all %}}\nservers: [{{{{ s }}}}]\n{{% endfor %}}\n{ZONE}",
        f"parameters:\n<% if a %>\n- {{name: b, default: <%= c(1) %>}}\n<% end %>\n{ZONE}",
    ],
)
def test_logic_that_decides_nothing_imported_does_no_harm(text):
    result = imported(text)
    assert spec_of(result).zones["a.com"].all_vpcs
    assert not result.lost and not warned(result, "already on line")


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"<% if a %>\n{ZONE}<% end %>", 2),
        (f"# <% if a %>\n{ZONE}# <% end %>", 2),
        (f"{ZONE}<% if a %>\n  private: false\n<% end %>", 4),
        (f"{ZONE}  private: <% if a %>false<% end %>", 4),
        (f"{ZONE}  private:\n<% if a %>\n    false\n<% end %>", 5),
        (f"{ZONE}<% all.each do |z| %>\n- name: <%= z %>\n<% end %>", 4),
        (f"{ZONE}  comment: b\n<%= include('more.inc') %>", 5),
        (f"{ZONE}  records:\n  <%= include('more.inc') %>", 5),
        (f"<%= include('more.inc') %>\n{ZONE}", 2),
        (f"{ZONE}<% end %>", 4),
        (f"{ZONE}<% if a %>\n  private: true\n<% else %>\n  - b\n<% end %>", 4),
    ],
)
def test_logic_in_what_is_imported_is_refused_with_its_line(text, line):
    with pytest.raises(BadInput, match=f"basket.yaml:{line}: holds template logic"):
        imported(text)


def test_an_include_that_is_not_followed_is_warned_of():
    assert warned(imported(f"{ZONE}servers:\n<%= include('a.inc') %>"), ":5: what the template writes here")


def test_a_mistake_beside_harmless_logic_is_reported_as_itself():
    with pytest.raises(BadInput, match=":8: has a tab"):
        imported(f"vpcs:\n<% if a %>\n- b\n<% end %>\n{ZONE}\tprivate: true")


def test_a_variable_that_is_set_again_is_another_variable():
    text = "dnszones:\n<% $z = 'a.com' %>\n- name: <%= $z %>\n<% $z = 'b.com' %>\n- name: <%= $z %>"
    assert list(spec_of(imported(text), z="a.com", z_2="b.com").zones) == ["a.com", "b.com"]
