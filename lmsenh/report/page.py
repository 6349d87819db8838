"""index.html: one file that holds the tables, figures and audio, and fetches nothing."""

from base64 import b64encode
from importlib.resources import files

import jinja2
import matplotlib

from lmsenh.report import examples, figures
from lmsenh.report.document import Document
from lmsenh.report.results import UNPROCESSED, Results
from lmsenh.report.searches import Searches, noise_track, read_searches


def _search_plots(results: Results, key: str, searches: dict[str, Searches], where: str) -> list[figures.Plot]:
    if not searches:
        return []
    plots = [figures.segment_lengths(searches, where)]
    audio = examples.signals(results, results.shown_set, key)
    if results.protocol == "aurora" and examples.REFERENCE in audio:
        length = min(len(audio[UNPROCESSED]), len(audio[examples.REFERENCE]))
        if track := noise_track(key, audio[UNPROCESSED][:length] - audio[examples.REFERENCE][:length], searches):
            plots.append(figures.tracked_noise(track))
    return plots


def render(results: Results, document: Document) -> str:
    set_name = results.shown_set
    keys = examples.choose(results, set_name)
    hardest = {condition.name for condition in results.group("D") or results.conditions}
    counted = {
        key for key, name in results.data(UNPROCESSED, set_name).tables["utt2condition"].items() if name in hardest
    }
    searches = {
        system: found
        for system in results.main_systems[1:]
        if (folder := results.audio.get((system, set_name)))
        and (found := read_searches(folder / "details.jsonl", counted, keys))
    }
    with matplotlib.rc_context(figures.STYLE):
        plots = [
            *figures.result_plots(results),
            *_search_plots(results, keys[0], searches, "group D" if results.group("D") else "all conditions"),
        ]
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters["embed"] = lambda data, kind: f"data:{kind};base64,{b64encode(data).decode()}"
    return environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8")).render(
        **vars(document),
        plots=plots,
        examples=[examples.example(results, set_name, key, searches) for key in keys],
        range_db=examples.RANGE_DB,
    )
