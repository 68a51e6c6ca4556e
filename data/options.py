"""What a user may say about how to read a file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    encoding: str | None = None
    speaker_column: str | None = None
    text_column: str | None = None
    scene_column: str | None = None
    episode_column: str | None = None
    order_column: str | None = None
