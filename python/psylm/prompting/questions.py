"""The prompts of a choice study: each pair of texts, in both orders."""

import re
from typing import Any

import pandas as pd

from psylm.errors import InputError
from psylm.materials.study import Study
from psylm.materials.study_file import Prompt
from psylm.materials.templates import SLOT, fill, slots

DEFAULT_TEMPLATE = """\
Which of the two sentences sounds more natural? Reply with 1 or 2 only.

{context}
1{first_name}. {first}
2{second_name}. {second}"""


class Questions:
    """`texts` are the prompts, and `labels` has a row for each: its item and
    `order`. `columns` are those of the stimuli that the template shows."""

    def __init__(self, study: Study, settings: Prompt) -> None:
        choice, layout = study.settings.choice, study.settings.stimuli
        if choice is None or layout.versions:
            raise InputError(
                "Prompting needs a [choice] between two single texts, which "
                f"{study.name} "
                "does not have. Use `psylm study` to score it."
            )
        self.wording = self.wording_of(settings)
        template = self.wording["template"]
        if not {"first", "second"} <= set(slots(template)):
            raise InputError(
                "The prompt's template needs the slots {first} and {second}. Add them."
            )
        if not {"1", "2"} <= set(re.findall(r"\d+", SLOT.sub(" ", template))):
            raise InputError(
                'The prompt\'s template never offers "1" and "2", which are the '
                "answers that psylm reads. Number the two texts, and ask for a number."
            )
        self.columns = [name for name in slots(template) if name in study.stimuli]
        options = (choice.option, choice.over)
        self.orders = [f"{option} first" for option in options]
        rows, self.texts = [], []
        stimuli = study.stimuli[study.stimuli[layout.condition].isin(options)]
        cells: dict[tuple[str, ...], dict[str, dict[Any, Any]]] = {}
        for row in stimuli.to_dict("records"):
            key = tuple(row[column] for column in study.cell_columns)
            cells.setdefault(key, {})[row[layout.condition]] = row
        for pair in (pair for pair in cells.values() if len(pair) == 2):
            if pair[options[0]]["context"] != pair[options[1]]["context"]:
                raise InputError(
                    f"Item {pair[options[0]]['item']} has a different context for "
                    "each option, so "
                    "one prompt cannot show it. Put the contexts into the texts."
                )
            same = pair[options[0]]["text"] == pair[options[1]]["text"]
            if same and study.settings.scoring.identical == "drop":
                continue
            for order, shown in zip(self.orders, (options, options[::-1]), strict=True):
                first = pair[shown[0]]
                values = {
                    str(name): str(value).strip() for name, value in first.items()
                }
                for place, option in zip(("first", "second"), shown, strict=True):
                    values[place] = pair[option]["text"]
                    values[f"{place}_name"] = (
                        f" ({option})" if settings.name_options else ""
                    )
                self.texts.append(
                    re.sub(r"\n{3,}", "\n\n", fill(template, values)).strip()
                )
                rows.append(
                    {column: first[column] for column in study.trial_columns}
                    | {"order": order}
                )
        if not rows:
            raise InputError(f"{study.name} has no two different texts to ask about.")
        self.labels = pd.DataFrame(rows)

    @property
    def option_is_first(self) -> pd.Series:
        return self.labels["order"] == self.orders[0]

    @staticmethod
    def wording_of(settings: Prompt) -> dict[str, Any]:
        """All that decides the prompts' words, apart from the stimuli."""
        return {
            "template": settings.template or DEFAULT_TEMPLATE,
            "name_options": settings.name_options,
            "cue": settings.cue,
        }
