"""What the exports as source code share."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import jinja2

from fastnn.exports import portable
from fastnn.exports.portable import Portable
from fastnn.version import __version__


def rendered(template: str, model: Portable, quote: Callable[[Any], str], **values: Any) -> bytes:
    """A user's text enters a template only through `quote`, which makes a literal of it."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fastnn.exports"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"quote": quote, "codes": portable.codes}
    values |= {"unknown": portable.UNKNOWN_CODE, "gap": portable.MISSING_CODE}
    return (
        environment.get_template(template).render(values, model=model, version=__version__).encode()
    )


def in_lines(words: Iterable[str], each: int) -> str:
    """Indented lines of so many words each."""
    left = iter(words)
    return "\n".join(f"    {line}" for line in iter(lambda: " ".join(islice(left, each)), ""))
