"""Fitting a network to weighted samples."""

import math
import warnings
from collections import Counter, defaultdict

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from app.models import Cuts, Ranker
from app.models.network import Network
from app.search.ranking import doubt_factor, length_factor

# For owners with up to so many passages, the share of what is needed that may fall under the cut.
# A lower cut finds a little more, and shows much more that is needless.
LOST_CANDIDATES = {12: 0.06, 45: 0.1, 150: 0.08, math.inf: 0.053}
# For owners with no more passages, the cut is so high that nothing raises it.
FEW = 45
LOST_CORRECTIONS = 0.07
# The share of the questions with evidence whose best is doubted, and of those that may get nothing.
DOUBTED, UNANSWERED = 0.1, 0.015


def fit_ranker(needed, superseded, word_weights):
    """`needed` has each sample with its set, which counts by the root of its own questions."""
    sizes = Counter(name for name, one in needed if one.is_given)
    weights = np.concatenate([one.weights / sizes[name] ** 0.5 for name, one in needed])
    needed = [one for _, one in needed]
    ranks = fit_network(needed, weights, units=48, members=4, epochs=9, decay=0.02)
    weights = np.concatenate([one.weights for one in superseded])
    pairs = fit_network(superseded, weights, units=8, members=3, epochs=30, decay=0.1)
    chances = np.concatenate([pairs.chances(one.table.T) for one in superseded])
    labels = np.concatenate([one.labels for one in superseded])
    cuts = Cuts(*_cuts(ranks, needed), _quantile(chances, labels, LOST_CORRECTIONS))
    return Ranker(ranks, pairs, word_weights, cuts)


def _cuts(network, samples):
    """For each band of sizes, its median and the cut that keeps nearly all that is needed."""
    answered = [(x, network.chances(x.table.T)) for x in samples if x.is_default and x.labels.any()]
    doubt, best = np.quantile([x.max() for _, x in answered], [DOUBTED, UNANSWERED]).tolist()
    bands = defaultdict(list)
    for one, chances in answered:
        searched, tokens = (
            np.exp(one.table[:, one.features.index(x)]) for x in ("searched", "tokens")
        )
        worths = chances / (
            length_factor(tokens) * doubt_factor(chances, doubt) if searched[0] > FEW else 1
        )
        rows = np.array([searched, worths, one.labels / one.labels.sum()])
        bands[min(size for size in LOST_CANDIDATES if size >= searched[0])].append(rows)
    tables = {size: np.hstack(bands[size]) for size in sorted(bands)}
    sizes = [float(np.median(table[0])) for table in tables.values()]
    return (
        sizes,
        [_quantile(*x[1:], LOST_CANDIDATES[size]) for size, x in tables.items()],
        doubt,
        best,
    )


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
    )
