"""A survey's weights, as spreadsheets of any country write them."""

from pyspark.sql import Column
from pyspark.sql import functions as F

from kpa_spark.errors import InputError

_NUMBER = r"^[+-]?(\d{1,15}([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,2})?$"
_THOUSANDS = r"^[1-9]\d{0,2}(,\d{3})+\.\d*$|^[1-9]\d{0,2}(,\d{3}){2,}$"
# Such as 1,234, which the column's other values have to explain.
_EITHER = r"^[1-9]\d{0,2},\d{3}$"


def weight_of(cell: Column) -> Column:
    """Null where it is no number."""
    grouped = F.when(cell.rlike(_THOUSANDS), F.translate(cell, ",", ""))
    return grouped.when(cell.rlike(_NUMBER), F.translate(cell, ",", ".")).cast("double")


def weight_fault(cell: Column) -> Column:
    return (
        F.when(cell == "", "missing weight")
        .when(weight_of(cell).isNull(), "unreadable weight; write a number such as 1.25")
        .when(weight_of(cell) < 0, "negative weight")
    )


def comma_measures(cell: Column) -> list[Column]:
    """For `check_commas`: the first line in doubt, and whether any has a sure decimal comma."""
    is_decimal = cell.contains(",") & cell.rlike(_NUMBER) & ~cell.rlike(_EITHER)
    in_doubt = F.min(F.when(cell.rlike(_EITHER), F.struct("line", cell.alias("cell"))))
    return [in_doubt.alias("comma_in_doubt"), F.max(is_decimal).alias("decimal_comma")]


def check_commas(files: list) -> None:
    for row in [] if any(row.decimal_comma for row in files) else files:
        if found := row.comma_in_doubt:
            raise InputError(
                f"{row.file}, line {found.line}: the weight {found.cell} could have a decimal "
                "comma or a thousands comma. Save the weights with a decimal point and no commas."
            )
