"""The multi-category psychometric function (MCPF) of Trevino, Jesteadt and Neely, JASA 140, 2571 (2016).

Plain arithmetic, so that it takes floats on the box and numpy arrays on the host.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BOUNDARIES = 10
LAPSE_PER_CATEGORY = 0.01
# The paper's (x / C) ** B is undefined at or below 0 dB SPL, where real thresholds lie.
LEVEL_SHIFT_DB = 100


def at_or_below(
    level_db_spl: "Any",
    boundary: "Any",
    slope: "Any",
    inflection_db_spl: "Any",
    lapse: "Any" = LAPSE_PER_CATEGORY,
) -> "Any":
    """The chance of a rating below `boundary` (1 to 10): the paper's equations 1 and 3.

    The chance falls with level, so `slope` (B) is negative. `lapse` is the chance of each key when the
    listener does not attend, and sets both asymptotes. Levels lie above -100 dB SPL.
    """
    minimum, maximum = lapse * boundary, 1 - lapse * (BOUNDARIES + 1 - boundary)
    ratio = (level_db_spl + LEVEL_SHIFT_DB) / (inflection_db_spl + LEVEL_SHIFT_DB)
    return maximum + (minimum - maximum) / (1 + ratio**slope)


def slope_for(scale_db: "Any", inflection_db_spl: "Any") -> "Any":
    """The B of a curve that is as steep at its inflection as a logistic of this scale."""
    return -(inflection_db_spl + LEVEL_SHIFT_DB) / scale_db
