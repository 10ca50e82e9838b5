"""Cutting what was retrieved into candidates, and measuring how each matches the request."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from app.domain.passages import Part
from app.domain.research import Question
from app.models.network import Column
from app.repository.index.candidates import Drawn
from app.repository.index.near_statements import Nearest
from app.repository.index.spaces import Space
from app.search import days
from app.search.candidates import Candidate, messages_of, quoted_from
from app.search.late_interaction import QueryTokens, token_matches
from app.search.probes import Probe
from app.search.retrieval import Retrieved
from app.search.scale import Scale
from app.text.spelling import fold, stem_start

# The chat's signals have the same names, after this.
CHAT = "chat_"
# So many of the best passages stand for what the request is about.
FEEDBACK_PASSAGES = 4
_ABSTRACT = (Part.SUMMARY, Part.HEADERS)
_STANDING = ("nearness", f"{CHAT}nearness", "lasting", "weight")
_LATE = ("late", "late_passage", "late_weakest", "late_anywhere", "late_nowhere")


@dataclass(frozen=True)
class Matched:
    candidates: list[Candidate]
    # By signal, a value for each candidate. NaN is for not known.
    signals: dict[str, Column]
    # What is known of the request as a whole.
    overall: dict[str, float]
    # For each candidate, the number of the page before its own in the conversation.
    previous_pages: list[int | None]

    def only(self, kept: Sequence[bool]) -> "Matched":
        if all(kept):
            return self
        signals = {name: values[list(kept)] for name, values in self.signals.items()}
        previous = list(compress(self.previous_pages, kept))
        return Matched(list(compress(self.candidates, kept)), signals, self.overall, previous)


def match(found: Retrieved) -> Matched:
    """What the chat already holds is no candidate."""
    question, request = found.question, found.request
    drawn = {(x.source.owner_id, x.source.number): Drawn(x.source) for x in found.statements}
    drawn |= found.passages
    # In the order stored, which decides between turns with the same time.
    rows = {key: row for row, key in enumerate(sorted(drawn))}
    passages = [drawn[key] for key in rows]
    messages = {key: messages_of(drawn[key].source) for key in rows}
    candidates, standing = _with_statements(messages, found.statements)
    is_new = [x.has_words for x in candidates]
    if request.held or question.withheld:
        is_new = [
            has_words and not request.holds(x.text) and question.may_show(x.source.id, x.text)
            for x, has_words in zip(candidates, is_new, strict=True)
        ]
    if not any(x and one.part not in _ABSTRACT for one, x in zip(candidates, is_new, strict=True)):
        return Matched([], {}, {}, [])

    candidates = list(compress(candidates, is_new))
    row_of = np.array([rows[one.key[:2]] for one in candidates])
    signals = dict(zip(_STANDING, standing[:, is_new], strict=True))
    overall = {
        "searched": float(found.searched),
        "calibrated": float(found.is_calibrated),
        "specificity": found.probes[0].specificity,
        "terms": len(found.probes[0].weights),
    }
    spaces = {x.space for probe in found.probes for x in probe.meanings.values() if x.space}
    vectors = {space: _vectors(passages, space) for space in spaces}
    texts = [fold(one.text) for one in candidates]
    for prefix, probe in zip(("", CHAT), found.probes, strict=False):
        own = _passage_signals(question, probe, passages, vectors)
        own = {name: values[row_of] for name, values in own.items()}
        own["words"] = _shared_words(probe, texts)
        own |= _token_signals(probe, candidates, passages, row_of)
        signals |= {prefix + name: x for name, x in _with_abstracts(own, candidates).items()}
    previous = [passages[row].previous_page for row in row_of.tolist()]
    matched = Matched(candidates, signals, overall, previous)
    return matched.only([one.part not in _ABSTRACT for one in candidates])


def _with_statements(
    messages: Mapping[tuple[str, int], Sequence[Candidate]], statements: Sequence[Nearest]
) -> tuple[list[Candidate], Column]:
    """A statement is a candidate of its own, and lends its signals to the message that holds it.

    The table has a row for each of `_STANDING`.
    """
    candidates = [one for own in messages.values() for one in own]
    places = {(one.key, one.start, one.end): at for at, one in enumerate(candidates)}
    columns, values = [], []
    for source, probe, text, nearness, lasting, weight in statements:
        one = quoted_from(messages[source.owner_id, source.number], text)
        at = places.setdefault((one.key, one.start, one.end), len(candidates))
        if at == len(candidates):
            candidates.append(one)
        columns += [at, places[one.key, 0, len(one.message)]]
        values += [(nearness * (probe == 0), nearness * probe, lasting, weight)] * 2
    table = np.zeros((len(candidates), len(_STANDING)))
    if columns:
        np.maximum.at(table, columns, values)
    return candidates, table.T


def _vectors(passages: Sequence[Drawn], space: Space) -> Column | None:
    """NaN for those that are still pending, or are another encoder's."""
    is_known = [one.space == space.id for one in passages]
    known = [one.vector for one in compress(passages, is_known) if one.vector]
    if not known:
        return None
    # pgvector sends two short integers, and then the numbers.
    stored = np.frombuffer(b"".join(known), ">f2").reshape(len(known), -1)[:, 2:]
    vectors = np.full((len(passages), stored.shape[1]), np.nan, np.float32)
    vectors[is_known] = stored
    return vectors


