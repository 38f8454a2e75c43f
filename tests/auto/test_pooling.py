import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import softmax

from cubefold.auto.pooling import pooling_weights


def test_it_finds_the_weights_that_made_the_labels(rng):
    scores, truth = rng.normal(size=(6000, 4, 3)), np.array([2.0, 0.0, 0.7])
    labels = (scores @ truth + rng.gumbel(size=(6000, 4))).argmax(axis=1)
    assert_allclose(pooling_weights(scores, labels, np.ones(6000), np.ones(3), 1), truth, atol=0.1)


@given(st.integers(0, 40), st.integers(0, 99))
def test_the_optimality_conditions_hold(n, seed):
    rng = np.random.default_rng(seed)
    scores, labels, counts = rng.normal(size=(n, 3, 4)), rng.integers(3, size=n), rng.random(n)
    prior = np.full(4, 0.25)
    weights = pooling_weights(scores, labels, counts, prior, 2)
    surprise = softmax(scores @ weights, axis=1) - np.eye(3)[labels]
    gradient = np.einsum("n,nc,nco->o", counts, surprise, scores) + 2 * (weights - prior)
    assert (weights >= 0).all()
    assert (gradient > -1e-6).all()
    assert_allclose(gradient * weights, 0, atol=1e-6)
