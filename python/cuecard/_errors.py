"""The exceptions that cuecard raises."""

import json

from ._values import Json


class CuecardError(Exception):
    """A refusal or a failure. `report` is the JSON that the command line would print."""

    def __init__(self, text: str, report: Json) -> None:
        super().__init__(text, report)
        self.report = report
        self.code: str = report["error"]["code"]
        self.message: str = report["error"]["message"]
        self.hint: str | None = report["error"]["hint"]
        self.diagnostics: list[Json] = report["diagnostics"]

    def __str__(self) -> str:
        return str(self.args[0])


class RefusedError(CuecardError, ValueError):
    """The prompt, the data or the reply was refused. Trying again as it is will not help."""


class BudgetError(RefusedError):
    """What is required does not fit the window."""


class GuardError(RefusedError):
    """The guard blocked the call."""


class NotFoundError(RefusedError, LookupError):
    """There is no such prompt, version, experiment, unit, call or run."""


class GateError(RefusedError):
    """Production may not move without a pass of its suite."""


class ReplyError(RefusedError):
    """The model's reply failed a check. `report` has the `reply`, its `usage` and its `cost`."""


class FailedError(CuecardError):
    """The work could not be done, as when a file cannot be read."""


class ProviderError(FailedError):
    """The provider failed, after every retry that was due."""


class StoreError(FailedError):
    """The database failed, or does not answer."""


class CuecardWarning(UserWarning):
    """A deprecated version, an experiment that was passed by, or calls that were not recorded."""


def from_report(report: str, text: str, class_name: str) -> CuecardError:
    """Builds the exception of the class that the engine chose for the error's code."""
    exception: type[CuecardError] = globals()[class_name]
    return exception(text, json.loads(report))
