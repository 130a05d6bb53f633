"""Line charts as SVG."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist

from local.report.page.markup import Html, tag

WIDTH, HEIGHT = 360, 270
LEFT, RIGHT, TOP, BOTTOM = 58, 346, 10, 226
COLOURS = 6  # style.css has .colour0 to .colour5

Point = tuple[float, float]


@dataclass
class Axis:
    """It runs from the first tick to the last."""

    label: str
    ticks: Sequence[float]
    warp: Callable[[float], float] = float

    @classmethod
    def around(cls, label: str, values: Iterable[float]) -> Axis:
        finite = [value for value in values if math.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        rough = (high - low or abs(high) or 1) / 5
        unit = 10 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= 0.999 * rough)
        first = math.floor(low / step + 1e-6)
        return cls(label, [n * step for n in range(first, max(first + 1, math.ceil(high / step - 1e-6)) + 1)])

    def share(self, value: float) -> float:
        low, high = self.warp(self.ticks[0]), self.warp(self.ticks[-1])
        return (self.warp(value) - low) / (high - low)


@dataclass
class Line:
    """A dashed line is a variant of the solid one of its name, and shares its colour."""

    name: str
    points: Sequence[Point]
    is_dashed: bool = False
    mark: Point | None = None


def normal_deviate(percent: float) -> float:
    """The scale of a DET plot."""
    return NormalDist().inv_cdf(min(max(percent / 100, 1e-12), 1 - 1e-12))


def chart(title: str, x: Axis, y: Axis, lines: Sequence[Line]) -> Html:
    def across(value: float) -> float:
        return round(LEFT + x.share(value) * (RIGHT - LEFT), 1)

    def up(value: float) -> float:
        return round(BOTTOM - y.share(value) * (BOTTOM - TOP), 1)

    def axes() -> Iterator[Html]:
        for tick in x.ticks:
            yield tag("path.grid", d=f"M{across(tick)} {TOP}V{BOTTOM}")
            yield tag("text", f"{tick:g}", x=across(tick), y=BOTTOM + 16)
        for tick in y.ticks:
            yield tag("path.grid", d=f"M{LEFT} {up(tick)}H{RIGHT}")
            yield tag("text.y-tick", f"{tick:g}".replace("-", "−"), x=LEFT - 6, y=up(tick) + 4)
        yield tag("text", x.label, x=(LEFT + RIGHT) / 2, y=HEIGHT - 8)
        yield tag("text", y.label, transform=f"translate(11 {(TOP + BOTTOM) / 2}) rotate(-90)")

    def drawn(line: Line) -> Iterator[Html]:
        points = dict.fromkeys(f"{across(a)},{up(b)}" for a, b in line.points if math.isfinite(a + b))
        style = colours[line.name] + ".dashed" * line.is_dashed
        yield tag(f"polyline.{style}", tag("title", line.name), points=" ".join(points))
        if mark := line.mark or (line.points[0] if len(points) == 1 else None):
            yield tag(f"circle.{style}", cx=across(mark[0]), cy=up(mark[1]), r=3.5)

    names = dict.fromkeys(line.name for line in lines)
    colours = {name: f"colour{index % COLOURS}" for index, name in enumerate(names)}
    # An inner svg cuts the lines off at its edges.
    box = {"x": LEFT - 2, "y": TOP - 2, "width": RIGHT - LEFT + 4, "height": BOTTOM - TOP + 4}
    plot = tag("svg", map(drawn, reversed(lines)), viewBox=" ".join(map(str, box.values())), **box)
    picture = tag("svg", axes(), plot, viewBox=f"0 0 {WIDTH} {HEIGHT}", role="img", aria_label=title)
    legend = tag("p.legend", (tag(f"span.{colour}", name) for name, colour in colours.items()))
    return tag("figure.card", tag("figcaption", title), picture, legend)
