"""Results laid out for people.

In: a run folder, of this release or an earlier one. Out: `report.html`, `summary.md`,
`summary.xlsx`, and the terminal's text. No model is loaded.
"""
