import pytest

from data.reading import ReadOptions, read_script


@pytest.fixture
def read(tmp_path):
    """Saves text or bytes under a name and reads it."""

    def read(content, name="file.txt", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_script([path], ReadOptions(**options))

    return read


@pytest.fixture
def text(read):
    """The script text of a file, which must read back as itself."""

    def text(content, name="file.txt", format_is=None, **options):
        script = read(content, name, **options)
        written = "".join(script.chunks())
        assert format_is in (None, script.format)
        again = read(written, "again.txt")
        assert "".join(again.chunks()) == written
        assert list(again.lines()) == list(script.lines())
        return written

    return text
