"""Reading back what a plot drew."""

from itertools import combinations

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.transforms import Bbox


class _Recorder(RendererAgg):
    """Notes each line of text that is really drawn, and where."""

    def __init__(self, *size):
        super().__init__(*size)
        self.drawn = []

    def draw_text(self, gc, x, y, text, font, angle, ismath=False, mtext=None):
        assert not ismath, text
        width, height, descent = self.get_text_width_height_descent(text, font, False)
        corners = np.array([[0, -descent], [width, height - descent]])
        if angle:
            corners = np.sort(corners[:, ::-1] * [-1, 1], axis=0)
        self.drawn.append((text, Bbox(corners + np.array([x, self.height - y]))))
        super().draw_text(gc, x, y, text, font, angle, ismath, mtext)


def _draw(ax):
    figure = ax.figure
    FigureCanvasAgg(figure)
    recorder = _Recorder(*figure.bbox.size.astype(int), figure.dpi)
    figure.draw(recorder)
    return [(text, box) for text, box in recorder.drawn if text.strip()]


def words(ax):
    """The lines of text on the figure, once it is checked that none is cut off or overlaps."""
    drawn, page = _draw(ax), ax.figure.bbox
    for text, box in drawn:
        assert page.contains(*box.min), f"{text!r} is cut off"
        assert page.contains(*box.max), f"{text!r} is cut off"
    for (text, box), (other, its) in combinations(drawn, 2):
        assert not box.padded(-0.5).overlaps(its), f"{text!r} overlaps {other!r}"
    return [text for text, _ in drawn]


def line(ax, label):
    (found,) = (line for line in ax.lines if line.get_label().startswith(label))
    return found


def along(ax, xy):
    """Where points fall, as shares of the axes' width and height."""
    return (ax.transData + ax.transAxes.inverted()).transform(xy)
