"""What a run tells whoever watches it. Losses are in nats a token."""

from collections.abc import Callable
from dataclasses import dataclass, field

TRAINING = "Training"


@dataclass(frozen=True)
class Progress:
    phase: str
    share: float = 0
    loss: float | None = None
    seconds_left: float | None = None
    held_out_loss: float | None = None

    @property
    def time_left(self) -> str:
        return (
            "" if self.seconds_left is None else "{}:{:02} left".format(*divmod(round(self.seconds_left), 60))
        )


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class Sample:
    step: int
    text: str


@dataclass(frozen=True)
class Report:
    name: str
    stored: bool
    summary: str
    stopped: bool = False  # and can be resumed
    steps: int = 0
    seconds: float = 0
    tokens_per_second: float = 0
    valid_bits_per_byte: float | None = None
    copied_share: float | None = None
    checks: list[tuple[int, float]] = field(default_factory=list)  # step, held-out loss


Event = Progress | Note | Sample
Tell = Callable[[Event], None]
