"""Fitting a network to weighted samples."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from app.models.network import Network


def fit_network(features, table, labels, weights, *, units, members, epochs, decay):
    """Several small networks, joined into one whose log odds are the mean of theirs."""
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
        features,
        centre,
        hidden=np.hstack([one.coefs_[0] for one in fitted]) / spread[:, None],
        hidden_bias=np.concatenate([one.intercepts_[0] for one in fitted]),
        output=np.concatenate([one.coefs_[1][:, 0] for one in fitted]) / members,
        output_bias=float(np.mean([one.intercepts_[1] for one in fitted])),
        cut=0.5,
    )
