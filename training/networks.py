"""Fitting a network to weighted samples."""

import warnings
from collections import Counter
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from app.models.network import Network
from app.search.ranking import SENTENCE_TOKENS, cost

# The share of the needed candidates that may fall under the cut, and of the corrections.
LOST_CANDIDATES, LOST_CORRECTIONS = 0.03, 0.05
# The share of the questions with evidence whose best candidate is doubted.
DOUBTED = 0.1


def fit_needed(samples):
    """`samples` are each with their set. A set counts by the root of its number of questions."""
    sizes = Counter(name for name, _ in samples)
    weights = np.concatenate([one.weights / sizes[name] ** 0.5 for name, one in samples])
    samples = [one for _, one in samples]
    fitted = fit_network(samples, weights, units=48, members=3, epochs=9, decay=0.02)
    answered = [one for one in samples if one.is_typical and one.labels.any()]
    best = [fitted.chances(one.table.T).max() for one in answered]
    fitted = replace(fitted, doubt=float(np.quantile(best, DOUBTED)))
    # As the packer does, the cut asks more of a longer text.
    tokens = np.exp(
        np.concatenate([one.table[:, one.features.index("tokens")] for one in answered])
    )
    chances = np.concatenate([fitted.chances(one.table.T) for one in answered])
    worths = chances * np.minimum(cost(SENTENCE_TOKENS) / cost(tokens), 1)
    shares = np.concatenate([one.labels / one.labels.sum() for one in answered])
    return replace(fitted, cut=_quantile(worths, shares, LOST_CANDIDATES))


def fit_superseded(samples):
    samples = [one for _, one in samples]
    weights = np.concatenate([one.weights for one in samples])
    fitted = fit_network(samples, weights, units=8, members=3, epochs=30, decay=0.1)
    chances = np.concatenate([fitted.chances(one.table.T) for one in samples])
    labels = np.concatenate([one.labels for one in samples])
    return replace(fitted, cut=_quantile(chances, labels, LOST_CORRECTIONS))


def _quantile(values, weights, share):
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))


def fit_network(samples, weights, *, units, members, epochs, decay):
    """Several small networks, joined into one whose log odds are the mean of theirs."""
    table = np.vstack([one.table for one in samples])
    labels = np.concatenate([one.labels for one in samples])
    centre, spread = table.mean(axis=0), np.maximum(table.std(axis=0), 0.1)
    # A label between 0 and 1 counts as that share of a yes, and the rest as a no.
    is_yes, is_no = labels > 0, labels < 1
    rows = (np.vstack([table[is_yes], table[is_no]]) - centre) / spread
    answers = np.arange(len(rows)) < is_yes.sum()
    shares = np.concatenate([(weights * labels)[is_yes], (weights * (1 - labels))[is_no]])
    shares, batch = (shares / shares.mean()).astype(np.float32), min(len(rows) // 20 + 1, 1_024)
    fitted = []
    for seed in range(members):
        model = MLPClassifier([units], alpha=decay, batch_size=batch, random_state=seed)
        # The last passes take smaller steps, so that it settles.
        for rate, passes in ((3e-3, epochs), (3e-4, epochs // 3 + 1)):
            model.set_params(learning_rate_init=rate, max_iter=passes, warm_start=True)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model.fit(rows, answers, sample_weight=shares)
        fitted.append(model)
    return Network(
        samples[0].features,
        centre,
        hidden=np.hstack([one.coefs_[0] for one in fitted]) / spread[:, None],
        hidden_bias=np.concatenate([one.intercepts_[0] for one in fitted]),
        output=np.concatenate([one.coefs_[1][:, 0] for one in fitted]) / members,
        output_bias=float(np.mean([one.intercepts_[1] for one in fitted])),
        cut=0.5,
        doubt=0,
    )
