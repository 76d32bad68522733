"""What a user can say about how their annotation files are to be read."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from ...errors import SedbenchError, suggestion

ROLES = ("onset", "offset", "duration", "label", "file", "confidence", "presence")


@dataclass(frozen=True, kw_only=True)
class Reading:
    format: str | None = None
    """By default, each file's own is recognised."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """For some of the ROLES, a column's name, its number from 1, or `none`."""
    label: str | None = None
    """The class of the events that have none."""
    min_confidence: float | None = None
    """Rows below this are not events."""
    keeps_bands: bool = False
    """Whether to read the events' frequency bounds, which scoring has no use for."""
    is_reference: bool = False
    is_output: bool = False
    flag: str = ""
    """How these options start on the command line. It is empty in recipes and in Python."""

    def __post_init__(self) -> None:
        for role in self.columns:
            if role not in ROLES:
                raise SedbenchError(f"A column cannot be the '{role}'.{suggestion(role, ROLES)}")

    def with_options(
        self,
        format: str | None,
        columns: Mapping[str, str | int] | None,
        label: str | None,
        min_confidence: float | None,
        flag: str = "",
    ) -> Self:
        named = {role: str(column) for role, column in (columns or {}).items()}
        return replace(
            self,
            format=format,
            columns=named,
            label=label,
            min_confidence=min_confidence,
            flag=flag,
        )

    def option(self, name: str, value: str | float) -> str:
        """An option as this user would type it."""
        if self.flag:
            return f"{self.flag}{name.replace('_', '-')} {value}"
        return f'{name} = "{value}"' if isinstance(value, str) else f"{name} = {value}"

    def column_option(self, role: str, column: str = "NAME") -> str:
        if self.flag:
            return f"{self.flag}column {role}={shlex.quote(column)}"
        return f'columns = {{ {role} = "{column}" }}'


AS_IT_COMES = Reading()
AS_REFERENCE = Reading(is_reference=True)
AS_OUTPUT = Reading(is_output=True)
AS_WE_WRITE = Reading(format="dcase")
