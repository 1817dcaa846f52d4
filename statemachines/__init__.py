"""The state machine definitions, which CDK and the sandbox both load."""

from importlib.resources import files


def definition(machine: str) -> str:
    """The ASL text, with placeholders for each function's ARN, `${installation}` and `${dead_letters}`."""
    return files(__name__).joinpath(f"{machine}.asl.json").read_text(encoding="utf-8")
