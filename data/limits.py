"""How much the readers take. docs/formats.md states the same figures."""

MB = 2**20

MOST_BYTES = 1024 * MB  # of all files together, unpacked
MOST_WHOLE_BYTES = 200 * MB  # of one file in a format that is parsed all at once
MOST_LINE_CHARS = 16 * MB
MOST_CELLS = 20_000_000  # of one sheet, empty ones included
MOST_FILES = 50_000
MOST_NAMES = 200_000  # different speakers, and different places
