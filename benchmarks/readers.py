"""Times `inspect` as a user runs it: against pandas on the Kaggle file, and on each format at 1 x and 10 x.

python benchmarks/readers.py SHARED [--only kaggle|formats|large] [--repeat 3]
"""

import argparse
import csv
import json
import lzma
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

MB = 2**20
INSPECT = [sys.executable, "-I", "-c", "from repl.main import main; main()", "inspect"]
PANDAS = [sys.executable, "-I", "-c", "import sys, pandas; pandas.read_csv(sys.argv[1])"]

# Each file, and the marks between which its content is repeated. None repeats from the start or to the end.
TEXTS = {
    "samples/south-park-season-1.csv": (b"\n", None),
    "samples/chat.jsonl": (None, None),
    "samples/frasier.txt": (None, None),
    "corpora/moes_tavern_lines.txt": (None, None),
    "corpora/tinyshakespeare.txt": (None, None),
    "samples/Big-Fish.fountain": (None, None),
    "samples/Big-Fish.fdx": (b"<Content>", b"</Content>"),
    "samples/up-screenplay.txt": (None, None),
    "samples/podcast.srt": (None, None),
    "samples/podcast.vtt": (b"WEBVTT", None),
    "samples/romance-dawn.ass": (b"Effect, Text", None),
    "samples/whatsapp.txt": (None, None),
    "corpora/divina-commedia.txt": (None, None),
}


def measure(command: list[str], path: Path) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in MB."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen([*command, str(path)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            try:
                peak = max(peak, process.memory_info().rss)
            except psutil.NoSuchProcess:
                break
            time.sleep(0.002)
        if process.wait():
            sys.exit(f"{path.name} failed")
    return time.perf_counter() - start, peak / MB


def best(command: list[str], path: Path, repeat: int) -> tuple[float, float]:
    return min(measure(command, path) for _ in range(repeat))


def report(label: str, command: list[str], small: Path, large: Path, repeat: int) -> None:
    (one, low), (ten, high) = best(command, small, repeat), best(command, large, repeat)
    size = small.stat().st_size / MB
    figures = f"{one:.2f} s, {low:.0f} MB | {ten:.2f} s, {high:.0f} MB | {ten / one:.1f} x"
    print(f"| {label} | {size:.2f} MB | {figures} |", flush=True)


def kaggle(shared: Path, folder: Path, repeat: int) -> None:
    """The large file has ten times the episodes, each with an id of its own."""
    small, large = folder / "kaggle.csv", folder / "kaggle10.csv"
    small.write_bytes(lzma.decompress((shared / "samples/simpsons_script_lines.rebuilt.csv.xz").read_bytes()))
    header, *lines = small.read_bytes().splitlines(keepends=True)
    rows = [line.split(b",", 2) for line in lines]
    with large.open("wb") as file:
        file.write(header)
        for copy in range(10):
            file.writelines(
                b"%s,%d,%s" % (id, int(episode) + 1000 * copy, rest) for id, episode, rest in rows
            )
    report("Kaggle, `pandas.read_csv`", PANDAS, small, large, repeat)
    report("Kaggle, `inspect`", INSPECT, small, large, repeat)


def formats(shared: Path, folder: Path, repeat: int) -> None:
    for name, (after, before) in TEXTS.items():
        data, large = (shared / name).read_bytes(), folder / Path(name).name
        start = data.index(after) + len(after) if after else 0
        end = data.index(before) if before else len(data)
        large.write_bytes(data[:start] + (data[start:end] + b"\n") * 10 + data[end:])
        report(large.name, INSPECT, shared / name, large, repeat)
    for small, large in zip(tables(shared, folder, 1), tables(shared, folder, 10), strict=True):
        report(f"South Park as {small.suffix}", INSPECT, small, large, repeat)


def tables(shared: Path, folder: Path, times: int) -> Iterator[Path]:
    import pandas

    with (shared / "samples/south-park-season-1.csv").open(encoding="utf-8", newline="") as file:
        records = list(csv.DictReader(file)) * times
    base, frame = folder / f"table{times}", pandas.DataFrame(records)
    base.with_suffix(".json").write_text(json.dumps(records), encoding="utf-8")
    frame.to_excel(base.with_suffix(".xlsx"), index=False)
    frame.to_parquet(base.with_suffix(".parquet"))
    return (base.with_suffix(suffix) for suffix in (".json", ".xlsx", ".parquet"))


def large(shared: Path, folder: Path, repeat: int) -> None:
    """30 MB against 300 MB, read and written out again as training would."""
    transcript = lzma.decompress((shared / "corpora/tv-dialogue.txt.xz").read_bytes())
    prose = (shared / "corpora/simplewiki.txt").read_bytes() * 20
    paths = folder / "30.txt", folder / "300.txt"
    for label, data, options in [
        ("transcript", transcript, []),
        ("prose", prose, []),
        ("raw", prose, ["--format", "raw"]),
    ]:
        part = data[: data.rindex(b"\n", 0, 30 * MB) + 1]
        for path, times in zip(paths, (1, 10), strict=True):
            path.write_bytes(part * times)
        report(f"Large {label}, `--text`", [*INSPECT, "--text", *options], *paths, repeat)


def main() -> None:
    parts = {"kaggle": kaggle, "formats": formats, "large": large}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder that holds samples/ and corpora/")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--repeat", type=int, default=3, help="runs, of which the fastest counts")
    arguments = parser.parse_args()
    print("| File | Size | Time, peak memory | At ten times the size | Growth |\n|---|---|---|---|---|")
    for name in [arguments.only] if arguments.only else parts:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["SIMPSONS_REPL_HOME"] = folder
            parts[name](arguments.shared, Path(folder), arguments.repeat)


if __name__ == "__main__":
    main()
