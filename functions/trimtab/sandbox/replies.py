"""HTTP answers that do not come from moto."""

from typing import Any
from xml.sax.saxutils import escape

Reply = tuple[int, dict[str, Any], str | bytes]


def xml_error(status: int, code: str, message: str, ec2: bool = False) -> Reply:
    detail = f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>"
    if ec2:
        return status, {}, f"<Response><Errors>{detail}</Errors></Response>"
    return status, {}, f"<ErrorResponse>{detail}</ErrorResponse>"
