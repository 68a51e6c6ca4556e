"""Changes to who is in the scene. Each returns new settings, or refuses."""

import re
from dataclasses import replace

from data.problem import Problem
from engine.names import Names, new_name
from engine.settings import Settings


def with_speaker(names: Names, typed: str) -> Settings:
    speaker = None if typed.lower() in ("auto", "off") else names.find(typed)
    if speaker == names.settings.role:
        raise Problem(f"You play {speaker}, so someone else has to answer; /as changes whom you play.")
    return replace(names.settings, speaker=speaker)


def with_role(names: Names, typed: str) -> Settings:
    """The user may play anyone, in the cast or not."""
    _need_cast(names)
    if typed.lower() in ("you", "me", "myself", "auto", "off"):
        role = Settings.role
    elif names.matches(typed):
        role = names.find(typed)
    elif near := names.cast.nearest(typed, likeness=0.85):
        raise Problem(f"Did you mean {near}? To play someone new by that name, /cast add them first.")
    else:
        role = new_name(typed)
    speaker = names.settings.speaker
    return replace(names.settings, role=role, speaker=None if speaker == role else speaker)


def with_guest(names: Names, typed: str) -> Settings:
    """Someone new, or a member who joins a scene that is kept to a few."""
    _need_cast(names)
    name, settings = new_name(typed), names.settings
    if not (known := names.matches(name)):
        return replace(
            settings, guests=(*settings.guests, name), only=settings.only and (*settings.only, name)
        )
    if settings.only and names.find(name) not in settings.only:
        return replace(settings, only=(*settings.only, known[0]))
    raise Problem(f"'{name}' already means {known[0]}; give someone new a fuller name.")


def with_only(names: Names, typed: str) -> Settings:
    if typed.lower() == "all":
        return replace(names.settings, only=())
    listed = (
        [typed]
        if names.matches(typed)
        else re.split(r",| and |&" if re.search(r",| and |&", typed) else " ", typed)
    )
    only = tuple(dict.fromkeys(names.find(name.strip()) for name in listed if name.strip()))
    if not set(only) - {names.settings.role}:
        raise Problem("Name at least one character besides your own, so that someone can answer.")
    speaker = names.settings.speaker
    return replace(names.settings, only=only, speaker=speaker if speaker in only else None)


def _need_cast(names: Names) -> None:
    if not names.cast.members:
        raise Problem("This corpus is prose and has no speakers; /corpus lists the others.")
