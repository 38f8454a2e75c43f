import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cubefold.validation.choice import choose
from cubefold.validation.folds import NEVER, deal_folds, held_out


def wrong_in(*counts, of=100):
    return np.arange(of) < np.array(counts)[:, None]


def test_a_later_candidate_must_win_by_a_standard_error():
    # 20 errors in 100 have a standard error of 4.
    assert choose(wrong_in(24, 22, 20)) == 0
    assert choose(wrong_in(25, 24, 20)) == 1
    assert choose(wrong_in(1, 0)) == 0
    assert choose(wrong_in(2, 0)) == 1


def test_samples_that_count_for_less_tell_candidates_apart_less():
    assert choose(wrong_in(27, 20)) == 1
    assert choose(wrong_in(27, 20), np.full(100, 0.25)) == 0


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), min_size=1), st.integers(2, 6))
def test_folds_keep_groups_whole_and_every_class_trained(samples, count):
    labels, groups = np.transpose(samples)
    folds = deal_folds(labels, groups, count)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) <= {NEVER, *range(count)}
    assert all(set(labels[~held]) == set(labels) for held in held_out(folds))
