"""Runs the suites named in the arguments, or the default ones. Start it through `./run`."""

import sys

from suites import (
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

DEFAULT_SUITES = {
    "features": features.main,
    "compiling": compiling.main,
    "python": python.main,
    "counting": counting.main,
    "reading": reading.main,
    "retrieval": retrieval.main,
    "guarding": guarding.main,
    "running": running.main,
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
