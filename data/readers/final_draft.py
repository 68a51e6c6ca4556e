"""Final Draft's XML."""

from collections.abc import Iterator
from xml.etree import ElementTree

from data.problem import Problem
from data.readers.elements import Element, rows
from data.source import Row, Source


def read(source: Source) -> Iterator[Row]:
    text = source.text().lstrip()
    if "<!ENTITY" in text:
        raise Problem(f"{source.name} declares XML entities, which Final Draft never does; save it again.")
    try:
        content = ElementTree.fromstring(text).find("Content")
    except (ElementTree.ParseError, ValueError) as error:
        raise Problem(f"{source.name} is not a sound Final Draft file: {error}.") from error
    if content is None:
        raise Problem(f"{source.name} is XML, but not a Final Draft script.")
    return rows(_elements(content), source.skipped)


def _elements(content: ElementTree.Element) -> Iterator[Element]:
    for outer in content.iterfind("Paragraph"):
        for paragraph in outer.findall("DualDialogue/Paragraph") or [outer]:
            text = "".join(run.text or "" for run in paragraph.iterfind("Text")).strip()
            match paragraph.get("Type", "").lower():
                case "scene heading":
                    yield "heading", text
                case "character":
                    yield "cue", text
                case "dialogue" | "lyrics":
                    yield "dialogue", text
                case "parenthetical":
                    yield "dialogue", text and f"({text.strip('()')})"
                case "transition":
                    yield "transition", text
                case _:
                    yield "action", text