def _passage_signals(
    question: Question,
    probe: Probe,
    passages: Sequence[Drawn],
    by_space: Mapping[Space, Column | None],
) -> dict[str, Column]:
    sources = [one.source for one in passages]
    numbers, owners = np.array([x.number for x in sources]), np.array([x.owner_id for x in sources])
    by_owner = (np.array(own.of(numbers)) * (owners == x) for x, own in probe.keywords.items())
    keyword, identifier, date = sum(by_owner, np.zeros((3, len(sources))))
    if question.zone and probe.query.days:
        date = date + days.shifts(sources, probe.query.days, question.zone)
    cosine = plain = feedback = np.full(len(sources), np.nan)
    for reader, meaning in probe.meanings.items():
        vectors = by_space[meaning.space] if meaning.space else None
        if vectors is not None and meaning.vector is not None:
            both = np.einsum("ij,kj->ki", vectors, [meaning.vector, meaning.plain_vector])
            own, own_plain = reader.encoders.scale.of_vectors(both)
            known = np.flatnonzero(~np.isnan(own))
            best = known[np.argsort(-(own + keyword / 2)[known])[:FEEDBACK_PASSAGES]]
            topic = vectors[best].mean(axis=0) - vectors[known].mean(axis=0)
            # A passage has a vector of one encoder, so at most one of each pair is known.
            cosine, plain = np.fmax(cosine, own), np.fmax(plain, own_plain)
            feedback = np.fmax(feedback, np.einsum("ij,j", vectors, topic))
    return {
        "keyword": keyword,
        "identifier": identifier,
        "date": np.minimum(date, 1),
        "vector": cosine,
        "plain": plain,
        "feedback": feedback,
    }


def _with_abstracts(
    signals: dict[str, Column], candidates: Sequence[Candidate]
) -> dict[str, Column]:
    """An abstract is never shown, but its page's best candidate matches as well as it does."""
    lifts = {part: np.zeros(len(candidates)) for part in _ABSTRACT}
    if abstracts := [(at, one) for at, one in enumerate(candidates) if one.part in _ABSTRACT]:
        strength, table = (
            signals["words"] + np.nan_to_num(signals["vector"]),
            np.array([*signals.values()]),
        )
        # The best of a page comes last, and so stays. Of equals, that is the user's side.
        order = np.argsort(-strength, kind="stable")[::-1].tolist()
        spoken = (at for at in order if candidates[at].part not in _ABSTRACT)
        best = {candidates[at].source.page_key: at for at in spoken}
        for at, one in abstracts:
            if (own := best.get(one.source.page_key)) is not None:
                lifts[Part(one.part)][own] = max(strength[at] - strength[own], 0)
                table[:, own] = np.fmax(table[:, own], table[:, at])
        signals = dict(zip(signals, table, strict=True))
    return signals | {part.name.lower(): values for part, values in lifts.items()}


def _shared_words(probe: Probe, texts: Sequence[str]) -> Column:
    """The index knows only passages. This tells, roughly, which side of one holds the words."""
    shared = np.zeros(len(texts))
    for word, weight in probe.weights.items():
        start = stem_start(word)
        shared += weight * np.array([start in text for text in texts])
    return shared


def _token_signals(
    probe: Probe, candidates: Sequence[Candidate], passages: Sequence[Drawn], row_of: Column
) -> dict[str, Column]:
    values, rows = np.full((len(_LATE), len(candidates)), np.nan), row_of.tolist()
    for reader, meaning in probe.meanings.items():
        space = reader.encoders.token_space
        own = [one.signs if space and one.token_space == space.id else None for one in passages]
        signs = [own[row] for row in rows]
        if meaning.tokens and any(signs):
            measured = _late(reader.encoders.scale, meaning.tokens, candidates, signs, row_of)
            values = np.fmax(values, measured)
    return dict(zip(_LATE, values, strict=True))


def _late(
    scale: Scale,
    tokens: QueryTokens,
    candidates: Sequence[Candidate],
    signs: Sequence[bytes | None],
    row_of: Column,
) -> list[Column]:
    # A stretch of the text has about the same stretch of its passage's tokens.
    starts = np.array([one.offset + one.start for one in candidates])
    sizes = [one.end - one.start + len(one.label) + 3 for one in candidates]
    lengths = np.array([max(len(one.source.text), 1) for one in candidates])
    shares = np.array([starts, starts + sizes]) / lengths
    own = scale.of_tokens(token_matches(tokens, signs, shares))
    of_passage = np.full((row_of.max() + 1, len(own)), np.nan)
    np.fmax.at(of_passage, row_of, own.T)
    weights, everywhere = tokens.weights, np.ones(len(candidates))
    # For each token, its best match in all that was found, which shows a word that memory lacks.
    anywhere, rarest = np.fmax.reduce(own, axis=1), slice(0, (len(own) + 1) // 2)
    return [
        weights @ own,
        (of_passage @ weights)[row_of],
        own[rarest].min(axis=0),
        weights @ anywhere * everywhere,
        anywhere[rarest].min() * everywhere,
    ]
