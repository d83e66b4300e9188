"""The ratios to the peers as an SVG chart, on a log scale so that a loss is as long as a win."""

import math
from html import escape

from .tables import quantity, ratio_of

WIDTH, LABELS, MARGIN, TOP, ROW = 900, 380, 80, 64, 30
AHEAD, BEHIND, INK, GRID = "#1f6fb2", "#c4551a", "#1f2328", "#d8dee4"


def text(x, y, words, anchor="start", weight="normal"):
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-weight="{weight}"'
    return f"<text {place}>{escape(words)}</text>"


def upright(x, top, bottom, colour):
    return f'<path d="M{x:.0f} {top}V{bottom}" stroke="{colour}"/>'


def bar(race, top, x_of):
    ratio = ratio_of(race)
    left, right = sorted((x_of(1), x_of(ratio)))
    box = f'x="{left:.0f}" y="{top + 6}" width="{right - left:.0f}" height="{ROW - 12}"'
    yield text(LABELS - 14, top + 20, f"{race['work'].replace('`', '')}: {race['rival']}", "end")
    yield f'<rect {box} fill="{AHEAD if ratio >= 1 else BEHIND}"/>'
    yield text(WIDTH - 14, top + 20, quantity(ratio, "×"), "end", "bold")


def chart_of(races):
    powers = [math.log2(ratio_of(race)) for race in races]
    low, high = math.floor(min(*powers, -1)), math.ceil(max(*powers, 1))
    bottom = TOP + ROW * len(races)

    def x_of(ratio):
        return LABELS + (math.log2(ratio) - low) / (high - low) * (WIDTH - LABELS - MARGIN)

    title = "Tidings' speed as a multiple of each peer's"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 36}"'
        f' font-family="sans-serif" font-size="13" fill="{INK}" role="img">',
        f"<title>{title}</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(14, 26, title, weight="bold"),
        text(14, 46, "Left of 1 the peer is faster."),
    ]
    for ratio in (2**power for power in range(low, high + 1)):
        parts.append(upright(x_of(ratio), TOP, bottom, INK if ratio == 1 else GRID))
        parts.append(text(x_of(ratio), bottom + 20, f"{ratio:g}", "middle"))
    for number, race in enumerate(races):
        parts += bar(race, TOP + number * ROW, x_of)
    return "\n".join([*parts, "</svg>\n"])
