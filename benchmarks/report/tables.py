"""Prints the rows of Markdown tables."""


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def shown(seconds: float) -> str:
    if seconds < 1e-4:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def versus(job: str, ours: float, peer: str, theirs: float) -> None:
    row(job, f"{ours * 1e3:.2f} ms", peer, f"{theirs * 1e3:.2f} ms", f"{theirs / ours:.1f}×")
