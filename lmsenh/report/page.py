"""index.html, which holds the tables and figures, and the folder beside it from which it plays the examples."""

import json
from base64 import b64encode
from collections.abc import Iterator
from importlib.resources import files

import jinja2

from lmsenh.report import examples, plots
from lmsenh.report.document import Document
from lmsenh.report.layouts.plain import Layout
from lmsenh.report.results import UNPROCESSED
from lmsenh.report.searches import Searches, noise_track, read_searches

FOLDER = "listen"


def _search_plots(layout: Layout, key: str, searches: dict[str, Searches]) -> Iterator[plots.Plot]:
    if not searches:
        return
    yield plots.segment_lengths(searches, layout.hardest()[1])
    audio = examples.signals(layout.results, key)
    if layout.tracks_noise and examples.REFERENCE in audio:
        length = min(len(audio[UNPROCESSED]), len(audio[examples.REFERENCE]))
        if track := noise_track(key, audio[UNPROCESSED][:length] - audio[examples.REFERENCE][:length], searches):
            yield plots.tracked_noise(layout.results, track)


def page_files(layout: Layout, document: Document) -> dict[str, bytes]:
    """The examples reach the page as a script, since a browser lets a local page fetch no other text."""
    results, keys = layout.results, examples.choose(layout)
    conditions = results.utterances[results.shown_set]["condition"]
    counted = set(conditions.index[conditions.isin([condition.name for condition in layout.hardest()[0]])])
    searches = {
        system: found
        for system in results.systems[1:]
        if (folder := results.audio.get((system, results.shown_set)))
        and (found := read_searches(folder / "details.jsonl", counted, keys))
    }
    written: dict[str, bytes] = {}

    def stored(content: bytes, suffix: str) -> str:
        written[name := f"{FOLDER}/{len(written) // 2 + 1}.{suffix}"] = content  # a picture, then its sound
        return name

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters["embed"] = lambda data, kind: f"data:{kind};base64,{b64encode(data).decode()}"
    environment.filters["stored"] = stored
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    listening = template.render(
        examples=[examples.example(results, key, searches) for key in keys], range_db=examples.RANGE_DB
    )
    script = f'document.getElementById("examples").innerHTML = {json.dumps(listening)};\n'
    page = template.render(
        **vars(document), plots=[*layout.plots(), *_search_plots(layout, keys[0], searches)], folder=FOLDER
    )
    return written | {f"{FOLDER}/examples.js": script.encode(), "index.html": page.encode(errors="replace")}
