"""Other people's files, which lie beside the checkout if anywhere."""

from pathlib import Path

import pytest

from data.reading import read_script

SHARED = Path(__file__).parents[3] / "shared"
pytestmark = pytest.mark.skipif(not (SHARED / "samples").is_dir(), reason="needs ../shared")


@pytest.mark.parametrize(
    ("name", "format", "speeches", "lead", "count"),
    [
        ("samples/simpsons_script_lines.head.csv", "csv", 11, "Lisa Simpson", 3),
        ("samples/simpsons_script_lines.rebuilt.csv.xz", "csv", 118_969, "Homer Simpson", 25_221),
        ("samples/simpsons_dataset.head.csv", "csv", 1073, "Homer Simpson", 259),
        ("samples/south-park-season-1.csv", "csv", 4170, "Stan", 651),
        ("samples/the-office-lines.xlsx", "xlsx", 59_909, "Michael", 12_144),
        ("samples/office-pipes.txt", "transcript", 324, "Dwight", 88),
        ("samples/futurama.txt", "transcript", 213, "Fry", 71),
        ("samples/frasier.txt", "transcript", 290, "Frasier", 109),
        ("samples/Big-Fish.fountain", "fountain", 768, "Edward", 293),
        ("samples/TestFDX-FD.fdx", "fdx", 4, "DJ", 1),
        ("samples/up-screenplay.txt", "screenplay", 711, "Carl", 242),
        ("samples/podcast.vtt", "vtt", 2, "Sarah", 1),
        ("samples/podcast.srt", "srt", 10, "Travis", 5),
        ("samples/romance-dawn.ass", "ass", 182, "Shanks", 58),
        ("samples/whatsapp.txt", "whatsapp", 48, "Loris", 29),
        ("samples/chat.jsonl", "jsonl", 56, "User", 28),
        ("corpora/moes_tavern_lines.txt", "transcript", 3996, "Moe Szyslak", 1180),
        ("corpora/tinyshakespeare.txt", "play", 7097, "Gloucester", 211),
        ("corpora/romeo-and-juliet.txt", "play", 840, "Romeo", 163),  # one cue shares its speech's line
        ("corpora/divina-commedia.txt", "prose", 0, None, None),
        ("corpora/simplewiki.txt", "prose", 0, None, None),
    ],
)
def test_counts_and_reading_back(read, name, format, speeches, lead, count):
    script = read_script([SHARED / name])
    assert (script.format, sum(script.speakers.values())) == (format, speeches)
    assert next(iter(script.speakers.items()), (None, None)) == (lead, count)
    written = "".join(script.chunks())
    again = read(written)
    assert "Gutenberg EBook" not in written
    assert ("".join(again.chunks()) == written, again.speakers) == (True, script.speakers)


def test_fountain_and_final_draft_agree():
    scripts = [read_script([SHARED / f"samples/Big-Fish.{suffix}"]) for suffix in ("fountain", "fdx")]
    assert list(scripts[0].lines()) == list(scripts[1].lines())
