"""Scene headings as scripts write them, cut down to the place."""

import re

from data.capitals import natural_case

LONGEST_PLACE = 80

_ORDINAL = r"(?:first|second|third|fourth|fifth)"
_COUNTING = r"one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w{3,6}teen"
_NUMBER = rf"(?:\d+[a-z]?|[ivxlc]+|{_COUNTING}|{_ORDINAL})\b"
_SCENE = r"(?:scene|scène|scena|escena|szene)"
_ACT = r"(?:act|acte|atto|acto|akt)"
_DASH = r"[\s.:,–—-]"

PARTS = re.compile(rf"(?:{_SCENE}|{_ACT}|chapter|canto)\s+{_NUMBER}|(?:scene|cut to)$", re.IGNORECASE)
ACT = re.compile(rf"(?:end of )?(?:{_ACT}\s+{_NUMBER}|(?:the )?{_ORDINAL} act){_DASH}*$", re.IGNORECASE)
SLUG = re.compile(
    r"(?:\d+[A-Z]?\.?\s+)?(?:int\.?\s?/\s?ext|ext\.?\s?/\s?int|i/e|int|ext|est(?=\.))[.: ]", re.I
)
RULE = re.compile(r"\s*[-=*_~#–—][-=*_~#–— ]*+(?:!\d+)?$")
_INTRO = re.compile(
    rf"(?:{_ACT}\s+{_NUMBER}{_DASH}+)?{_SCENE}(?:\s+{_NUMBER}(?:\s*[.:,–—-]{_DASH}*|\s*$)|\.?\s?[:–—-]{_DASH}*)"
    r"|cut to:\s*(?=\S)",
    re.IGNORECASE,
)
_TIME = re.compile(
    r"\s(?:[-–—]+\s?|(?<=[.,]\s))(?:(?:the|that|next|early|late|moments?|same|a|few|minutes|years) ){0,4}"
    r"(?:day|night|morning|evening|afternoon|dawn|dusk|sunset|sunrise|later|continuous|same|time|present)\b.*",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b(?:Mr|Dr|St|Ms|Mt|Jr))(?<!\bMrs)\.(?:\s+|$)")


def heading(text: str) -> tuple[str, str] | None:
    """The place and what follows it, if the text opens a scene: `Scene II. A street. Night falls.`"""
    if SLUG.match(text) and text[:12].isupper():
        return slug_place(text), ""
    intro = _INTRO.match(text)
    if intro is None:
        return None
    rest = text[intro.end() :]
    place, *after = _SENTENCE_END.split(rest, maxsplit=1)
    if len(place) > LONGEST_PLACE or re.search(r", .*\b(?:is|are)\b", place):
        clause = re.split(r"[,;(]", place, maxsplit=1)[0]
        return clause if len(clause) <= LONGEST_PLACE / 2 and '"' not in clause else "", rest
    return place, "".join(after)


def slug_place(slug: str) -> str:
    """`INT. MOE'S TAVERN - NIGHT (1989)` gives `Moe's Tavern`, as the base model writes it."""
    place = " ".join(slug.split())[:300]
    if start := SLUG.match(place):
        place = place[start.end() :]
        if number := re.match(r"\d+[A-Z]?", start[0]):
            place = place.removesuffix(f" {number[0]}")
        place = _TIME.sub("", re.sub(r"\([^()]*\)", "", place)).strip(" .,-–—") or place
    place = re.sub(r"#[\w.-]+#$", "", place).strip()
    return natural_case(place) if place.isupper() else place
