"""The quality of replies, through the pipe, beside plain sampling, GPT-2, markovify and real lines.

python benchmarks/replies.py SHARED [--set tuning|final] [--only PART ...] [--transcript FILE]
"""

import argparse
import random
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from pathlib import Path
from statistics import mean

from driving import PROMPTS, print_table, records
from judges import ModelJudge, Reply, WordJudge, nearly_repeats, speeches, words

SPEAKERS = PROMPTS["speakers"]
SETTINGS = {"default": [], "plain sampling": ["--best-of", 1, "--guidance", 0, "--temp", 0.8]}


def single_replies(prompts: Sequence[str], options: list[object]) -> list[Reply]:
    lines = [line for speaker in SPEAKERS for line in (f"/speaker {speaker}", *prompts)]
    answers = zip(product(SPEAKERS, prompts), records("--fresh", *options, lines=lines), strict=True)
    return [Reply(prompt, speaker, record["text"]) for (speaker, prompt), record in answers]


def gpt2_replies(prompts: Sequence[str]) -> Iterator[Reply]:
    """Sampled as the plain setting is, from the same two lines under a title."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2", padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    model = AutoModelForCausalLM.from_pretrained("openai-community/gpt2")
    options = {"do_sample": True, "temperature": 0.8, "min_p": 0.02, "top_k": 0, "max_new_tokens": 32}
    for speaker in SPEAKERS:
        scenes = [f"A scene from The Simpsons.\nYou: {prompt}\n{speaker}:" for prompt in prompts]
        given = tokenizer(scenes, return_tensors="pt", padding=True)
        written = model.generate(
            **given, **options, eos_token_id=[198, 628], pad_token_id=tokenizer.eos_token_id
        )
        texts = tokenizer.batch_decode(written[:, given.input_ids.shape[1] :], skip_special_tokens=True)
        yield from (Reply(prompt, speaker, text.strip()) for prompt, text in zip(prompts, texts, strict=True))


def markov_replies(prompts: Sequence[str], training: list[tuple[str, str]]) -> Iterator[Reply]:
    """One chain for each speaker."""
    import markovify

    random.seed(0)
    for speaker in SPEAKERS:
        chain = markovify.NewlineText("\n".join(said for who, said in training if who == speaker))
        yield from (Reply(prompt, speaker, chain.make_sentence(tries=100) or "") for prompt in prompts)


def real_replies(held_out: list[tuple[str, str]], each: int) -> Iterator[Reply]:
    for speaker in SPEAKERS:
        found = [
            Reply(before, who, said) for (_, before), (who, said) in pairwise(held_out) if who == speaker
        ]
        yield from random.Random(0).sample(found, min(each, len(found)))


def chats(prompts: Sequence[str], options: list[object], each: int = 2) -> list[list[Reply]]:
    """Conversations of 20 turns, `each` with every speaker."""
    plans = [
        (speaker, random.Random(f"{speaker}{n}").sample(prompts, 20))
        for speaker in SPEAKERS
        for n in range(each)
    ]
    lines = [line for speaker, asked in plans for line in ("/reset", f"/speaker {speaker}", *asked)]
    answers = iter(records(*options, lines=lines))
    return [[Reply(prompt, speaker, next(answers)["text"]) for prompt in asked] for speaker, asked in plans]


def recall(chosen: dict, options: list[object]) -> list[tuple[Reply, bool]]:
    """The user says something, chats for three turns, and then asks about it."""
    cases = [
        (speaker, *memory) for n, memory in enumerate(chosen["memories"]) for speaker in SPEAKERS[n % 2 :: 2]
    ]
    lines = []
    for speaker, said, asked, _ in cases:
        between = random.Random(speaker + said).sample(chosen["prompts"], 3)
        lines += ["/reset", f"/speaker {speaker}", said, *between, asked]
    answers = [record["text"] for record in records(*options, lines=lines)[4::5]]
    return [
        (Reply(f"{said} ... {asked}", speaker, text), word in [w.removesuffix("'s") for w in words(text)])
        for (speaker, said, asked, word), text in zip(cases, answers, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--set", default="final", choices=["tuning", "final"])
    parser.add_argument(
        "--only", nargs="+", default=["single", "plain", "peers", "likelihood", "chats", "recall"]
    )
    parser.add_argument(
        "--transcript", type=Path, help="where to write the default setting's replies, for reading"
    )
    given = parser.parse_args()
    chosen, shown = PROMPTS[given.set], []
    training = speeches(given.shared / "corpora" / "simpsons-train.txt.xz")
    judge = WordJudge(training, SPEAKERS)
    settings = {name: options for name, options in SETTINGS.items() if not options or "plain" in given.only}

    systems: dict[str, list[Reply]] = {}
    if "single" in given.only:
        systems |= {name: single_replies(chosen["prompts"], options) for name, options in settings.items()}
        shown += systems["default"]
    if "peers" in given.only:
        systems["GPT-2"] = list(gpt2_replies(chosen["prompts"]))
        systems["markovify"] = list(markov_replies(chosen["prompts"], training))
        systems["real lines"] = list(
            real_replies(speeches(given.shared / "corpora" / "simpsons-valid.txt"), 50)
        )
    judges = [judge, ModelJudge()] if "likelihood" in given.only else [judge]
    _print(
        {
            name: {k: v for each in judges for k, v in each.measure(replies).items()}
            for name, replies in systems.items()
        }
    )

    rows = {}
    for name, options in settings.items() if "chats" in given.only else ():
        talks = chats(chosen["prompts"], options)
        shown += [] if options else [reply for talk in talks for reply in talk]
        for first, last in ((1, 20), (16, 20)):
            turns = [(talk[n], [r.text for r in talk[:n]]) for talk in talks for n in range(first - 1, last)]
            repeats = mean(nearly_repeats(reply.text, earlier) for reply, earlier in turns)
            rows[f"{name}, turns {first}-{last}"] = judge.measure([reply for reply, _ in turns]) | {
                "repeats": repeats
            }
    _print(rows)

    rows = {}
    for name, options in settings.items() if "recall" in given.only else ():
        answers = recall(chosen, options)
        shown += [] if options else [reply for reply, _ in answers]
        rows[name] = {f"recalled, of {len(answers)}": mean(right for _, right in answers)}
    _print(rows)
    if given.transcript:
        given.transcript.write_text("".join(f"{r.prompt} | {r.speaker}: {r.text}\n" for r in shown), "utf-8")


def _print(rows: dict[str, dict[str, float]]) -> None:
    if rows:
        print_table(
            ["", *next(iter(rows.values()))],
            ([name, *map(float, row.values())] for name, row in rows.items()),
        )


if __name__ == "__main__":
    main()
