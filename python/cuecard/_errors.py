"""The exceptions that cuecard raises."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from ._values import Json

if TYPE_CHECKING:
    from .types import Diagnostic


class CuecardError(Exception):
    """The base class of cuecard's errors. `report` is the JSON that the command line prints."""

    def __init__(self, text: str, report: Json) -> None:
        super().__init__(text, report)
        self.report = report
        self.code: str = report["error"]["code"]
        self.message: str = report["error"]["message"]
        self.hint: str | None = report["error"]["hint"]
        self.diagnostics: list[Diagnostic] = report["diagnostics"]
        self.messages: list[Json] = report.get("messages", [])
        """The tool calls and results that a tool loop had completed."""

    def __str__(self) -> str:
        return str(self.args[0])


class RefusedError(CuecardError, ValueError):
    """The prompt, input or response was rejected. Retrying without a change will not help."""


class BudgetError(RefusedError):
    """The required content does not fit the context window, or a tool loop reached a limit."""


class GuardError(RefusedError):
    """A guardrail blocked the call."""


class NotFoundError(RefusedError, LookupError):
    """The prompt, version, A/B test, unit, call or evaluation run does not exist."""


class GateError(RefusedError):
    """The production label cannot move until the version passes its release gate."""


class ReplyError(RefusedError):
    """The model's response failed validation. `report` has the `reply`, `usage` and `cost`."""


class FailedError(CuecardError):
    """The operation could not be completed, for example because a file cannot be read."""


class ProviderError(FailedError):
    """The model provider failed, and any retries also failed."""


class StoreError(FailedError):
    """The database returned an error or is unavailable."""


class CuecardWarning(UserWarning):
    """Warns of a deprecated version, a bypassed A/B test, or calls that were not recorded."""


def from_report(report: str, text: str, class_name: str) -> CuecardError:
    """Builds the exception of the class that the engine chose for the error's code."""
    exception: type[CuecardError] = globals()[class_name]
    return exception(text, json.loads(report))
