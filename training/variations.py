"""More histories and questions, made from the given ones, for cases that public sets lack.

Those sets are large, and ask whole questions that have answers. Real owners start with one page,
and real requests are also search words, follow-ups, small talk and trivia.
"""

import zlib
from dataclasses import replace

from app.models.words import classifier
from app.text.terms import terms, words
from benchmarks.datasets import History, Question
from training.words import labelled

MAX_QUESTIONS = 160
SMALL_OWNERS = 14
SMALL_SIZES = (1, 2, 3, 5, 8, 12, 20, 40)
SMALL_CHARS = 10_000
_OFFERS = ("Shall I look into that?", "Would you like some ideas?", "I can help. Go ahead?")
_REQUESTS = labelled("requests")


def varied(history, strangers, rng):
    """The history with more questions, and then small owners cut from it.

    `strangers` are other histories, whose questions about their own lives this one cannot answer.
    """
    if len(history.turns) < max(SMALL_SIZES):
        added = [*_unrelated(rng, 1), *_search_words(history.turns, rng, 2)]
        yield replace(history, questions=[*history.questions, *added])
        return
    asked = rng.sample(history.questions, min(len(history.questions), MAX_QUESTIONS))
    plain = [one for one in asked if not one.recent and one.after_turns is None]
    added = [*_unrelated(rng, 12), *_search_words(history.turns, rng, 8)]
    added += [_after_another_subject(one, history, rng) for one in _unrelated(rng, 4)]
    added += _of_other_lives(history, strangers, rng)
    for one in rng.sample(plain, len(plain) // 10):
        added += [_after_another_subject(one, history, rng), _as_follow_up(one, rng)]
    yield replace(history, questions=[*asked, *added])
    answerable = [one for one in asked if one.evidence]
    for one in rng.sample(answerable, min(len(answerable), SMALL_OWNERS)):
        yield _small_owner(history, one, rng.sample(asked, min(len(asked), 3)), rng)


def texts_of(turn):
    calls = (call.get("result", "") for call in turn.get("tool_calls", ()))
    return [*(turn.get(x, "") for x in ("user_message", "assistant_message", "text")), *calls]


def _requests(rng, count, *kinds):
    return rng.sample([text for text, kind in _REQUESTS.items() if kind in kinds], count)


def _unrelated(rng, count):
    return [Question(x, "unrelated", []) for x in _requests(rng, count, "general", "small_talk")]


def _of_other_lives(history, strangers, rng):
    own = {one.text for one in history.questions}
    asked = (x for one in strangers for x in one.questions if x.evidence and x.text not in own)
    kinds = classifier("requests").chances
    recalling = [x.text for x in asked if kinds(x.text)["fact"] + kinds(x.text)["all"] > 0.8]
    count = min(len(recalling), len(own) // 3, 20)
    return [Question(text, "another's life", []) for text in rng.sample(recalling, count)]


def _search_words(turns, rng, count):
    """One or two words of a message. The evidence is every line that has them, if few have."""
    lines = [line for turn in turns for text in texts_of(turn) for line in text.splitlines()]
    for _ in range(count):
        own = [
            word
            for word in words(rng.choice(texts_of(rng.choice(turns))[:3]) or rng.choice(lines))
            if terms(word)
        ]
        start = rng.randrange(len(own) or 1)
        if chosen := own[start : start + rng.choice((1, 1, 2))]:
            wanted, first = set(terms(" ".join(chosen))), chosen[0][:4].lower()
            holding = [x for x in lines if first in x.lower() and wanted <= set(terms(x))]
            if len(holding) <= 12:
                yield Question(" ".join(chosen), "search words", holding)


def _after_another_subject(question, history, rng):
    start = rng.randrange(len(history.turns))
    recent = [
        {"role": role, "content": turn[f"{role}_message"]}
        for turn in history.turns[start : start + rng.choice((1, 2, 3))]
        for role in ("user", "assistant")
        if turn.get(f"{role}_message")
    ]
    return replace(question, recent=recent)


def _as_follow_up(question, rng):
    """The question is in the chat, and the request only points to it or takes up an offer."""
    recent = [{"role": "user", "content": question.text}]
    if rng.random() < 0.5:
        return replace(question, text=_requests(rng, 1, "follow_up")[0], recent=recent)
    offer = {"role": "assistant", "content": rng.choice(_OFFERS)}
    return replace(question, text=_requests(rng, 1, "small_talk")[0], recent=[*recent, offer])


def _small_owner(history, question, others, rng):
    """The question's evidence among a few other turns, which may not answer the other questions."""

    def holds(turn, piece):
        return any(piece.strip() in text for text in texts_of(turn))

    places = range(len(history.turns))
    needed = [at for at in places if any(holds(history.turns[at], x) for x in question.evidence)]
    kept, chars = set(), 0
    for at in [*needed, *rng.sample(places, len(places))][: rng.choice(SMALL_SIZES)]:
        if chars < SMALL_CHARS:
            kept.add(at)
            chars += sum(map(len, texts_of(history.turns[at])))
    turns = [history.turns[at] for at in sorted(kept)]
    asked = [replace(one, after_turns=None) for one in (question, *others)]
    name = f"{history.name}-{zlib.crc32(repr(turns).encode())}"
    return History(name, turns, [*asked, *_unrelated(rng, 1), *_search_words(turns, rng, 2)])
