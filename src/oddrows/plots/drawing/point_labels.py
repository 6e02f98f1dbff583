"""Names beside points, kept clear of each other at whatever size the axes are drawn."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox

from oddrows.arrays import Floats
from oddrows.plots.drawing.style import INK, SMALL

# Right, left, above, below, then the corners.
_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
# In points: from a marker's centre to its name, and the room that the marker itself takes.
_GAP = 8.0
_MARKER_RADIUS = 3.0
# Later names are left out rather than cover a point.
_ALWAYS_NAMED = 3


def name_points(ax: Axes, points: Floats, names: Sequence[str], others: Floats) -> None:
    """Name points, most important first, where the names cover the fewest `others`."""
    labels = [
        ax.annotate(
            name,
            point,
            xytext=(0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=SMALL,
            color=INK,
            zorder=6,
            in_layout=False,
            bbox={"boxstyle": "round,pad=0.12", "color": "white", "alpha": 0.75, "linewidth": 0},
        )
        for name, point in zip(names, points, strict=True)
    ]
    if labels:
        ax.add_artist(_Placer(ax, labels, others))


class _Placer(Artist):
    """Draws nothing, but moves each label just before it is drawn, or hides one with no room."""

    def __init__(self, ax: Axes, labels: list[Annotation], others: Floats) -> None:
        super().__init__()
        self.set_in_layout(False)
        self._ax, self._labels, self._others = ax, labels, others

    def draw(self, renderer: RendererBase) -> None:
        point = self._ax.figure.dpi / 72
        anchors = self._ax.transData.transform([label.xy for label in self._labels])
        x, y = self._ax.transData.transform(self._others).T
        taken = [Bbox([anchor, anchor]).padded(_MARKER_RADIUS * point) for anchor in anchors]

        def points_covered(box: Bbox) -> int:
            left, bottom, right, top = box.padded(_MARKER_RADIUS * point).extents
            return int(((x > left) & (x < right) & (y > bottom) & (y < top)).sum())

        for rank, (label, anchor) in enumerate(zip(self._labels, anchors, strict=True)):
            label.set_visible(True)
            half = np.divide(label.get_window_extent(renderer).size, 2)
            gaps = _GAP * point / np.hypot(*_SIDES.T)[:, None]
            centres = anchor + _SIDES * (half + gaps)
            # A name that is nearer to another named point would seem to be that point's.
            distances = np.linalg.norm(centres[:, None] - anchors, axis=2)
            centres = centres[distances[:, rank] <= distances.min(axis=1) + _MARKER_RADIUS * point]
            boxes = [Bbox([centre - half, centre + half]) for centre in centres]
            free = [box for box in boxes if self._holds(box) and not box.count_overlaps(taken)]
            best = min(free, key=points_covered, default=None)
            if best is None or (rank >= _ALWAYS_NAMED and points_covered(best)):
                label.set_visible(False)
            else:
                label.set_position(tuple((half + best.min - anchor) / point))
                taken.append(best.padded(2 * point))

    def _holds(self, box: Bbox) -> bool:
        return self._ax.bbox.contains(*box.min) and self._ax.bbox.contains(*box.max)
