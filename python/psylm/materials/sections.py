"""What the sections of a study file have in common."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_serializer

from psylm.materials.selection import selected, split_columns
from psylm.tables.reading import read_table
from psylm.tables.table import Table


def listed(value: object) -> object:
    values = value if isinstance(value, list | tuple) else [value]
    texts = [str(each).lower() if isinstance(each, bool) else each for each in values]
    return value if isinstance(value, dict) else texts


Names = Annotated[list[str], BeforeValidator(listed)]
Numbers = Annotated[list[float], BeforeValidator(listed)]
Values = dict[str, Names]
Range = tuple[float, float]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
    )

    def but(self, **keys: Any) -> Self:
        return self.model_copy(update=keys)


class TableFile(Section):
    file: str
    sheet: str | None = None
    encoding: str | None = None
    header: bool = True
    split: Values = {}
    split_at: str = Field(default="_", min_length=1)
    keep: Values = {}
    drop: Values = {}

    def path(self, folder: Path) -> Path:
        return folder / Path(self.file).expanduser()

    def read(
        self, folder: Path, columns: Sequence[str] = (), *, select: bool = True
    ) -> Table:
        """Unless the caller is to `select` the rows itself, those that are kept."""
        options = self.model_dump(include={"sheet", "encoding", "header"})
        made = {name for names in self.split.values() for name in names}
        saved = [name for name in (*columns, *self.split) if name not in made]
        table = read_table(self.path(folder), saved, **options)
        table.require(saved)
        early = [
            {name: values for name, values in rule.items() if name not in made}
            for rule in (self.keep, self.drop)
        ]
        # A row that is not wanted need not split as the others do.
        table = split_columns(
            selected(table, *early) if select else table, self.split, self.split_at
        )
        late = [
            {name: values for name, values in rule.items() if name in made}
            for rule in (self.keep, self.drop)
        ]
        return selected(table, *late) if select else table

    @field_serializer("file")
    def _without_folders(self, file: str) -> str:
        return Path(file).name  # Run folders get shared.
