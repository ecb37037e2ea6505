"""People's last word on a finished run: edits, and counts that a sample has checked.

In: a run folder on this machine, and edits or codes, from a file or from the review page. Out: a
new run folder. Nothing here starts Spark, so that an edit shows at once: DuckDB reads the Parquet.
"""
