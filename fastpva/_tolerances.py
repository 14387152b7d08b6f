"""What counts as a tie, as rounding or as converged, each with its reason.

Kernels read these when they are compiled, so this file is part of the compile cache's key.
"""

# It stands in for a divisor of 0, where what is divided is 0 too.
TINY = 1e-300

# --- Ties and stopping in searches ---

# Gains closer than this, relatively, are a tie even in exact data.
GAIN_TIE = 1e-9
# However much of a variance is rounding, gains this far apart are never a tie.
WIDEST_GAIN_TIE = 1e-6
# Additive gains are a tie within this share of what chance alone would give.
ADDITIVE_TIE = 1e-10
# A function with less than this share of its variance left adds no direction.
EXHAUSTED_FUNCTION = 1e-9
# A share this close below the target has reached it.
TARGET_ROUNDING = 1e-12
# A smaller relative improvement from an exchange is rounding.
LEAST_IMPROVEMENT = 1e-11
# Rounding in an updated norm, relative to the norm when it was last summed afresh.
NORM_DRIFT = 4e-15
# All norms are summed afresh once that is this much of the leader's.
MOST_NORM_DRIFT = 1e-7
# Updated third moments cancel; they are summed afresh once the second have fallen this far.
STALE_MOMENTS = 1e-3
# A free column counts as costing this share of the dearest, so its gain per cost is finite.
LEAST_COST = 1e-9
# Improvements are measured against this share of the first loss, once the loss itself is smaller.
LEAST_LOSS = 1e-3
# Rounding in a sum of costs, such as 0.1 + 0.2.
BUDGET_ROUNDING = 1e-12
# What splines leave of a variance of 1 is rounding below this.
EXHAUSTED_COLUMN = 1e-13

# --- Matrices and eigenvalues ---

# A residual variance further below 0 than both this share and this many roundings is an error.
NEGATIVE_SHARE = 1e-8
NEGATIVE_ROUNDINGS = 64
# Where the iteration for the nearest correlation matrix stops, well below any printed digit.
NEAREST_MATRIX_TOLERANCE = 1e-11
# Relative to the norm: the residual of a kept eigenpair, that of a search for more, and a tie.
KEPT_EIGENPAIR_RESIDUAL = 1e-14
SOUGHT_EIGENPAIR_RESIDUAL = 1e-7
EIGENVALUE_TIE = 1e-12
# A draw this close to the observed eigenvalue ties with it, and so counts as extreme.
NULL_DRAW_TIE = 1e-9
# Directions below this share of the largest eigenvalue are redundant. Rounding in those that are
# kept then moves an eigenvalue by about 1e-6 at most.
RANK_TOLERANCE = 1e-10
# The same for the singular values of the rows, which resolve more. It is R's in qr and cancor.
ROW_TOLERANCE = 1e-7
# The square root of rounding in a variance, with a margin.
DEVIATION_ROUNDING = 1e-7
# Entries of an eigenvector that are this close in size tie for giving it its sign.
SIGN_TIE = 1e-6
# The rank tolerance of a matrix that was given in float32.
SINGLE_RANK_TOLERANCE = 1e-5
# On the scale of a correlation. These allow for rounding in the matrix's type and little else.
ASYMMETRY = {"float64": 1e-9, "float32": 1e-5}
# In the logarithm of a penalty that is found from its degrees of freedom.
PENALTY_TOLERANCE = 1e-12

# --- Scores ---

# A narrower level's mean would be lost in rounding, and is its middle to as many digits.
NARROW_LEVEL = 1e-6
# A direction with less than this share of the largest one's variance is rounding.
COVARIATE_RANK_TOLERANCE = 1e-12
# Rows that are this close, relatively, differ by rounding alone.
SAME_ROW = 1e-12
# What is left of a function of length 1 is rounding below this.
LEAST_FUNCTION_LENGTH = 1e-6
# A smaller step between the sums of two rows is no rise or fall, in the test for a sorted table.
ROW_STEP_ROUNDING = 1e-9
# A spline function with less than this share of the widest one's spread is redundant.
SPLINE_RANK_TOLERANCE = 1e-10
# An outcome keeps its scores unless its recorded values are followed better by more than this.
SCALE_TIE = 1e-9

# --- Correlations ---

