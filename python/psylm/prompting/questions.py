"""The prompts of a study: each wording of each task, filled in from the stimuli."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pandas as pd

from psylm.errors import InputError, refuse, warn
from psylm.materials.study import Study
from psylm.materials.task_sections import Asking, Cloze, Production, Prompt
from psylm.materials.templates import SLOT, fill, slots
from psylm.materials.words import occurrences
from psylm.scoring.cloze import before_blank

Task = Literal["choice", "rating", "production", "cloze"]
Row = dict[Any, Any]

DEFAULT_TEMPLATE = """\
Which of the two sentences sounds more natural? Reply with {0} or {1} only.

{{context}}
{0}{{first_name}}. {{first}}
{1}{{second_name}}. {{second}}"""
# The columns that each task's tables add to those of the design.
COLUMNS = "prompt_name answer probability outside status reply reasoning prompt date"
OWN_COLUMNS = {"rating": "rating", "production": "sentence code coded_as reviewed"}


class Question(NamedTuple):
    """A closed question has `answers`. A reply may have to begin with a `fragment`."""

    text: str
    answers: tuple[str, ...] = ()
    fragment: str = ""


@dataclass(frozen=True)
class Questions:
    """One wording of one task. `labels` has a row for each question."""

    task: Task
    wording: Any
    settings: Any
    questions: list[Question]
    labels: pd.DataFrame

    @property
    def name(self) -> str:
        return self.wording.name

    @property
    def is_closed(self) -> bool:
        return self.task in ("choice", "rating")

    def messages(self, text: str) -> list[dict[str, str]]:
        turns = [("system", self.wording.system)] * bool(self.wording.system)
        for example in self.wording.examples:
            turns += [("user", example.prompt), ("assistant", example.reply)]
        return [{"role": r, "content": c} for r, c in [*turns, ("user", text)]]

    def plain(self, question: Question) -> str:
        """As one text, for a model that has no chat template."""
        cue = self.wording.cue

        def turn(prompt: str, reply: str) -> str:
            cued = _joined("\n", prompt, cue)
            return _joined(" ", cued, reply)

        examples = [turn(each.prompt, each.reply) for each in self.wording.examples]
        last = turn(question.text, question.fragment)
        return _joined("\n\n", self.wording.system, *examples, last)


def _joined(separator: str, *parts: str) -> str:
    return separator.join(filter(None, parts))


def wordings_of(study: Study, section: Prompt | Production | Cloze) -> list[Any]:
    """The section's wordings, each with its name and its template."""
    found = []
    for wording in section.each_wording():
        if wording.template is None and isinstance(section, Prompt):
            labels = wording.answer_texts
            if len(labels) != 2 or any(map(slots, labels)):
                raise InputError(
                    "psylm's own prompt labels two texts with the two `answers`. For "
                    "other answers, write a `template` in [prompt]."
                )
            wording = wording.but(template=DEFAULT_TEMPLATE.format(*labels))
        elif wording.template is None and isinstance(section, Production):
            wording = wording.but(
                template="{context}" * ("context" not in slots(wording.fragment))
            )
            if not (study.settings.choice or wording.fragment):
                wording = wording.but(fragment="{text}")
        found.append(wording)
    return found


def shown_columns(study: Study, wording: Any) -> list[str]:
    """Those of the stimuli that a wording shows."""
    texts = [wording.template or "", getattr(wording, "fragment", "")]
    texts += getattr(wording, "answer_texts", [])
    return [name for text in texts for name in slots(text) if name in study.stimuli]


