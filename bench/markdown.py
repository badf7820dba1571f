"""Markdown tables."""

from collections.abc import Iterable


def table(header: Iterable[str], lines: Iterable[Iterable[str]]) -> str:
    header = list(header)
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *lines))


def figure(value: float, digits: int = 4) -> str:
    return f"{value:,.0f}" if value >= 10 ** (digits - 1) else f"{value:#.{digits}g}"


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"
