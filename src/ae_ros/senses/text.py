"""The sense for typed words."""

from __future__ import annotations

from ae_ros.senses.base import FeaturePairs, Sense
from ae_ros.senses.samples import Text
from ontogeny_common.stored_names import AeAreaName
from ontogeny_common.text import hash_text, normalize_text


class TextSense(Sense[Text]):
    """Exact matching of normalized text: "bin 7" is as far from "bin 1" as from "door".

    Letter case, spacing and terminal punctuation are ignored.
    """

    takes = Text
    carries_labels = True
    exact = True
    same = 0.05
    other = 0.4  # below the smallest pairwise distance among a million texts
    limit = 0.2

    def features(self, sample: Text) -> FeaturePairs:
        """Hash the text to a vector at a distance of about 1 from any other."""
        return [(AeAreaName.TEXT, hash_text(normalize_text(sample.text)))]