def questions_of(study: Study, section: Prompt | Production | Cloze) -> list[Questions]:
    found = []
    for wording in wordings_of(study, section):
        task = _task(section, wording)
        taken = f"{COLUMNS} {OWN_COLUMNS.get(task, '')}".split()
        refuse(
            [
                f"The tables of the {task} task have a column {name!r}, so a factor, "
                "condition or cluster cannot. Rename that column."
                for name in study.label_columns
                if name in taken
            ]
        )
        try:
            _check_slots(study, wording, task)
            asked = list(BUILDERS[task](study, wording))
            if not asked:
                raise InputError(
                    f"{study.name} has no two different texts to ask about."
                )
        except InputError as error:
            several = len(section.each_wording()) > 1
            raise InputError(
                f"In the wording {wording.name!r}: {error}" if several else str(error)
            ) from None
        labels = pd.DataFrame([row for row, _ in asked])
        labels.insert(0, "prompt_name", wording.name)
        found.append(Questions(task, wording, section, [q for _, q in asked], labels))
    return found


def _check_slots(study: Study, wording: Any, task: Task) -> None:
    examples = [text for each in wording.examples for text in (each.prompt, each.reply)]
    for text in (wording.system, wording.cue, *examples):
        for name in filter(study.stimuli.columns.__contains__, slots(text)):
            raise InputError(
                "A system message, an example or a cue takes no slots. Move "
                f"{{{name}}} into the `template`."
            )
    named = slots(wording.template or "")
    if task == "choice" and wording.name_options and "first_name" not in named:
        raise InputError(
            "`name_options` fills the slots {first_name} and {second_name}. Add them "
            "to the template."
        )
    unseen = "context" not in named and study.settings.stimuli.context
    if task in ("choice", "rating") and unseen and unseen not in named:
        warn(
            f"The wording {wording.name!r} does not show the texts' context. To show "
            "it, add the slot {context}."
        )


def _task(section: Asking, wording: Any) -> Task:
    if not isinstance(section, Prompt):
        return "production" if isinstance(section, Production) else "cloze"
    named = {
        s for text in (wording.template, *wording.answer_texts) for s in slots(text)
    }
    return "choice" if named & {"first", "second"} else "rating"


def _values(row: Row) -> dict[str, str]:
    return {str(name): str(value).strip() for name, value in row.items()}


def _filled(template: str, values: dict[str, str]) -> str:
    return re.sub(r"\n{3,}", "\n\n", fill(template, values)).strip()


def _closed(wording: Any, values: dict[str, str]) -> Question:
    answers = tuple(fill(each, values) for each in wording.answer_texts)
    if len(set(answers) - {""}) < len(answers):
        raise InputError(
            f"For item {values['item']}, the answers are {list(answers)}. They must "
            "differ, and none may be empty."
        )
    return Question(_filled(wording.template, values), answers)


def _check_offered(wording: Any) -> None:
    """A scale is offered by its ends."""
    examples = [text for each in wording.examples for text in (each.prompt, each.reply)]
    shown = SLOT.sub(" ", "\n".join([wording.template, wording.system, *examples]))
    shown = f"{shown}\n{wording.cue}".casefold()
    ends = [wording.answer_texts[0], wording.answer_texts[-1]]
    if any(not slots(end) and not occurrences(shown, end.casefold()) for end in ends):
        raise InputError(
            f'The prompt\'s template never offers "{ends[0]}" and "{ends[1]}", which '
            "are answers that psylm reads. Name them in the template, or change "
            "`answers`."
        )


