"""Say what accuracy to expect, or what would let the labels tell."""

from cubefold.stages.ensemble import Estimate


def expectation(estimate: Estimate | None, where: str, is_table: bool = False) -> str:
    if estimate is None:
        remedy = (
            "Give most classes samples from two or more patients or groups."
            if is_table
            else "Label most classes in two or more separate places."
        )
        return f"The labels cannot tell how accurate this is. {remedy}"
    return (
        f"Expected average accuracy on {where}: {estimate.value:.0%} "
        f"(90% interval {estimate.low:.0%} to {estimate.high:.0%}), from labels held out."
    )
