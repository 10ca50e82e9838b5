import numpy as np
import pytest

from app.providers.local import Encoded
from app.search.late_interaction import weigh


def weights(tokens, term_weights):
    vectors = np.eye(len(tokens), dtype=np.float32)
    weighed = weigh(Encoded(vectors[0], vectors, tokens, is_mean=True), term_weights)
    return weighed.weights @ weighed.vectors


def test_a_token_weighs_what_its_word_does():
    tokens = [("the", "the"), ("bis", "Biscuit's"), ("##cuit", "Biscuit's"), ("s", "Biscuit's")]

    assert weights(tokens, {"biscuit": 1}) == pytest.approx([0, 0.5, 0.5, 0])


def test_the_words_of_a_clause_without_spaces_are_weighed_apart():
    tokens = [(piece, "Melanie研究了") for piece in ("Mel", "anie", "研究", "了")]

    found = weights(tokens, {"melani": 0.1, "研究": 0.6, "究了": 0.9, "了": 0.2})

    assert found == pytest.approx([0.1, 0.1, 0.6, 0.2])
