"""The R package's mixed models, on pandas frames."""

from collections.abc import Mapping, Sequence

import pandas as pd

from psylm.errors import InputError
from psylm.r_bridge import bridge
from psylm.r_bridge.frames import from_columns, to_columns
from psylm.scoring.options import check_choice
from psylm.tables.table import as_names

TABLES = ("coefficients", "contrasts", "effects", "fit")
Columns = str | Sequence[str] | None


def fit_choice(
    data: pd.DataFrame,
    formula: str,
    *,
    table: str | None = None,
    by: Columns = None,
    within: Columns = None,
    weights: str | None = None,
) -> pd.DataFrame:
    """Fit a binomial mixed model, as R's `fit_choice()` does, and return a table.

    `table` is "coefficients" (the default), "effects" (a test of each term), "fit"
    (one row on the model), or "contrasts" (the default with `by`): pairwise contrasts
    of the factors in `by`, apart for each level of those in `within`. `weights`
    names a column of weights for the rows.
    """
    return _fit("choice", data, formula, table, by, within, weights)


def fit_surprisal(
    data: pd.DataFrame,
    formula: str,
    *,
    table: str | None = None,
    by: Columns = None,
    within: Columns = None,
    weights: str | None = None,
) -> pd.DataFrame:
    """Fit a linear mixed model, as R's `fit_surprisal()` does. See `fit_choice`."""
    return _fit("surprisal", data, formula, table, by, within, weights)


def fit_ratings(
    data: pd.DataFrame,
    formula: str,
    *,
    table: str | None = None,
    by: Columns = None,
    within: Columns = None,
    weights: str | None = None,
) -> pd.DataFrame:
    """Fit an ordinal mixed model, as R's `fit_ratings()` does. See `fit_choice`."""
    return _fit("ratings", data, formula, table, by, within, weights)


def compare_predictors(
    data: pd.DataFrame,
    baseline: str,
    predictors: str | Sequence[str] | Mapping[str, str],
    group: str | None = None,
    folds: int = 10,
    *,
    pairs: bool = False,
) -> pd.DataFrame:
    """The gain in log-likelihood from adding each predictor to `baseline`, in sample
    and on held-out rows, as R's `compare_predictors()` gives it.

    `predictors` are columns, or one-sided formulas by name, such as
    `{"gpt2": "~ surprisal + previous"}`. Rows with the same `group` stay in one fold.
    With `pairs`, the result has the differences between the predictors.
    """
    if not isinstance(data, pd.DataFrame) or not isinstance(baseline, str):
        raise InputError(
            "compare_predictors() takes a pandas DataFrame and then a formula as a "
            'string, such as "time ~ length + frequency".'
        )
    columns = bridge.call(
        "compare",
        data=to_columns(data),
        baseline=baseline,
        predictors=dict(predictors)
        if isinstance(predictors, Mapping)
        else as_names(predictors),
        group=group,
        folds=folds,
        pairs=pairs,
    )
    return from_columns(columns)


def _fit(
    kind: str,
    data: pd.DataFrame,
    formula: str,
    table: str | None,
    by: Columns,
    within: Columns,
    weights: str | None,
) -> pd.DataFrame:
    if not isinstance(data, pd.DataFrame) or not isinstance(formula, str):
        raise InputError(
            f"fit_{kind}() takes a pandas DataFrame and then a formula as a string, "
            'such as "outcome ~ condition + (1 | item)".'
        )
    table = table or ("contrasts" if by else "coefficients")
    check_choice("table", table, TABLES)
    if table != "contrasts" and (by or within):
        raise InputError('`by` and `within` go with table="contrasts".')
    columns = bridge.call(
        "fit",
        kind=kind,
        data=to_columns(data),
        formula=formula,
        table=table,
        by=by,
        within=within,
        weights=weights,
    )
    return from_columns(columns)
