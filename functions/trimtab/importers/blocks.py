"""Whether a template's statement opens or closes a block, told without running it."""

import re

_RUBY_TEXT = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|#.*""")
# `if` opens a block only where a statement or a value starts; after one, it is a modifier.
_RUBY_OPENS = re.compile(
    r"(?m)(?:^|[;=(])[ \t]*(?:(?:if|unless|case|begin|def)\b|(?:while|until|for)\b[^;\n]*)|(?<![.:])\bdo\b|\{"
)
_RUBY_CLOSES = re.compile(r"(?<![.:$@])\bend\b(?!:)|\}")
_JINJA_OPENS = re.compile(r"(if|for|macro|call|block|raw|filter|with|autoescape)\b|set\b[^=]*$")
_GO_OPENS = re.compile(r"(if|range|with|define|block)\s")


def nesting(opening: str, code: str) -> int | None:
    """The blocks that a tag opens, less those that it closes. None for a tag that writes text."""
    if opening == "<%":
        if code.startswith("=") or "_erbout" in code:
            return None
        bare = _RUBY_TEXT.sub("''", code)
        return len(_RUBY_OPENS.findall(bare)) - len(_RUBY_CLOSES.findall(bare))
    if opening == "{%":
        if code.startswith(("include", "extends")):
            return None
        return -1 if code.startswith("end") else int(bool(_JINJA_OPENS.match(code)))
    if _GO_OPENS.match(code):
        return 1
    return -1 if code == "end" else 0 if re.match(r"else\b", code) else None
