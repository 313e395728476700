"""The normal form in which names, command words and column headings are compared."""

import hashlib
import unicodedata

import numpy as np
from numpy.typing import NDArray

# NFKC maps the full-width forms and the ellipsis to the ASCII marks. The other marks end a
# sentence in CJK, Devanagari, Arabic, Urdu, Armenian, Ethiopic, Myanmar and Khmer script.
_SENTENCE_TERMINATORS = ".!?。।॥؟۔\u0589።፧။។ "
_SENTENCE_OPENERS = "¡¿ "
# NUL, soft hyphen, zero-width space, word joiner, byte-order mark, direction marks and variation
# selectors. The zero-width joiners stay, because they distinguish emoji and Persian words.
_INVISIBLE = "\0\xad\u200b\u2060\ufeff\u061c\u200e\u200f\u202a\u202b\u202c\ufe0e\ufe0f"
_TRANSLATION = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2212", "''\"\"--", _INVISIBLE)
_HASH_SCALE = np.float32(590)
"""The mean Euclidean distance between two random vectors of 32 bytes."""


def normalize_text(text: str) -> str:
    """Remove letter case, spacing, Unicode form and sentence punctuation. Other symbols stay.

    >>> [normalize_text(text) for text in (" Green  APPLE! ", "苹果。", "C++", "-5", "?")]
    ['green apple', '苹果', 'c++', '-5', '?']
    """
    casefolded = unicodedata.normalize("NFKC", text).casefold().translate(_TRANSLATION)
    collapsed = " ".join(unicodedata.normalize("NFKC", casefolded).split())
    return collapsed.rstrip(_SENTENCE_TERMINATORS).lstrip(_SENTENCE_OPENERS) or collapsed


def hash_text(normalized: str) -> NDArray[np.float32]:
    """Return the SHA-256 digest as a vector, at a distance of about 1 from any other text's."""
    digest = hashlib.sha256(normalized.encode(errors="replace")).digest()
    return np.frombuffer(digest, np.uint8).astype(np.float32) / _HASH_SCALE