def _pairs(study: Study, wording: Any) -> Iterator[tuple[Row, Question]]:
    choice, layout = study.settings.choice, study.settings.stimuli
    if choice is None or layout.versions:
        raise InputError(
            f"To show two texts, {study.name} needs a [choice] between two single "
            "texts. To have each text judged alone, write a `template` with the slot "
            "{text}, and its `answers`."
        )
    named = {
        s for text in (wording.template, *wording.answer_texts) for s in slots(text)
    }
    if not {"first", "second"} <= named:
        raise InputError(
            "The prompt's template needs the slots {first} and {second}. Add them."
        )
    if len(wording.answer_texts) != 2 or isinstance(wording.answers, dict):
        raise InputError(
            "A choice takes a list of two `answers`: one for the text that is shown "
            "first, and one for the second. For a scale, show one {text} at a time."
        )
    if slots(wording.answer_texts[0]) == ["second"]:
        raise InputError("The first of the `answers` stands for {first}. Swap them.")
    _check_offered(wording)
    options = (choice.option, choice.over)
    stimuli = study.stimuli[study.stimuli[layout.condition].isin(options)]
    cells: dict[tuple[str, ...], dict[str, Row]] = {}
    for row in stimuli.to_dict("records"):
        key = tuple(row[column] for column in study.cell_columns)
        cells.setdefault(key, {})[row[layout.condition]] = row
    for pair in (pair for pair in cells.values() if len(pair) == 2):
        one, other = (pair[option] for option in options)
        if one["context"] != other["context"]:
            raise InputError(
                f"Item {one['item']} has a different context for each option, so one "
                "prompt cannot show it. Put the contexts into the texts."
            )
        if one["text"] == other["text"] and study.settings.scoring.identical == "drop":
            continue
        for shown in (options, options[::-1]):
            first = pair[shown[0]]
            values = _values(first)
            for place, option in zip(("first", "second"), shown, strict=True):
                values[place] = pair[option]["text"]
                values[f"{place}_name"] = f" ({option})" * wording.name_options
            labels = {column: first[column] for column in study.trial_columns}
            yield labels | {"order": f"{shown[0]} first"}, _closed(wording, values)


def _singles(study: Study, wording: Any) -> Iterator[tuple[Row, Question]]:
    if not shown_columns(study, wording):
        raise InputError(
            "The prompt's template shows no stimulus. Add the slot {text}, or for a "
            "choice {first} and {second}."
        )
    if wording.name_options:
        raise InputError("`name_options` is for a choice between two texts. Remove it.")
    _check_offered(wording)
    asked: dict[tuple[Any, ...], Any] = {}
    for row in study.stimuli.to_dict("records"):
        question = _closed(wording, _values(row))
        earlier = asked.setdefault((*map(row.get, study.cell_columns), question), row)
        if (earlier["context"], earlier["text"]) != (row["context"], row["text"]):
            raise InputError(
                f"Two different texts of item {row['item']} get the same prompt. Add "
                "the slots {context} and {text} to the template."
            )
        yield {name: row[name] for name in study.label_columns}, question


def _productions(study: Study, wording: Any) -> Iterator[tuple[Row, Question]]:
    """The options of a choice are what a model might write, so they share a prompt."""
    columns = study.trial_columns
    asked: dict[tuple[str, ...], Question] = {}
    for row in study.stimuli.to_dict("records"):
        values = _values(row)
        values["fragment"] = _filled(wording.fragment, values)
        question = Question(_filled(wording.template, values), (), values["fragment"])
        key = tuple(row[name] for name in columns)
        if not (question.text or question.fragment):
            raise InputError(
                f"Item {row['item']} has nothing to read. Give [production] a "
                "`template` or a `fragment` whose slots are filled."
            )
        if key not in asked:
            yield dict(zip(columns, key, strict=True)), question
        if asked.setdefault(key, question) != question:
            raise InputError(
                f"The texts of item {row['item']} get different prompts within one "
                "cell of the design. Show only what they share, or name the column "
                "that differs in `factors`."
            )


def _blanks(study: Study, wording: Any) -> Iterator[tuple[Row, Question]]:
    layout = study.settings.stimuli
    has_target = bool(layout.target or layout.target_position)
    if wording.template and "fragment" not in slots(wording.template):
        raise InputError(
            "The template in [cloze] needs the slot {fragment}, which stands for the "
            "text up to its blank."
        )
    rows = study.stimuli.to_dict("records")
    for row, passage in zip(rows, study.passages, strict=True):
        fragment = before_blank(passage, has_target=has_target)
        yield (
            {name: row[name] for name in study.label_columns},
            Question(_filled(wording.template, _values(row) | {"fragment": fragment}))
            if wording.template
            else Question("", (), fragment),
        )


BUILDERS = {
    "choice": _pairs,
    "rating": _singles,
    "production": _productions,
    "cloze": _blanks,
}
