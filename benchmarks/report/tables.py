"""Prints the rows of Markdown tables."""


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def format_duration(seconds: float) -> str:
    if seconds < 1e-4:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def print_comparison(job: str, cuecard_seconds: float, peer: str, peer_seconds: float) -> None:
    ratio = f"{peer_seconds / cuecard_seconds:.1f}×"
    print_row(job, f"{cuecard_seconds * 1e3:.2f} ms", peer, f"{peer_seconds * 1e3:.2f} ms", ratio)
