"""Putting any local encoder's similarities on the default's scale, which ranking is fitted to.

Encoders differ in what they give to texts that have nothing in common, and to texts that belong
together. Both are measured on a few probes, and a straight line maps them to the default's.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.providers.local import LocalEncoder
from app.search.late_interaction import query_vector, token_matches, token_signs, weigh
from app.text.terms import terms

# Each question is answered by its own statement, and has nothing to do with the others.
PROBES = {
    "What is my dog called?": "We adopted a beagle last spring and named him Biscuit.",
    "Which foods must I avoid?": "I'm allergic to peanuts, and shellfish makes me ill.",
    "Where does my sister live?": "My sister moved to Lisbon, into a flat near the river.",
    "Why did the deployment fail?": "The release broke because the database migration timed out.",
    "What instrument do I play?": "I have practised the cello every evening since I was nine.",
    "How do I get to the office?": "I cycle to work, unless it rains, and then I take the tram.",
    "When is the rent due?": "The landlord wants the rent paid by the third of each month.",
    "What did the doctor prescribe?": "She gave me antibiotics for the ear infection, for a week.",
    "Which novel am I reading?": "I'm halfway through a long detective story set in Venice.",
    "What grows in the garden?": "The tomatoes and beans are doing well but slugs ate the lettuce.",
    "Who won the football match?": "Our team lost two to one, after a penalty in the last minute.",
    "How is the thesis going?": "My supervisor sent back the second chapter, full of corrections.",
    "Who founded the Roman colony?": "Veterans of the legions settled there under Augustus.",
    "What causes ocean tides?": "The moon's gravity pulls the sea into two bulges.",
    "How large was the budget deficit?": "The government spent nine billion more than it raised.",
    "Which gas do volcanoes release?": "Eruptions send sulphur dioxide high into the atmosphere.",
    "What did the court rule?": "The judges found that the contract had never been valid.",
    "When was the cathedral built?": "Masons began the nave in 1174 and took a century over it.",
    "How does a jet engine work?": "Air is compressed and burnt with fuel, which drives a turbine.",
    "What is a prime number?": "Seven can be divided only by one and by itself.",
    "How did the wedding go?": "Oh, it was wonderful! Everyone danced, and the bride's dad cried.",
    "Why was I so tired?": "Sorry, the baby kept us awake all night again. I can barely think.",
    "What present did Sam get?": "Thanks so much for the birthday scarf, I really love it!",
    "Are we going camping?": "Sounds great, let's pack the tent and head for the lake on Friday.",
}


class Span(NamedTuple):
    """A similarity's mean over the probes that do not belong together, and over those that do."""

    unrelated: float
    related: float

    def onto(self, other: "Span", values: NDArray[Any]) -> NDArray[Any]:
        slope = (other.related - other.unrelated) / (self.related - self.unrelated)
        return values if self == other else (values - self.unrelated) * slope + other.unrelated


class Scale(NamedTuple):
    vector: Span
    # None if the tokens' vectors tell too little to be used.
    late_interaction: Span | None

    def of_vectors(self, cosines: NDArray[Any]) -> NDArray[Any]:
        return self.vector.onto(_VECTOR, cosines)

    def of_tokens(self, scores: NDArray[Any]) -> NDArray[Any]:
        return (
            self.late_interaction.onto(_LATE, scores) if self.late_interaction else scores * np.nan
        )


_VECTOR, _LATE = Span(0.021, 0.239), Span(0.161, 0.398)
DEFAULT_SCALE = Scale(_VECTOR, _LATE)


async def measure_scale(encoder: LocalEncoder) -> Scale:
    # Like a stored turn, each passage holds two statements and is read after a third.
    said = list(PROBES.values())
    places = range(len(said))
    passages = await encoder.encode(
        [f"{said[at]}\n{said[at - 1]}" for at in places], [said[at - 2] for at in places]
    )
    vectors, signs = np.array([one.vector for one in passages]), list(map(token_signs, passages))
    cosines, late, whole = [], [], np.array([[0.0], [1.0]])
    for at, question in enumerate(PROBES):
        asked = await encoder.encode_query(question)
        tokens = weigh(asked, dict.fromkeys(terms(question), 1))
        assert tokens
        cosines.append(np.roll(vectors @ query_vector(asked, tokens), -at))
        late.append(np.roll(tokens.weights @ token_matches(tokens, signs, whole), -at))
    return Scale(_span(np.array(cosines)) or _VECTOR, _span(np.array(late)))


def _span(by_question: NDArray[Any]) -> Span | None:
    """A row opens with the two passages that hold the answer, and the one that it leads in."""
    related, unrelated = by_question[:, :2], by_question[:, 3:]
    tells = related.mean() > unrelated.max(axis=1).mean()
    return Span(float(unrelated.mean()), float(related.mean())) if tells else None
