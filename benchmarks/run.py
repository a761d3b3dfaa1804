"""Runs the suites named in the arguments, or the default ones. Start it through `./run`."""

import os
import subprocess
import sys

from data.jobs import WORK_DIR
from suites import (
    agents,
    compiling,
    console,
    counting,
    enduring,
    estimates,
    evaluating,
    features,
    gateway,
    growing,
    guarding,
    optimizing,
    processes,
    python,
    reading,
    retrieval,
    running,
    serving,
    storing,
)


def run_in(environment: str, suite: str) -> None:
    """Runs a suite whose peers need a Python environment of their own."""
    code = f"from suites.{suite} import main; main()"
    subprocess.run([WORK_DIR / environment / "bin/python", "-c", code], check=True)


def run_on_public_data(environment: str, suite: str) -> None:
    if "CUECARD_TEST_DATA" in os.environ:
        run_in(environment, suite)
    else:
        print(f"`{suite}` is skipped, because CUECARD_TEST_DATA is not set.", file=sys.stderr)


DEFAULT_SUITES = {
    "features": features.main,
    "compiling": compiling.main,
    "python": python.main,
    "counting": counting.main,
    "reading": reading.main,
    "retrieval": retrieval.main,
    "pdf_tables": lambda: run_on_public_data("venv", "pdf_tables"),
    "selecting": lambda: run_on_public_data("headroom", "selecting"),
    "embedding": lambda: run_in("torch", "embedding"),
    "guarding": guarding.main,
    "provenance": lambda: run_on_public_data("agentdojo", "provenance"),
    "running": running.main,
    "agents": agents.main,
    "storing": storing.main,
    "evaluating": evaluating.main,
    "serving": serving.main,
    "gateway": gateway.main,
    "enduring": enduring.main,
    "console": console.main,
    "growing": growing.main,
    "processes": processes.main,
    "estimates": estimates.main,
}


def main(names: list[str]) -> None:
    for name, run_suite in DEFAULT_SUITES.items():
        if not names or name in names:
            run_suite()
    # This suite takes an hour, so it runs only when it is named.
    if "optimizing" in names:
        optimizing.main()


if __name__ == "__main__":
    main(sys.argv[1:])
