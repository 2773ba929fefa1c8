"""The numbers that define MCNN+. A change to any of them needs a new `VERSION`."""

import math

VERSION = 3

# Banks. Each view is read in bands of neighbouring scales, and each band has its own heads.
BANK_VIEWS = (
    "difference",
    "smoothed series",
    "smoothed difference",
    "series and slope",
    "spectrum",
)
N_BANDS = 2
SCALES_PER_BAND = 3
WIDEST_POWER = 0.75  # the widest dilation, as a power of the widest that fits
# Windows step by this share of their dilation. Neighbours on a smoothed view are more alike.
STRIDE_SHARE, SMOOTHED_STRIDE_SHARE = 1 / 8, 1 / 4
# A shapelet matches the nearest 8% of windows, as estimated from a sample of them.
MATCH_SHARE = 0.08
N_RADIUS_SAMPLES = 128
N_SOURCE_CASES = 256  # that a band's thresholds and shapelets come from

# Several channels
MAX_MIXED_CHANNELS = 4
N_SIGNALS = 3  # mixes that one window reads
ONE_MIX_SHARE = 0.5  # of the scales, whose windows read a single mix
# If at most this share of the channels tells of the targets, those get heads of their own.
FEW_CHANNELS = 0.5
N_SCREENED_CASES = 1000
N_SCREENED_INTERVALS = 8
SCREENING_PENALTY = 3.0

# Heads on the values and on their likeness to training series
VALUE_VIEWS = ("series",)
LIKENESS_VIEWS = ("points", "intervals")
MAX_VALUES = 2048
MAX_LANDMARKS = 8192
N_KNOTS = 16
LIKENESS_DECAY = 2.0  # the exponent at the mean distance

# Ridge. Penalties are relative to the mean squared norm of a case's features.
PENALTIES = (0.003, 0.3)
VALUE_PENALTIES = (0.0002, 0.003, 0.3)
REGRESSION_PENALTY_FACTOR = 10  # Real-valued targets are noisier than labels.
CASES_PER_PENALTY = 1000  # Beyond this it grows with the cases, which float32 needs.
# Added to each feature's deviation, as a share of the head's mean one, so that features that
# hardly vary stay small. Most words are rare, and need more of it.
DAMPING, WORD_DAMPING = 0.05, 1.0
# The cases that set each feature's scale and judge the heads. No head has more features.
N_JUDGES = 3072
N_FOLDS = 5  # where one series cannot be left out alone
# Pulls the heads' weights towards equal, as strongly as about its square in training series would.
EQUAL_WEIGHT_PRIOR = 3.0
# In weighing a regressor's heads, residuals beyond this many of their deviations count less.
OUTLYING = 2.0

# Networks
BATCH_SIZE = 32
LEARNING_RATE = 0.01
WEIGHT_DECAY = 0.1
LABEL_SMOOTHING = 0.1
STEPS_PER_ROOT_CASE = 40
MIN_STEPS = 200

# The regressor's trees. Intervals come in this many sizes, each with half the quantiles.
INTERVAL_DEPTH = 5
N_QUANTILES = 16
N_TREES = 200
SPLIT_SHARE = 1 / 3  # of the features, tried at each split
MIN_LEAF_CASES = 3
MAX_LEAVES = 5000  # about, in one tree

# A recording longer than any training series is read in windows, this many to a window's length.
WINDOWS_PER_LENGTH = 8


def default_steps(n_cases: int) -> int:
    return max(MIN_STEPS, round(STEPS_PER_ROOT_CASE * math.sqrt(n_cases)))
