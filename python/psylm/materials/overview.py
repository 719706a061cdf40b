"""A study as psylm understood it, for the user to read before a run."""

from collections.abc import Iterator, Sequence

import pandas as pd

from psylm.materials.passages import Passage
from psylm.materials.slips import lacking_contexts, possible_slips
from psylm.materials.study import Study

SHOWN_TEXTS = 4
SHOWN_LEVELS = 8
SHOWN_SLIPS = 20
SHOWN_CHARACTERS = 400


def describe_study(study: Study) -> list[str]:
    lines = [*_design(study), *_responses(study), *_people(study), *_exclusions(study)]
    lines += ["", "The model reads these texts, among others:"]
    for row in _examples(study):
        lines += _text(study, row)
    if study.settings.reading_times:  # Its texts may be fillers, and in any order.
        return lines
    if slips := list(dict.fromkeys([*lacking_contexts(study), *possible_slips(study)])):
        lines += [
            "",
            "These are no errors, but most items differ in other ways. Check them:",
        ]
        lines += [f"  {slip}" for slip in slips[:SHOWN_SLIPS]]
        if more := len(slips[SHOWN_SLIPS:]):
            lines.append(f"  ... and {more:,} more.")
    return lines


def _levels(study: Study, names: Sequence[str]) -> str:
    def listed(levels: list[str]) -> str:
        many = len(levels) > SHOWN_LEVELS
        return f"{len(levels):,} levels" if many else ", ".join(levels)

    return "; ".join(f"{n} ({listed(study.levels(n))})" for n in names)


def _within(frame: pd.DataFrame, unit: list[str], names: Sequence[str]) -> list[str]:
    return [name for name in names if (frame.groupby(unit)[name].nunique() > 1).any()]


def _design(study: Study) -> Iterator[str]:
    layout, stimuli = study.settings.stimuli, study.stimuli
    unit, factors = [*layout.by, "item"], layout.factors
    source = "the texts" if layout.words else "the table's rows"
    source = f"the column {study.item_column}" if study.item_column else source
    yield f"Items: {stimuli.groupby(unit).ngroups:,}, from {source}"
    within = _within(stimuli, unit, factors)
    for title, names in {
        "Analysed apart": layout.by,
        "Factors within items": within,
        "Factors between items": [name for name in factors if name not in within],
        "Conditions that are compared": [*filter(None, [layout.condition])],
        "Clusters of items": layout.clusters,
    }.items():
        if names:
            yield f"{title}: {_levels(study, names)}"
    if study.regions:
        yield f"Regions: {', '.join(study.regions)}"


def _responses(study: Study) -> Iterator[str]:
    if not (settings := study.notes.get("responses")):
        return
    rows = study.tables.get("reading_times", study.tables.get("responses"))
    assert rows is not None
    parts = rows["word_id" if "word_id" in rows else "part_id"]
    noun = "words" if "word_id" in rows else "regions" if "region" in rows else "texts"
    for measure, own in (
        rows[parts.notna()].dropna(subset="response").groupby("measure", sort=False)
    ):
        values = own["response"]
        yield (
            f"Responses in {measure}: {len(own):,} from {values.min():g} to "
            f"{values.max():g}, on {parts[own.index].nunique():,} {noun}"
        )
    if "participant" in rows and "humans" not in study.tables:
        yield f"Participants: {rows['participant'].nunique():,}"
    yield f"Word frequency: {settings['frequency'] or 'not used'}"
    if gaps := study.notes.get("gaps"):
        yield f"Gaps in the texts, which you accepted: {gaps:,}"


def _exclusions(study: Study) -> Iterator[str]:
    for each in study.notes.get("exclusions", ()):
        of = f"values of {each['measure']}" if "measure" in each else "rows"
        yield f"Excluded: {each['n']:,} of {each['of']:,} {of}, where {each['rule']}"


def _people(study: Study) -> Iterator[str]:
    if not (settings := study.settings.humans) or "humans" not in study.tables:
        return
    rows = study.tables["humans"]
    answers = pd.to_numeric(rows[settings.response[0]])
    yield (
        f"Human data: {answers.count():,} responses from {answers.min():g} to "
        f"{answers.max():g}, tied to the stimuli by {', '.join(settings.join)}"
    )
    if settings.participant:
        factors = [name for name in study.settings.stimuli.factors if name in rows]
        within = _within(rows, [settings.participant], factors)
        yield f"Participants: {rows[settings.participant].nunique():,}"
        for kind in ("within", "between"):
            if names := [n for n in factors if (n in within) == (kind == "within")]:
                yield f"Factors {kind} participants: {', '.join(names)}"


def _examples(study: Study) -> list[int]:
    """The first texts, which show the manipulation, and the last."""
    labels = study.stimuli[study.label_columns[1:]]
    rows = labels.index[~labels.duplicated()] if study.predictions else labels.index
    return sorted({*rows[: SHOWN_TEXTS - 1], rows[-1]})


def _text(study: Study, row: int) -> Iterator[str]:
    passage, labels = study.passages[row], study.stimuli.iloc[row]
    layout = study.settings.stimuli
    names = [*study.cell_columns, *filter(None, [layout.condition])]
    yield "  " + ", ".join(f"{name} {labels[name]}" for name in names)
    yield f"    text:   {_short(passage.string)}"
    if (scored := _scored(passage)) != passage.string:
        yield f"    scored: {_short(scored)}"


def _scored(passage: Passage) -> str:
    return " | ".join(passage.part_texts())


def _short(text: str) -> str:
    half = SHOWN_CHARACTERS // 2
    if len(text) > SHOWN_CHARACTERS:
        text = f"{text[:half]} [...] {text[-half:]}"
    return text.replace("\n", "\\n")
