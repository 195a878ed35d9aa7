"""Cells as JUnit XML: a suite for each build, a case for each row."""

from collections import Counter
from xml.etree import ElementTree

from bugmatrix.model import Cell
from bugmatrix.report.data import shown
from bugmatrix.report.grid import Grid, Row
from bugmatrix.report.notes import why
from bugmatrix.report.text import xml_text
from bugmatrix.system.text import printable

_OUTCOMES = {
    "bug": "failure",
    "flaky": "failure",
    "skip": "skipped",
    "error": "error",
    "broken": "error",
}


def as_junit(grid: Grid) -> str:
    root = ElementTree.Element("testsuites", name="bugmatrix")
    suites = {
        column: ElementTree.SubElement(root, "testsuite", name=column.name)
        for column in grid.columns
    }
    for row, column, cell in grid.cells():
        suites[column].append(_case(row, column.name, cell))
    for element in (root, *suites.values()):
        tags = Counter(child.tag for child in element.iter())
        for name, tag in ("tests", "testcase"), ("failures", "failure"), ("errors", "error"):
            element.set(name, str(tags[tag]))
        element.set("skipped", str(tags["skipped"]))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{xml_text(root)}'


def _case(row: Row, build: str, cell: Cell) -> ElementTree.Element:
    seconds = sum(run.seconds for run in cell.record.observations)
    case = ElementTree.Element("testcase", name=row.name, classname=build, time=f"{seconds:.3f}")
    kind = cell.verdict.kind
    if kind in _OUTCOMES:
        outcome = ElementTree.SubElement(case, _OUTCOMES[kind], type=kind, message=why(cell))
        outcome.text = printable(cell.record.command)
    if run := shown(cell, row.repro):
        for tag, text in ("system-out", run.stdout), ("system-err", run.stderr):
            if text:
                ElementTree.SubElement(case, tag).text = printable(text)
    return case
