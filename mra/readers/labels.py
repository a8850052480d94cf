"""The one spelling of a label. Queries import this module, so it loads Arrow only when asked to."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

MAX_LABEL_LENGTH = 1_000

# White space, and the zero-width space and byte-order mark that copying and pasting leave behind.
PADDING = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200C)))
_HARD_SPACES = str.maketrans("\xa0\u202f", "  ")


def clean_label(text: str) -> str:
    """Trim a label, compose its accents (NFC) and make no-break spaces plain. Case and leading zeros stay.

    >>> clean_label(" cafe\\u0301 ") == "caf\\xe9"
    True
    """
    return unicodedata.normalize("NFC", text.strip(PADDING).translate(_HARD_SPACES))


def spellings(labels: Iterable[str]) -> list[list[str]]:
    """The groups of labels that differ only in case, width, spacing or a full stop at the end.

    >>> spellings(["tea", "cola", "Tea."])
    [['tea', 'Tea.']]
    """
    alike = defaultdict(list)
    for label in labels:
        alike["".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")].append(label)
    return [group for group in alike.values() if len(group) > 1]


def clean_labels(array: pa.Array) -> pa.Array:
    """`clean_label` of each string. Nulls stay."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    trimmed = pc.utf8_trim(array, PADDING)
    accented = pc.invert(pc.string_is_ascii(trimmed))
    if not pc.any(accented).as_py():
        return trimmed
    # Python composes these, so that files and queries follow the same Unicode tables.
    distinct = trimmed.filter(accented).dictionary_encode()
    composed = pa.array([clean_label(text) for text in distinct.dictionary.to_pylist()], trimmed.type)
    return pc.replace_with_mask(trimmed, accented, composed.take(distinct.indices))
