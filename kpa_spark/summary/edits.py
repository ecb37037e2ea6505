"""What a list of edits comes to: the key points that are left, and what becomes of each match.

No edit scores anything again. A match belongs to the key point that the model gave it to, and
counts for that one's target. So a rename keeps its matches, and a merge is the exact union.
"""

import logging
from collections.abc import Iterable, Mapping

from kpa_spark.errors import InputError
from kpa_spark.inputs.decisions import Code, Edit
from kpa_spark.inputs.groups import folded
from kpa_spark.schema import GIVEN, KeyPoint, generated_id

log = logging.getLogger(__name__)

Group = tuple[str, str]
# A group and a key point's id.
Key = tuple[str, str, str]


class Plan:
    """`points` after the `edits`. `groups_of` has the group of each argument that people name."""

    def __init__(
        self,
        points: Iterable[KeyPoint],
        groups: Iterable[Group],
        groups_of: Mapping[str, Group],
        edits: Iterable[Edit],
    ) -> None:
        self.points: dict[Key, KeyPoint] = {point[:3]: point for point in points}
        self._groups, self._groups_of = sorted(groups), groups_of
        # The id that each key point's matches count for. A dropped one has none.
        self.targets: dict[Key, str | None] = {key: key[2] for key in self.points}
        # Those that need a model, in the words in which they were added.
        self.added: list[KeyPoint] = []
        # By key point and `arg_id`, whether a person says that it is a match.
        self.verdicts: dict[tuple[Key, str], bool] = {}
        # What is wrong with each edit that does not apply.
        self.skipped = [(edit, fault) for edit in edits if (fault := self._apply(edit))]

    def warnings(self) -> list[str]:
        return [
            f"{own.place}: {own.action} no longer applies, since {why}."
            for own, why in self.skipped
        ]

    def parts(self, key: Key) -> list[Key]:
        """The key points whose matches count for this one."""
        return [own for own, target in self.targets.items() if (*own[:2], target) == key]

    def resolved(self, arg_id: str, code: Code) -> set[str]:
        """The code's ids, as they are called after the edits."""
        topic, stance = self._groups_of[arg_id]
        for point in code.ids:
            if (topic, stance, point) not in self.targets:
                raise InputError(
                    f"{code.place}: this argument's topic and stance have no key point {point!r}. "
                    "Take the ids from codebook.csv."
                )
        return {own for point in code.ids if (own := self.targets[topic, stance, point])}

    def let_stand(self, codes: Mapping[str, Code]) -> None:
        """Give each coded argument its codes and no other, but for points that no coder knew."""
        named = {point for code in codes.values() for point in code.ids}
        unknown = {point[:3] for point in self.added if point.key_point_id not in named}
        for arg_id, code in codes.items():
            made, group = self.resolved(arg_id, code), self._groups_of[arg_id]
            for key, target in self.targets.items():
                if key[:2] == group and key not in unknown:
                    self.verdicts.setdefault((key, arg_id), target in made)

    def _apply(self, edit: Edit) -> str | None:
        topic = folded(edit.topic)
        groups = [
            g for g in self._groups if topic in ("", folded(g[0])) and edit.stance in ("", g[1])
        ]
        if edit.action == "add":
            return self._add(edit, groups)
        if edit.action in ("accept", "reject"):
            if edit.value not in self._groups_of:
                return f"there is no argument {edit.value!r}"
            groups = [self._groups_of[edit.value]]
        keys = [key for own in groups if (key := (*own, edit.key_point_id)) in self.points]
        if not keys:
            return f"there is no key point {edit.key_point_id!r} for it"
        if edit.action == "merge":
            keys = [k for k in keys if (*k[:2], edit.value) in self.points and k[2] != edit.value]
            if not keys:
                return f"its topic and stance have no other key point {edit.value!r}"
        for key in keys:
            self._change(key, edit.action, edit.value)
        return None

    def _add(self, edit: Edit, groups: list[Group]) -> str | None:
        if not groups:
            return f"there is no topic {edit.topic!r} with that stance"
        new = [
            KeyPoint(*own, edit.key_point_id or generated_id(*own, edit.value), edit.value)
            for own in groups
        ]
        if not (new := [point for point in new if point[:3] not in self.targets]):
            return "that key point is there already, or has been merged or dropped"
        for point in new:
            self.points[point[:3]], self.targets[point[:3]] = point, point.key_point_id
        self.added += new
        return None

    def _change(self, key: Key, action: str, value: str) -> None:
        point, parts = self.points[key], self.parts(key)
        if action == "rename":
            self.points[key] = point._replace(key_point=value, wording=GIVEN)
        elif action == "theme":
            self.points[key] = point._replace(theme=value or None)
        elif action in ("accept", "reject"):
            self.verdicts |= {(own, value): action == "accept" for own in parts}
        else:
            target = value if action == "merge" else None
            self.targets |= dict.fromkeys(parts, target)
            del self.points[key]
            if target:
                heir = self.points[*key[:2], target]
                examples = "\n".join(dict.fromkeys([*heir.texts[1:], *point.texts[1:]]))
                self.points[heir[:3]] = heir._replace(examples=examples or None)
            for own, child in self.points.items():
                if own[:2] == key[:2] and child.parent_id == key[2]:
                    parent = point.parent_id if target in (None, own[2]) else target
                    self.points[own] = child._replace(parent_id=parent)


def named_arguments(edits: Iterable[Edit], codes: Iterable[str]) -> list[str]:
    return sorted({*codes, *(edit.value for edit in edits if edit.action in ("accept", "reject"))})


def codes_of_known(codes: Mapping[str, Code], known: Mapping[str, Group]) -> dict[str, Code]:
    """Those of arguments that the run has. The others are reported."""
    if lost := [code.place for arg_id, code in codes.items() if arg_id not in known]:
        said = f"{len(lost):,} coded arguments are not in the run. The first is in {lost[0]}."
        if len(lost) == len(codes):
            raise InputError(f"{said} Take the ids from its arguments/.")
        log.warning(said)
    return {arg_id: code for arg_id, code in codes.items() if arg_id in known}
