"""The keyword arguments that choose recorded calls."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Literal

from typing_extensions import TypedDict


class UsageFilters(TypedDict, total=False):
    """Chooses the calls of a usage report."""

    version: str
    model: str
    key: str
    """The name of an API key."""
    since: str | date
    """A date in UTC, a datetime, or a time ago such as `24h`."""
    until: str | date
    """The end, which is exclusive. A date includes that whole day."""


class CallFilters(UsageFilters, total=False):
    """Chooses the calls of a list."""

    id: str
    status: Literal["ok", "error"]
    error: str
    """An error code."""


def arguments_of(filters: Mapping[str, object]) -> dict[str, object]:
    """Converts `filters` to the API's arguments, one of which Python cannot use as a keyword."""
    names = {"since": "from", "until": "to"}
    return {names.get(name, name): _plain(value) for name, value in filters.items()}


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        # As elsewhere in Python, a datetime without a time zone is in local time.
        return value.astimezone().isoformat()
    return value.isoformat() if isinstance(value, date) else value
