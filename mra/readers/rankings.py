"""`mra.Rankings`: rankings held in Python."""

from collections.abc import Iterable
from typing import Any

from mra.errors import InputError
from mra.readers.python_rankings import rankings_table
from mra.readers.read import read
from mra.readers.source import Source


def Rankings(
    rankings: Iterable[Any],
    weights: Iterable[float] | None = None,
    users: Iterable[Any] | None = None,
    counts: Iterable[int] | None = None,
    segments: Iterable[Any] | None = None,
    **options: Any,
) -> Source:
    """Rankings, best first, as a source for `mra.fit`.

    A ranking is a sequence of labels in which a nested set, tuple or list is a tie, or a text such as "a > b = c".
    Integer labels stay integers, unless others are text. The other lists have one entry for each ranking, and
    `options`, such as `unranked`, are those of `mra.read`.

    >>> source = Rankings([["tea", {"cola", "milk"}], "milk > tea"], counts=[3, 1])
    >>> next(source.parts[0].read()).table["items"].to_pylist()
    [['tea', 'cola', 'milk'], ['milk', 'tea']]
    """
    if isinstance(rankings, str) or not isinstance(rankings, Iterable):
        raise InputError(f'Rankings takes a list of rankings, such as ["a > b"], not {rankings!r}.')
    table = rankings_table(list(rankings), weight=weights, user=users, count=counts, segment=segments)
    return read(table, **options | ({} if segments is None else {"by": "segment"}))