# A step toward a root that is this small leaves an error of about its cube.
LAST_ROOT_STEP = 1e-4
# The estimated error in s = 2 atanh(rho) that is accepted from one step. In rho it is half or less.
ROOT_TOLERANCE = 1e-10
# The last Halley step; its cube is the error.
LAST_HALLEY_STEP = 2e-5
# On a flatter curve, rounding in the correlation of scores would show in the latent one.
LEAST_SERIES_SLOPE = 1e-6
# Rounding in a correlation of scores.
SCORE_CORRELATION_ROUNDING = 1e-12
# Rounding in a table cell's sum of weights, relative to all of them.
CELL_WEIGHT_ROUNDING = 1e-12
# A tiny cell that keeps this share of the terms that it is the difference of has nine digits.
CELL_KEPT_SHARE = 1e-5
# Sums over shared rows come from subtracting the gaps. A pair that keeps less than this share of a
# column's sum of squares has lost four digits, and is summed again directly.
SQUARES_KEPT_SHARE = 1e-4
# Rounding in a sum of weights that add up to 1, for any number of rows that fits in memory.
ROW_SHARE_ROUNDING = 1e-9
# Closer to 1 than this, a correlation from subtracted sums is summed again directly.
NEARLY_ONE = 1 - 1e-9
# A likelihood with less slope and curvature than this has levelled off toward the boundary.
FLAT_LIKELIHOOD = 1e-10
# The closest to 1 that a root may come, so that 1 - rho^2 keeps two digits.
EDGE_CORRELATION = 1 - 1e-14
# A bracket around a root that is this narrow has closed.
CLOSED_BRACKET = 1e-13
# A smaller Newton step in a two-step Pearson estimate is rounding.
SETTLED_CORRELATION = 1e-15
# Columns whose efficiencies are this close, relatively, may be copies of each other.
SAME_EFFICIENCY = 1e-9
# Fitted values this close are equally good donors for an imputed value.
DONOR_TIE = 1e-9

# --- Prediction ---

# With less than this left of a term, or of 1 less a row's leverage, the rest is rounding.
NOTHING_LEFT = 1e-9
# A ridge, relative to each variance, that lets picks which are duplicates fill each other's gaps.
FILLING_RIDGE = 1e-9
# A held-out sum of squares with less than this share of the whole is rounding, and has no share.
EMPTY_TOTAL = 1e-12
# The weight of a link's bin that has no rows, so that pooling it with others is defined.
EMPTY_BIN = 1e-12
# A link whose mean is this close to its column's, over the range, has no bias.
LINK_BIAS_ROUNDING = 1e-15
# People are counted in fractions, whose sums are rounded.
HEAD_COUNT_ROUNDING = 1e-6
# A straight line gives its ends back with this much rounding, relative to its range.
LINE_END_ROUNDING = 1e-9

# --- The model for gaps ---

# Of a variance of 1. It bounds a row's precision where a column is a copy of others.
LEAST_UNIQUE_VARIANCE = 1e-7
# The fit ends when a sweep lowers -2 log likelihood by less than this for each loading. Chance
# alone moves it by about 1 for each.
SETTLED_DEVIANCE = 0.05

# --- Short forms ---

# Rounding in alpha, in a loading, and in the variance of a sum relative to those of its items.
RELIABILITY_ROUNDING = 1e-9
# Loadings that move by less than this in a step have settled.
SETTLED_LOADING = 1e-8
# A share of the items this close below `min_answered` has reached it.
ANSWERED_ROUNDING = 1e-12
# The step, relative to the variances, by which the slopes of a figure are found.
SLOPE_STEP = 1e-7
# A sum of squares this far below the one that it was subtracted from is rounding.
SQUARES_ROUNDING = 1e-12

# --- Reading tables ---

# The share of a mean's variance that rounding it to two decimals can leave unexplained.
ROUNDED_MEAN = 1e-4
# A total that leaves less than this share of its variance was not rounded.
EXACT_TOTAL = 1e-10
# Rounding in a running sum over all the columns, relative to its largest value.
RUNNING_SUM_ROUNDING = 1e-13
# A column this close to the sum of others, relatively, is that sum.
SUM_ROUNDING = 1e-9
# Numbers that were written to a few digits agree to this, relatively.
WRITTEN_ROUNDING = 1e-4
# Rounding in a recorded value that has all its digits, relatively.
VALUE_ROUNDING = 1e-14
# A sum of squares of answers that is below this counts as none.
NO_SPREAD = 1e-9
# A rating scale has at most this many answers, none further from 0. That covers 0 to 10.
LONGEST_SCALE = 12

# A correlation matrix that was worked out in single precision has a diagonal this close to 1.
UNIT_DIAGONAL_TOLERANCE = 1e-5
