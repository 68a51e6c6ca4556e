"""Turns the command line's options into an open chat."""

from collections.abc import Callable, Mapping
from typing import Any

from data.problem import Problem
from engine.corpus import Corpus
from engine.library import DEFAULT, find_corpus
from engine.session import Session, new_conversation
from engine.settings import NUMBERS, SEED, Settings
from engine.shelf import latest_conversation
from engine.steering import with_role, with_speaker
from repl.chat import Chat
from repl.view import View


def open_chat(
    view: View, options: Mapping[str, Any], defaults: Callable[[Corpus], Settings] = lambda _: Settings()
) -> Chat:
    if options["resume"] and options["fresh"]:
        raise Problem("--continue keeps the last conversation and --fresh forgets it; give only one.")
    corpus = find_corpus(options["corpus"]) if options["corpus"] else None
    path = None
    if options["resume"] and (latest := latest_conversation(corpus.name if corpus else None, view.warn)):
        path, conversation = latest
        corpus = corpus or find_corpus(conversation.corpus)
    else:
        corpus = corpus or find_corpus(DEFAULT)
        conversation = new_conversation(corpus, defaults(corpus))
        if options["resume"]:
            view.note("There is no earlier conversation, so this one is new.")
    session = Session(corpus, conversation)
    for key in NUMBERS:
        if (typed := options.get(key.replace("-", "_"))) is not None:
            conversation.settings = conversation.settings.changed(key, typed)
    if options["role"]:
        conversation.settings = with_role(session.names, options["role"])
    if options["speaker"]:
        conversation.settings = with_speaker(session.names, options["speaker"])
    if options["seed"] is not None:
        conversation.seed, conversation.draws = SEED.parse("seed", options["seed"]), 0
    return Chat(session, view, bool(options["fresh"]), path)
