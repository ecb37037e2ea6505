"""The ways that people write a stance."""

_SPELLINGS = {
    "pro": "pro, 1, +1, 1.0, for, in favor, in favour, in favor of, in favour of, support, agree",
    "con": "con, -1, -1.0, \u22121, contra, against, oppose, disagree",
    "": "0, 0.0, neutral",
}
STANCES = {word: stance for stance, words in _SPELLINGS.items() for word in words.split(", ")}
STANCE_HINT = "write pro or con (or 1 or -1), or leave it empty"
