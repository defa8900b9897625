"""The part of a hit that is shown: centred on the match, on one line."""

import re
from collections import defaultdict

from pageout.search.word_index import CHUNK_CHARS, OVERLAP

_PROSE_CHARS, _OTHER_CHARS = 260, 220
_SUFFIX = re.compile(r"(?:ing|ed|es|ies|s|e|y|ly|ion|ions)$")
_MOST_PLACES = 12


class Excerpter:
    def __init__(self, query: str, weights: dict[str, float]) -> None:
        self.literal = query.lower()
        # The index stems its words; a word's start finds the same places here.
        self.weights = {(stem if len(stem := _SUFFIX.sub("", term)) > 2 else term): w for term, w in weights.items()}

    def excerpt(self, text: str, chunk: int | None, is_prose: bool) -> tuple[str, bool]:
        """Also says whether the query is there as written."""
        start = 0 if chunk is None else max(chunk * CHUNK_CHARS - OVERLAP, 0)
        end = len(text) if chunk is None else (chunk + 1) * CHUNK_CHARS + 2 * OVERLAP
        lowered = text[start:end].replace("İ", "i").lower()
        width = _PROSE_CHARS if is_prose else _OTHER_CHARS
        if (at := lowered.find(self.literal)) >= 0:
            centre, width = at + len(self.literal) // 2, max(width, len(self.literal) + 80)
        else:
            centre = self._densest(lowered, width * 2 // 3) if len(text) > width else 0
        first = max(min(start + centre - width // 2, len(text) - width), 0)
        last = first + width
        shown = " ".join(text[first:last].split())
        return f"{'…' if first else ''}{shown}{'…' if last < len(text) else ''}", at >= 0

    def _densest(self, lowered: str, width: int) -> int:
        places: list[tuple[int, str]] = []
        for term in self.weights:
            at = -1
            for _ in range(_MOST_PLACES):
                if (at := lowered.find(term, at + 1)) < 0:
                    break
                places.append((at, term))
            # An identifier is indexed without its underscores.
            if (
                len(term) > 7
                and "_" in lowered
                and not (places and places[-1][1] == term)
                and term in lowered.replace("_", "")
            ):
                places += [
                    (match.start(), term) for match in [re.search("_*".join(map(re.escape, term)), lowered)] if match
                ]
        places.sort()
        inside: dict[str, int] = defaultdict(int)
        best, centre, left, score = 0.0, 0, 0, 0.0
        for at, term in places:
            score += 0 if inside[term] else self.weights[term]
            inside[term] += 1
            while at - places[left][0] > width:
                inside[places[left][1]] -= 1
                score -= 0 if inside[places[left][1]] else self.weights[places[left][1]]
                left += 1
            if score > best + 1e-9:
                best, centre = score, (places[left][0] + at + len(term)) // 2
        return centre
