"""Regular expressions for the JSON Schema, which has no flag for letter case and no range for text."""

import re

_LETTERS = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|[A-Za-z]")
_IN_CLASS = re.compile(r"\\.|[a-z]-[a-z]|[A-Z]-[A-Z]|[A-Za-z]")


def any_spelling(word: object) -> str:
    """`word` in any letter case, and with - or _."""
    return any_case("".join("[-_]" if char in "-_" else char for char in str(word)).replace(".", r"\."))


def any_case(pattern: str) -> str:
    def both(found: re.Match[str]) -> str:
        return found[0] if found[0][0] == "\\" else found[0] + found[0].swapcase()

    def widened(found: re.Match[str]) -> str:
        return f"[{both(found)}]" if found[0].isalpha() else _IN_CLASS.sub(both, found[0])

    return _LETTERS.sub(widened, pattern)


def numbers(low: int, high: int) -> str:
    """The whole numbers from `low` to `high`, neither below zero."""
    blocks = []
    while low <= high:
        digits = 0  # that may be anything, at the end
        while low and low % 10 ** (digits + 1) == 0 and low + 10 ** (digits + 1) - 1 <= high:
            digits += 1
        start, first = divmod(low // 10**digits, 10)
        count = min(10 - first, (high - low + 1) // 10**digits)
        blocks.append(f"{start or ''}[{first}-{first + count - 1}]" + f"[0-9]{{{digits}}}" * bool(digits))
        low += count * 10**digits
    return rf"\+?0*({'|'.join(blocks)})(\.0*)?"
