"""The formats, and how a file's suffix or first lines tell which one it is in."""

import re
from collections.abc import Iterator
from importlib import import_module

from data.files import NotText
from data.problem import Problem
from data.source import Row, Source

READERS = {  # format to module and function, imported when a file needs them
    "transcript": "transcript.read",
    "play": "play.read",
    "screenplay": "screenplay.read",
    "fountain": "fountain.read",
    "fdx": "final_draft.read",
    "prose": "prose.read",
    "csv": "delimited.read",
    "tsv": "delimited.read",
    "xlsx": "sheets.read_workbook",
    "parquet": "sheets.read_parquet",
    "json": "records.read_json",
    "jsonl": "records.read_lines",
    "srt": "subtitles.read_srt",
    "vtt": "subtitles.read_vtt",
    "ass": "subtitles.read_ass",
    "whatsapp": "whatsapp.read",
}
_ALIASES = {
    **dict.fromkeys(["xls", "xlsm", "xlsb", "ods"], "xlsx"),
    **{"ndjson": "jsonl", "ssa": "ass", "spmd": "fountain", "tab": "tsv", "pq": "parquet"},
}
_DOCUMENTS = ("pdf", "doc", "docx", "odt", "rtf", "epub", "mobi", "pages", "html", "htm", "vcf")
_NOT_SCRIPTS = ("zip", "tar", "tgz", "7z", "rar", "jpg", "jpeg", "png", "gif", "webp", "mp3", "mp4", "opus")
_OPENINGS = {
    "vtt": r"WEBVTT",
    "ass": r"\[Script Info\]",
    "srt": r"\d+ *\n[\d:,.]+ *--> ",
    "fdx": r"(?:<\?xml[^>]*>\s*)?<FinalDraft",
    "jsonl": r'\{ ?"[^"\n]*" ?:.*\n\s*\{ ?"',
    "json": r'(?:\[\s*)?\{\s*"[^"\n]*"\s*:',
}


def read_rows(source: Source, format: str) -> Iterator[Row]:
    module, function = READERS[format].split(".")
    rows: Iterator[Row] = getattr(import_module(f"data.readers.{module}"), function)(source)
    return rows


def named_format(name: str) -> str:
    key = name.lower().lstrip(".")
    key = (_ALIASES | {"script": "transcript", "verse": "prose"}).get(key, key)
    if key not in READERS and key != "raw":
        raise Problem(f"'{name}' is not a format; choose from {', '.join(READERS)} or raw.")
    return key


def find_format(source: Source) -> str:
    suffix = _ALIASES.get(source.suffix, source.suffix)
    if suffix in READERS and suffix not in ("transcript", "play", "screenplay", "prose"):
        return suffix
    if suffix in _DOCUMENTS:
        raise NotText(f"{source.name} is in a format that is not read (.{suffix}); save it as plain text.")
    if suffix in _NOT_SCRIPTS:
        raise NotText(
            f"{source.name} is not text, a table or an archive that is read (.zip, .gz, .xz, .bz2)."
        )
    return _by_content(source)


def _by_content(source: Source) -> str:
    from data.readers import delimited, fountain, play, screenplay, transcript, whatsapp

    head = source.head
    opening = "\n".join(head[:50]).lstrip()
    for name, pattern in _OPENINGS.items():
        if re.match(pattern, opening):
            return name
    if whatsapp.fits(head):
        return "whatsapp"
    if separator := delimited.header_separator(head, source.options):
        return "tsv" if separator == "\t" else "csv"
    if transcript.fits(head):
        return "transcript"
    if screenplay.fits(head):
        return "screenplay"
    if fountain.fits(head):
        return "fountain"
    return "play" if play.fits(head) else "prose"
