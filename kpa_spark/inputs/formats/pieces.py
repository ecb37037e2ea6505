"""Where a large text file can be cut, so that many tasks give the rows that one would.

Spark reads a file in blocks of whole lines. A piece is a run of blocks whose first line is sure to
start a row. In a table, a line may instead lie within a quoted cell. The next lone quote tells: if
it opens a cell, the parser would give the earlier cell up and start afresh.
"""

from collections import defaultdict
from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.inputs.columns import HEADER_SEARCH, SAMPLE_ROWS
from kpa_spark.inputs.formats.records import CELLS, LINES, Start

# A smaller file is parsed sooner than it is surveyed.
LARGE_FILE = 32 * 2**20


class Piece(NamedTuple):
    file: str
    # The offsets of its blocks.
    blocks: list[int]
    # None for a file's first piece.
    start: Start | None


def find_pieces(
    lines: DataFrame, layout_of: Callable[[str, list[bytes]], tuple[str | None, list[str]]]
) -> list[Piece]:
    """`lines` has `file, block, order, bytes`. One pass over it, on the JVM, surveys the blocks.

    `layout_of` takes a file and its first lines. It gives `LINES`, `CELLS` or None for a file that
    must stay whole, and those lines as text.
    """
    text = F.col("bytes").cast("string")
    lone = F.replace(text, F.lit('""'))
    escapes = text.contains('\\"')
    opens = lone.rlike(r'\A(?:[^"]*[,;\t])?"[^,;\t\r]') & ~escapes
    surveyed = lines.groupBy("file", "block").agg(
        F.sum(1 + F.regexp_count(text, F.lit(r"\r(?!\z)"))).alias("lines"),
        F.min_by(opens, F.when(lone.contains('"') | escapes, F.col("order"))).alias("opens"),
        F.min("order").alias("order"),
    )
    blocks = sorted(surveyed.collect())
    heads = _heads(lines, [block for block in blocks if block.block == 0])
    pieces: list[Piece] = []
    for file, rows in groupby(blocks, lambda block: block.file):
        own, (layout, head) = list(rows), layout_of(file, heads[file])
        line = 1
        for at, block in enumerate(own):
            later = (each.opens for each in own[at:] if each.opens is not None)
            is_safe = layout == LINES or (layout == CELLS and next(later, True))
            if at == 0 or (is_safe and line > HEADER_SEARCH):
                pieces.append(Piece(file, [], Start(line, head) if at else None))
            pieces[-1].blocks.append(block.block)
            line += block.lines
    return pieces


def _heads(lines: DataFrame, firsts: list[Any]) -> dict[str, list[bytes]]:
    ends = F.create_map(*(F.lit(v) for own in firsts for v in (own.file, own.order + SAMPLE_ROWS)))
    rows = lines.where((F.col("block") == 0) & (F.col("order") < ends[F.col("file")]))
    heads = defaultdict(list)
    for row in sorted(rows.collect()):
        heads[row.file].append(bytes(row.bytes) + b"\n")
    return heads
