"""Project Gutenberg's header, credit and licence, taken off a book."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

_START = re.compile(
    r"^(?:\*{3} ?START OF (?:TH\w+ )?PROJECT GUTENBERG(?:[^*]{0,300}\*{3})?"
    r"|\*END\W{0,2}THE SMALL PRINT).*\n\s*"
    r"(?:(?:produced by|e-?text prepared by|this e-?(?:text|book) was|transcribed (?:by|from))"
    r"(?:.+\n){1,9})?",
    re.IGNORECASE | re.MULTILINE,
)
_END = re.compile(r"^(?:\*{3} ?)?END OF (?:TH\w+ )?PROJECT GUTENBERG", re.IGNORECASE | re.MULTILINE)


def without_gutenberg(pieces: Iterable[str], skipped: Counter[str]) -> Iterator[str]:
    """The pieces without what lies outside the start and end marks. Several books may follow each other."""
    inside = True
    for number, piece in enumerate(pieces):
        kept = [piece] if inside else []
        if "utenberg" in piece or "UTENBERG" in piece:
            parts = _START.split(piece)
            if number == 0 and len(parts) > 1 and not _END.search(parts[0]):
                inside = False
            kept = []
            for index, part in enumerate(parts):
                end = _END.search(part)
                if inside or index:
                    kept.append(part[: end.start()] + "\n" if end else part)
                    inside = not end
        text = "".join(kept)
        if len(text) < len(piece):
            skipped["lines of Project Gutenberg's header and footer"] += piece.count("\n") - text.count("\n")
        yield text
