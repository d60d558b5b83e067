from typing import NamedTuple

from ..common.errors import UserError
from ..flows.document.flow import Flow


class Imported(NamedTuple):
    flow: Flow
    # These say what was left out, or stands in for something else.
    notices: list[str]


class WhichNetworkError(UserError):
    def __init__(self, opening: str, networks: list[str]) -> None:
        super().__init__("\n  ".join([f"{opening} Choose one with --network:", *networks]))
        self.networks = networks


class MissingTypesError(UserError):
    """Reports types that have no file. Another folder of types may supply them."""
