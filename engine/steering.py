"""Changes to who is in the scene. Each returns new settings, or refuses."""

from dataclasses import replace

from data.problem import Problem
from engine.names import Names, new_name
from engine.settings import Settings


def with_speaker(names: Names, typed: str) -> Settings:
    return replace(names.settings, speaker=None if typed.lower() == "auto" else names.find(typed))


def with_role(names: Names, typed: str) -> Settings:
    """The user may play anyone, in the cast or not."""
    _need_cast(names)
    role = names.find(typed) if names.matches(typed) else new_name(typed)
    speaker = names.settings.speaker
    return replace(names.settings, role=role, speaker=None if speaker == role else speaker)


def with_guest(names: Names, typed: str) -> Settings:
    _need_cast(names)
    name, settings = new_name(typed), names.settings
    if name.casefold() in map(str.casefold, (*names.cast.members, *settings.guests, settings.role)):
        raise Problem(f"{name} is already in the cast.")
    return replace(settings, guests=(*settings.guests, name), only=settings.only and (*settings.only, name))


def with_only(names: Names, typed: str) -> Settings:
    if typed.lower() == "all":
        return replace(names.settings, only=())
    listed = [typed] if names.matches(typed) else typed.split("," if "," in typed else None)
    only = tuple(dict.fromkeys(names.find(name.strip()) for name in listed if name.strip()))
    if not set(only) - {names.settings.role}:
        raise Problem("Name at least one character besides your own, so that someone can answer.")
    speaker = names.settings.speaker
    return replace(names.settings, only=only, speaker=speaker if speaker in only else None)


def _need_cast(names: Names) -> None:
    if not names.cast.members:
        raise Problem("This corpus is prose and has no speakers; /corpus lists the others.")
