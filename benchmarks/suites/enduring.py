"""Measures the server's memory as it handles a million requests."""

from report.tables import print_header, print_row
from suites.harness.mock_provider import mock_provider
from suites.serving import CONNECTIONS, memory_megabytes, run_wrk, start_gateway, write_bodies


def main() -> None:
    print_header("Requests", "Memory")
    write_bodies(0)
    with mock_provider(50) as provider_url, start_gateway("cuecard", provider_url) as (url, pid):
        served = 0.0
        for goal in range(200_000, 1_000_001, 200_000):
            while served < goal:
                served += run_wrk(url, CONNECTIONS, 3)["requests"]
            print_row(f"{served:,.0f}", f"{memory_megabytes(pid, 'VmRSS'):.0f} MB")
