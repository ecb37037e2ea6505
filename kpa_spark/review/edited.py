"""A run with edits made to it, before anything is written."""

from collections.abc import Mapping, Sequence

from kpa_spark.inputs.decisions import Code, Edit
from kpa_spark.review.finder import Finder
from kpa_spark.review.tables import RunTables
from kpa_spark.runs.results import AUDIT, Row
from kpa_spark.summary.edits import Group, Plan, codes_of_known, named_arguments


class Edited:
    """`tables` always show the run as the last `edits` leave it."""

    def __init__(self, path: str) -> None:
        self.tables = RunTables(path)
        self.finder = Finder(self.tables)
        # The arguments that edits and codes have named.
        self._named: dict[str, Row] = {}
        self.groups_of: dict[str, Group] = {}
        self.update([], {})

    def planned(self, edits: Sequence[Edit], codes: Mapping[str, Code]) -> Plan:
        new = [own for own in named_arguments(edits, codes) if own not in self._named]
        for arg_id, row in self.tables.arguments(new).items():
            self._named[arg_id], self.groups_of[arg_id] = row, (row["topic"], row["stance"])
        return Plan(self.tables.points, self.tables.groups, self.groups_of, edits)

    def update(self, edits: Sequence[Edit], codes: Mapping[str, Code]) -> None:
        """`codes` are an audit's. They change no match."""
        plan = self.planned(edits, codes)
        new = (point for point in plan.added if plan.targets[point[:3]])
        self.tables.edit(
            plan, [row for own in new for row in self.finder.matches(own)], self._named
        )
        self.edits, self.plan = list(edits), plan
        self.codes = codes_of_known(codes, self.groups_of)

    def earlier_codes(self) -> dict[str, Code]:
        """Those of the run's own audit, which say nothing of a key point that is added now."""
        self.planned([], codes := self.tables.codes(AUDIT))
        groups = {self.groups_of[arg_id] for arg_id in codes}
        ids = {g: tuple(point[2] for point in self.tables.points if point[:2] == g) for g in groups}
        return {
            arg_id: code._replace(offered=code.offered or ids[self.groups_of[arg_id]])
            for arg_id, code in codes.items()
        }
