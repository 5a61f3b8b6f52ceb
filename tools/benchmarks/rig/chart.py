"""Draws a report as SVG: a panel for each figure, a bar for each median, and a line across its rounds."""

import math
import statistics
from xml.etree import ElementTree

from report import Report, Row, number

COLUMNS = 2
PANEL_WIDTH = 460
NAME_WIDTH = 130
BAR_WIDTH = 260
LINE_HEIGHT = 16


def add(parent: ElementTree.Element, tag: str, text: str = "", **attributes: object) -> ElementTree.Element:
    named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    element = ElementTree.SubElement(parent, tag, named)
    element.text = text
    return element


def draw_panel(panel: ElementTree.Element, row: Row) -> None:
    direction = "more" if row.figure.more_is_better else "less"
    add(panel, "text", f"{row.title} ({direction} is better)", font_weight="bold")
    largest = max(max(values) for values in row.samples.values()) or 1

    def x(value: float) -> int:
        return NAME_WIDTH + round(BAR_WIDTH * value / largest)

    for line, (contender, values) in enumerate(row.samples.items(), 1):
        y, median = line * LINE_HEIGHT, statistics.median(values)
        colour = "#2b7bba" if contender.startswith("Baton") else "#9a9a9a"
        add(panel, "text", contender, y=y)
        add(panel, "rect", x=x(0), y=y - 10, width=x(median) - x(0), height=12, fill=colour)
        add(panel, "line", x1=x(min(values)), x2=x(max(values)), y1=y - 4, y2=y - 4, stroke="black")
        add(panel, "text", number(median), x=x(max(values)) + 6, y=y)


def chart(report: Report) -> str:
    panel_height = LINE_HEIGHT * (len(report.contenders) + 2)
    width, height = COLUMNS * PANEL_WIDTH, math.ceil(len(report.rows) / COLUMNS) * panel_height + LINE_HEIGHT
    svg = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}")
    add(svg, "rect", width=width, height=height, fill="white")
    for index, row in enumerate(report.rows):
        down, across = divmod(index, COLUMNS)
        place = f"translate({across * PANEL_WIDTH + 10} {down * panel_height + 24})"
        draw_panel(add(svg, "g", transform=place, font_family="sans-serif", font_size=12), row)
    ElementTree.indent(svg)
    return ElementTree.tostring(svg, encoding="unicode") + "\n"
