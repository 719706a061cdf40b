"""Tables as explicitly typed columns, the form in which they cross to R and back.

The automatic conversions of rpy2 and reticulate corrupt missing values.
"""

import math
from collections.abc import Callable
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype

R_TYPES = {
    "boolean": "logical",
    "integer": "integer",
    "floating": "double",
    "mixed-integer-float": "double",
    "decimal": "double",
}
PANDAS_TYPES = {"logical": "boolean", "integer": "Int64", "double": "float64"}
R_INTEGER_LIMIT = 2**31

Column = dict[str, Any]


def to_columns(frame: pd.DataFrame) -> list[Column]:
    return [_to_column(str(name), values) for name, values in frame.items()]


def _to_column(name: str, series: pd.Series) -> Column:
    kind = R_TYPES.get(infer_dtype(series), "character")
    if kind == "integer" and (series.dropna().abs() >= R_INTEGER_LIMIT).any():
        kind = "double"
    converters: dict[str, Callable[[Any], object]] = {
        "logical": bool,
        "integer": int,
        "double": _number,
        "character": str,
    }
    convert = converters[kind]
    values = [
        None if missing else convert(value)
        for value, missing in zip(series.tolist(), series.isna(), strict=True)
    ]
    column: Column = {"name": name, "type": kind, "values": values}
    if isinstance(series.dtype, pd.CategoricalDtype):
        column["levels"] = [str(level) for level in series.cat.categories]
    return column


def _number(value: float) -> float | str:
    # JSON has no infinity; R's as.double() reads "inf".
    return float(value) if math.isfinite(value) else str(value)


def from_columns(columns: list[Column]) -> pd.DataFrame:
    frame = {}
    for column in columns:
        kind, values = column["type"], column["values"]
        if kind == "double":
            values = [
                math.nan if value in (None, "NA") else float(value) for value in values
            ]
        frame[column["name"]] = pd.Series(values, dtype=PANDAS_TYPES.get(kind))
    return pd.DataFrame(frame)
