"""index.html: one file that holds the tables, figures and audio, and fetches nothing."""

from base64 import b64encode
from collections.abc import Iterator
from importlib.resources import files

import jinja2

from lmsenh.report import examples, plots
from lmsenh.report.document import Document
from lmsenh.report.layouts.plain import Layout
from lmsenh.report.results import UNPROCESSED
from lmsenh.report.searches import Searches, noise_track, read_searches


def _search_plots(layout: Layout, key: str, searches: dict[str, Searches]) -> Iterator[plots.Plot]:
    if not searches:
        return
    yield plots.segment_lengths(searches, layout.hardest()[1])
    audio = examples.signals(layout.results, key)
    if layout.tracks_noise and examples.REFERENCE in audio:
        length = min(len(audio[UNPROCESSED]), len(audio[examples.REFERENCE]))
        if track := noise_track(key, audio[UNPROCESSED][:length] - audio[examples.REFERENCE][:length], searches):
            yield plots.tracked_noise(layout.results, track)


def render(layout: Layout, document: Document) -> str:
    results, keys = layout.results, examples.choose(layout)
    conditions = results.utterances[results.shown_set]["condition"]
    counted = set(conditions.index[conditions.isin([condition.name for condition in layout.hardest()[0]])])
    searches = {
        system: found
        for system in results.systems[1:]
        if (folder := results.audio.get((system, results.shown_set)))
        and (found := read_searches(folder / "details.jsonl", counted, keys))
    }
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters["embed"] = lambda data, kind: f"data:{kind};base64,{b64encode(data).decode()}"
    return environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8")).render(
        **vars(document),
        plots=[*layout.plots(), *_search_plots(layout, keys[0], searches)],
        examples=[examples.example(results, key, searches) for key in keys],
        range_db=examples.RANGE_DB,
    )
