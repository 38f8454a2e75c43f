"""Code each sample as a sparse combination of the others."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from cubefold.arrays.blocks import blocks, require_memory
from cubefold.arrays.lifting import middle_row
from cubefold.arrays.threads import count_workers, thread_map, threads_for
from cubefold.errors import CubefoldError
from cubefold.messages import warn
from cubefold.parameters import check_parameters

ROWS_PER_TASK = 128


def sparse_codes(
    rows: ArrayLike, sparse_penalty: float, *, sum_to_one: bool = False, n_jobs: int | None = None
) -> csr_array:
    """The exact lasso code of each row over the other rows. Row i of the result minimises

        ½‖x_i − Σ_j s_j x_j‖² + ε‖s‖₁    with s_i = 0.

    Parameters
    ----------
    rows : array of shape (n, features)
        Taken as given, not scaled. Their Gram matrix takes 8n² bytes.
    sparse_penalty : float
        ε.
    sum_to_one : bool
        Also require Σ_j s_j = 1.
    n_jobs : int, optional
        How many threads share the rows. By default, one on each core.

    Returns
    -------
    sparse array of shape (n, n)
        ``codes @ rows`` rebuilds the rows. A single row has an empty code.
    """
    from cubefold.solvers.active_set import code_rows

    check_parameters({"sparse_penalty": sparse_penalty, "n_jobs": n_jobs}, {})
    rows = np.asarray(rows, np.float64)
    if rows.ndim != 2 or not rows.size:
        raise CubefoldError(f"rows must have shape (n, features); got {rows.shape}.")
    if not np.isfinite(rows).all():
        raise CubefoldError("The rows hold NaN or infinity. Leave those rows out.")
    n = len(rows)
    if n == 1:
        return csr_array((1, 1))
    require_codes(n)
    if sum_to_one:
        rows = _lifted(rows)
    with threads_for(n):
        gram = rows @ rows.T
    capacity = min(n - 1, rows.shape[1])

    def code(block: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
        members, values, optimal = code_rows(
            gram, block.start, block.stop, float(sparse_penalty), bool(sum_to_one), capacity
        )
        used = values != 0
        return values[used], members[used], used.sum(axis=1), optimal

    tasks = blocks(
        n, 1, min(ROWS_PER_TASK, max(ROWS_PER_TASK // 4, -(-n // count_workers(n_jobs))))
    )
    *parts, optimal = zip(*thread_map(code, tasks, n_jobs, "Finding sparse codes"), strict=True)
    if not all(optimal):
        warn("Some sparse codes stopped short of their optimum. Raise sparse_penalty.")
    values, members, sizes = map(np.concatenate, parts)
    codes = csr_array((values, members, np.append(0, sizes.cumsum())), (n, n))
    codes.sort_indices()
    return codes


def require_codes(n_rows: int) -> None:
    """Refuse to code so many rows, if their Gram matrix cannot fit in memory."""
    require_memory(
        8 * n_rows**2,
        f"Coding {n_rows:,} samples over each other",
        "Use fewer: lower max_class_size or max_samples.",
    )


def _lifted(rows: np.ndarray) -> np.ndarray:
    """Centre the rows, and add a constant feature. Neither changes codes that sum to one.

    The first saves precision. The second makes affinely independent rows linearly independent.
    """
    centred = rows - middle_row(rows)
    lengths = np.sqrt(np.vecdot(centred, centred))
    return np.column_stack([centred, np.full(len(rows), np.median(lengths) or lengths.max() or 1)])
