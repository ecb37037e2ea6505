"""A chart of the top key points, for notebooks and slides."""

import textwrap
from typing import TYPE_CHECKING

from kpa_spark.errors import InputError, require_extra
from kpa_spark.report.content import Content

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CHARTS = 6
_COLOURS = {"pro": "#7ca1d0", "con": "#d29a6c", "": "#8ca9af"}


def plot_points(content: Content, top: int, topic: str | None) -> "Figure":
    require_extra("plot", "A plot")
    from matplotlib import pyplot

    names = [own.name for own in content.topics[:20]]
    topics = [own for own in content.topics if topic in (None, own.name)]
    if not (sides := [side for own in topics for side in own.sides if side.points][:_MOST_CHARTS]):
        raise InputError(f"There is no key point to plot. The topics are: {names}")
    heights = [len(side.points[:top]) + 2 for side in sides]
    figure, charts = pyplot.subplots(
        len(sides),
        sharex=True,
        squeeze=False,
        height_ratios=heights,
        figsize=(9, 0.4 * sum(heights)),
        layout="constrained",
    )
    for side, [chart] in zip(sides, charts, strict=True):
        points, (name, stance) = (
            side.points[:top][::-1],
            (side.coverage[n] for n in ("topic", "stance")),
        )
        places = range(len(points))
        chart.barh(places, [point["shown"] for point in points], color=_COLOURS[stance])
        chart.hlines(
            places,
            *([point[end] for point in points] for end in ("share_low", "share_high")),
            "black",
            lw=1,
        )
        # A user's dollar signs are no formula.
        labels = [textwrap.fill(point["key_point"], 50, max_lines=2) for point in points]
        chart.set_yticks(places, labels, parse_math=False)
        title = textwrap.shorten(name or "All answers", 70) + f" ({stance})" * bool(stance)
        chart.set_title(f"{title}\n{side.size}", loc="left", fontsize=10, parse_math=False)
        chart.xaxis.set_major_formatter("{x:.0%}")
        chart.spines[["top", "right"]].set_visible(False)
    charts[-1][0].set_xlabel(
        f"{'Weighted share' if content.is_weighted else 'Share'}, with its 95% interval"
    )
    # A notebook would otherwise show it twice.
    pyplot.close(figure)
    return figure
