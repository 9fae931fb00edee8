"""Whether two runs differ on the very problems that they were given."""

import numpy as np
from scipy.special import ndtr

from eval_harness.stats.intervals import Floats


def sign_flip_p(differences: Floats) -> Floats:
    """The two-sided p-value for "both runs come from one model", from paired differences along the first axis.

    If they do, each problem's difference is as likely to have the other sign. This is the normal approximation to
    that permutation test, corrected for continuity; on 0/1 scores it is McNemar's test. NaNs are left out.
    """
    differences = np.nan_to_num(differences)
    sizes = np.abs(differences)
    step = sizes.min(axis=0, where=sizes > 1e-12, initial=np.inf)
    excess = np.maximum(np.abs(differences.sum(axis=0)) - step, 0)
    return 2 * ndtr(-excess / np.maximum(np.linalg.norm(differences, axis=0), 1e-12))
