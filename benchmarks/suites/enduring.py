"""Measures the server's memory as it handles a million requests."""

from report.tables import heading, row
from suites.harness.mock_provider import provider
from suites.serving import BUSY, gateway, load, megabytes, write_bodies


def main() -> None:
    heading("Requests", "Memory")
    write_bodies(0)
    with provider(50) as direct, gateway("cuecard", direct) as (url, process):
        served = 0.0
        for goal in range(200_000, 1_000_001, 200_000):
            while served < goal:
                served += load(url, BUSY, 3)["requests"]
            row(f"{served:,.0f}", f"{megabytes(process, 'VmRSS'):.0f} MB")
