"""The closed word lists that splitting and the mining of warrants share."""

FINITE_VERBS = frozenset(
    """
    is are was were am has have had do does did will would can could shall should may might must
    ought need needs seems cannot
    """.split()
)

# Verbs that open a request, as in "fix the roads" and "ban zoos".
IMPERATIVES = frozenset(
    """
    please need abandon abolish add address adopt allow ban bring build cancel consider continue
    create cut decrease do eliminate encourage end enforce ensure expand find fix focus fund get
    give help hire implement improve increase introduce invest keep legalise legalize let listen
    lower maintain make prohibit promote protect provide put quit raise reduce remove repair repeal
    replace require restrict spend stop subsidise subsidize support synchronize take widen
    """.split()
)

# Words that point back at something said earlier.
PRONOUNS = frozenset(
    "it its they their theirs them he his him she her this that these those such".split()
)
