"""Make a study of its settings and its table."""

from dataclasses import replace

from psylm.errors import InputError, refuse, suggest
from psylm.materials import design_check
from psylm.materials.contrasts import with_checked_contrasts
from psylm.materials.critical import cut_at_positions, region_roles, role_names
from psylm.materials.formula import WHOLE, Chain, Formula, Reference, parse_formula
from psylm.materials.passages import Passage
from psylm.materials.predictors import model_columns
from psylm.materials.shapes import check_markers, row_passages
from psylm.materials.stimuli import add_texts, label_stimuli, one_row_per_text, shape_of
from psylm.materials.study import Claim, Study
from psylm.materials.study_file import Prediction, StudyFile
from psylm.tables.labels import fold
from psylm.tables.table import Table


def assemble(settings: StudyFile, table: Table, source: str) -> Study:
    """Make a study of its settings and table, or list all that is wrong with them."""
    _check_critical(settings)
    table, layout = one_row_per_text(table, settings.stimuli)
    spellings = [*layout.conditions, *(dict(settings.choice or {}).values())]
    spellings += [
        level
        for each in settings.contrasts
        for level in each.weights
        if len(each.factor) < 2
    ]
    frame = label_stimuli(table, layout, spellings)
    problems = [
        *design_check.row_problems(frame, layout, table.source),
        *design_check.missing_cells(frame, layout, table.source),
    ]
    passages: list[Passage] = []
    notes: list[str] = []
    try:
        passages = row_passages(table, shape_of(layout))
        if layout.marker and not (layout.target or layout.target_position):
            check_markers(passages, layout.marker)
        if layout.critical_position:
            passages = cut_at_positions(passages, table, layout)
            layout = layout.but(regions=role_names(layout.spillover))
        notes += design_check.identical_texts(frame, passages, layout)
        labels = [
            *layout.by,
            "item",
            *layout.factors,
            *layout.clusters,
            layout.condition,
        ]
        analysis = settings.analysis
        for name, values in model_columns(table, analysis, but=labels).items():
            frame[name] = values
    except InputError as error:
        problems += error.problems
    if layout.marker and passages and not (layout.target or layout.target_position):
        longest = max(passages, key=lambda each: len(each.labels))
        layout = layout.but(regions=list(longest.labels))
    settings = settings.but(stimuli=layout)
    predictions, comparisons = _claims(settings, problems)
    settings = with_checked_contrasts(settings, frame, problems)
    study = Study(settings, frame, passages, predictions, comparisons)
    problems += dict.fromkeys(_reference_problems(study))
    if settings.analysis.smallest_points and not predictions:
        problems.append(
            "`smallest_points` is for rates, and this study has none. "
            "Use `smallest_surprisal`."
        )
    if settings.scoring.measure in ("slor", "penalised") and (
        not settings.choice or layout.regions
    ):
        problems.append(
            f"The measure {settings.scoring.measure} is for a [choice] between whole "
            "texts, without regions."
        )
    refuse(problems and problems + notes, f"{source}:")
    design_check.warn_of_ties(notes)
    roles = region_roles(passages, frame, layout)
    return replace(study, stimuli=add_texts(frame, passages), region_roles=roles)


def _check_critical(settings: StudyFile) -> None:
    layout = settings.stimuli
    others = layout.regions or layout.marker or layout.target or layout.target_position
    if layout.critical_position and (others or layout.critical):
        raise InputError(
            "`critical_position` takes the place of regions and targets. Keep one."
        )
    if layout.critical or layout.critical_position:
        claims = settings.choice or settings.predictions or settings.comparisons
        if claims or layout.condition or layout.target or not layout.factors:
            raise InputError(
                "A critical region is tested for the `factors`. Name those, and leave "
                "out any condition, target, choice or formula."
            )
    elif layout.spillover:
        raise InputError("`spillover` in [stimuli] goes with a critical region.")
    if layout.region:
        raise InputError(
            "`region` goes with `words`. For region columns, use `regions`."
        )
    if not layout.first_position and not layout.critical_position:
        raise InputError("`first_position` goes with `critical_position`.")


def _claims(
    settings: StudyFile, problems: list[str]
) -> tuple[list[Claim], list[Claim]]:
    """The predictions and the comparisons. What is wrong goes into `problems`."""
    predictions: list[Claim] = []
    comparisons: list[Claim] = []
    if choice := settings.choice:
        sides = [Reference(WHOLE, name) for name in (choice.option, choice.over)]
        formula = Formula(Chain(sides[0], (("<", sides[1]),)))
        text = f"{choice.option} < {choice.over}"
        predictions.append(Claim(choice.option, text, formula, 0.5))
        if settings.predictions:
            problems.append("Keep [choice] or [[predictions]]; add [[comparisons]].")
    for claims, entries in (
        (predictions, settings.predictions),
        (comparisons, settings.comparisons),
    ):
        for entry in entries:
            try:
                claims.append(parse_claim(entry))
            except InputError as error:
                problems.append(str(error))
        if len({claim.name for claim in claims}) < len(claims):
            problems.append("Two formulas have the same name. Rename one.")
    problems += [
        f"The prediction {claim.text!r} compares nothing. Use <, > or =."
        for claim in predictions
        if not claim.formula.is_prediction
    ]
    return predictions, comparisons


def parse_claim(entry: Prediction) -> Claim:
    name, formula = entry.name or entry.formula, parse_formula(entry.formula)
    return Claim(name, entry.formula, formula, entry.chance or formula.chance)


def _reference_problems(study: Study) -> list[str]:
    layout, swap = study.settings.stimuli, study.settings.swap
    references = [
        reference
        for claim in (*study.predictions, *study.comparisons)
        for reference in claim.formula.references
    ]
    if swap:
        references += [Reference(WHOLE, name) for name in (*swap.correct, *swap.wrong)]
        if not (layout.target or layout.target_position):
            return ["[swap] needs a `target` in [stimuli]."]
    if not references:
        sections = ("humans", "prompt", "production", "cloze")
        if layout.factors or any(getattr(study.settings, name) for name in sections):
            return []
        return ["Add [choice], [[predictions]], [humans], a task or `factors`."]
    if layout.condition is None:
        return ["[stimuli] needs `condition`: the column of the texts to compare."]
    if layout.condition in layout.factors:
        return [f"{layout.condition!r} is the condition, so take it out of `factors`."]
    conditions = study.stimuli[layout.condition].unique().tolist()
    names_region = any(reference.region != WHOLE for reference in references)
    if names_region and layout.regions and not study.regions:
        return ["Only the target is scored, so a formula cannot name a region."]
    numbers = [str(number + 1) for number in range(len(study.regions))]
    known = {"condition": conditions, "region": [WHOLE, *study.regions, *numbers]}
    return [
        f"The stimuli have no {kind} {name!r}. {suggest(name, known[kind])}"
        for reference in references
        for kind, name in reference._asdict().items()
        if fold(name) not in map(fold, known[kind])
    ]
