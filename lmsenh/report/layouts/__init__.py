"""A layout chooses a report's tables and plots. A protocol names its layout, and `plain` suits any."""

from lmsenh.report.layouts.plain import Layout
from lmsenh.report.results import Results
from lmsenh.runtime.registry import look_up

LAYOUTS = {
    "plain": "lmsenh.report.layouts.plain:Layout",
    "snr_grid": "lmsenh.report.layouts.snr_grid:SnrGrid",
    "lms_paper": "lmsenh.report.layouts.lms_paper:LmsPaper",
    "dolphin_paper": "lmsenh.report.layouts.dolphin_paper:DolphinPaper",
}


def layout_of(results: Results) -> Layout:
    """The protocol's layout, or the plain one if a premixed corpus has conditions that do not fit the paper's
    tables.
    """
    kind = look_up(LAYOUTS, results.protocol.layout, "layout")
    return kind(results) if all(map(kind.can_show, results.conditions)) else Layout(results)
