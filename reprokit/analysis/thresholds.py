"""Every bound that decides the shape of a curve.

Nearly all are a share of the curve's own length or rise, a ratio of two of its rates, or a
number of jumps of its counter. They were set on the made-up curves of tests/analysis, on the planted cases and
known bugs of benchmarks/, and on the generated programs of seeds below 26,000. Accuracy is quoted from other seeds.
"""

FEWEST_POINTS = 8
CONFIDENCE = 0.999
"""For a rate to be above zero."""
WINDOWS = (0.9, 0.55, 0.33)
"""The last so much of the curve. The first leaves out warm-up; the others find a leak behind a cache."""
BLOCKS = (16, 11, 8, 6, 5)
"""A sawtooth's floor shows only in blocks that are at least as wide as its teeth."""

# Sizes, in jumps of the counter.
FLAT_WITHIN = 2
FAINT_UP_TO = 4
LEAST_RISE_OF_THE_WHOLE = 2
LEAST_RISE_OF_AN_ENDING = 8

LASTING_SHARE = 0.03
"""Of the memory in use. A smaller rise that is not steady leaves no doubt."""

# A pause is a time in which the floor gains less than this share of its whole rise.
RISE_THAT_ENDS_A_PAUSE = 1 / 50
LONG_PAUSE = 0.27
"""Pauses of this share of a window leave room for four rises at most, which can fall evenly by chance."""
LEVEL_PAUSE, LEVEL_PAUSE_RATIO = 0.12, 3
"""A last pause of this share, and this many times any before it, is a curve that has levelled off."""
SLOWING_PAUSE_RATIO = 2
SHORTEST_LEVEL_ENDING = 0.2

# The late rate as a share of the early one.
SLOWING_BY_WINDOW = 1 / 4
"""Of a steady rise, for each share of the curve in the window: the same bend shows less in a shorter one."""
SLOWING_IF_SURE, SLOWING_IF_UNSURE = 0.8, 0.5
STALLED = 1 / 3
"""The last two blocks' rate, as a share of the whole's."""
QUICKENING = 1.25
"""Past this, a shorter ending gives the rate."""

# A ragged rise counts as steady if it is this many times its scatter and keeps setting highs.
RAGGED_FEWEST_RATES = 10
RAGGED_RISE_OVER_SCATTER = 9
RAGGED_SHARE_OF_NEW_HIGHS = 0.65
RAGGED_LAST_BLOCKS = 3

LATE_WINDOWS = (0.2, 0.1)
"""A steady rise in only these endings began too late to be judged."""
HIGHS_OF_A_CLIMB = 4
"""An ending with fewer new highs may be one jump, spread over a few samples."""
TOOTH_BLOCKS, TOOTH_LASTING_SHARE = 8, 1 / 3
"""A rise of which less lasts, from the first of these blocks to the last, is one tooth of a sawtooth."""
OPENING_BLOCKS, SAME_RATE_FROM, SAME_RATE_TO = 5, 1 / 3, 2
"""A rise that stood still and resumed at a rate within these ratios of its opening's may stand still again."""
NEW_GROUND = 1 / 2
"""The share of an ending's rise that must lie above all before it."""

# A rise has faded when its second half adds little. These are shares of the whole rise.
FADED_AT_MOST = 1 / 4
FADED_MOVE = 1 / 200
FADED_MOST_MOVES, FADED_STILL_BLOCKS = 2, 3
FADED_LAST_QUARTER, FADED_LAST_HALF = 0.04, 0.15

# A floor keeps rising if each third gains a share of the deepest fall, or enough blocks a share of the rise.
GAIN_OF_A_THIRD = 1 / 10
GAIN_OF_A_BLOCK = 1 / 20
SEPARATE_RISES, RISING_BLOCKS = 3, 6
JUMP_FALL = 1 / 2
"""A curve that never falls by this share of what it keeps has jumped, and does not wander."""

# A table that doubles: so many jumps, each this share of the rise or more, at positions within these ratios.
DOUBLING_JUMPS, DOUBLING_LEAST_JUMP = 3, 0.02
DOUBLING_FROM, DOUBLING_TO = 1.4, 4.6
DOUBLING_GAIN = 0.15
"""Each jump's share of all that was gained by then."""
DOUBLING_NOISE = 1 / 4
"""How far above the floor a typical sample may lie, as a share of the last jump."""
DOUBLING_SLACK = 1.15
"""How far the ratios of two successive positions may differ, and the next jump be overdue."""

# The limit of detection.
LIMIT_CONFIDENCE = 0.995
"""Higher than an interval's, since the tightest of several stretches is taken."""
LIMIT_WINDOWS = (0.9, 0.5, 0.33, 0.2)
MATTERS_SHARE, MATTERS_JUMPS = 0.1, 8
"""A leak would matter if over the phase it added this share of the memory in use, and this many jumps."""

MATTERS_OF_FREED = 0.3
"""The share for held memory, where the memory in use is bounded and so the noise is only what malloc keeps."""

LEAST_MARGIN = 0.03
"""Of a rate. However straight the curve, allocators add headers and round to pages, which differs by machine."""
FINAL_CLEARING = 0.05
"""A fall within this last share of a loop is its clearing up."""
SECONDS_OF_ENDING = 0.15
"""What goes as `main` returns, or as a process exits, was kept to the end."""
