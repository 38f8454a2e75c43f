import pytest

import cubefold as cf
from cubefold.cohort.shares import as_shares
from tests.cohorts import simulate


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("0.05,0.5,1", [0.05, 0.5, 1]),
        ("1,5,50", [0.01, 0.05, 0.5]),
        ("0.5%,1%,5%", [0.005, 0.01, 0.05]),
        ("1,5,10%", [0.01, 0.05, 0.1]),
    ],
)
def test_a_list_is_all_fractions_or_all_percentages(typed, meant):
    assert as_shares(typed.split(","), "train_share") == pytest.approx(meant)


def test_a_decimal_comma_is_not_taken_for_a_list(tmp_path):
    with pytest.raises(cf.CubefoldError, match=r"Write 12\.5% or 12%,5%"):
        cf.cohort.evaluate(simulate(tmp_path, spectra=5), train_share="12,5%")


@pytest.mark.parametrize("typed", ["0.5,1,5", [0.5, 1, 5], "0.5,5%"])
def test_a_share_with_two_readings_is_refused(tmp_path, typed):
    with pytest.raises(cf.CubefoldError, match=r"0\.5 may mean 0\.5% or 50%"):
        cf.cohort.evaluate(simulate(tmp_path, spectra=5), train_share=typed)
