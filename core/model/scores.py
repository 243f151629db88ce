"""What a score's name says about it."""

import re

_LOWER_IS_BETTER = re.compile(r"(?i)^(minimized)?affinity$|binding_energy|docking_score|grid_score")
_HIGHER_IS_BETTER = re.compile(r"(?i)^gold\.(\w+\.fitness|score)$")
_OF_DOCKING = re.compile(r"(?i)affinity|binding|dock|score|fitness|glide|vina|chemgauss")
_OF_ANY_SCORE = re.compile(
    r"(?i)score|rank|energy|rmsd|cluster|state|(?<![a-z])(?:d?dg|e|ene|vdw|noe)(?![a-z])"
)


def is_score(name: str) -> bool:
    """Whether it names a score, a rank or a state, whose whole numbers say nothing of order."""
    return bool(_OF_ANY_SCORE.search(name)) or is_docking_score(name)


def is_docking_score(name: str) -> bool:
    """Whether it says that a pose lies in a receptor. Conformers may have a bare `score` too."""
    return name.lower() != "score" and bool(_OF_DOCKING.search(name))


def default_ranking(names: list[str]) -> dict[str, float]:
    """A docking program's own score, with the sign that puts the best first."""
    # GOLD's tags are in no fixed order, and a fitness comes before its table of terms.
    for name in sorted(names, key=lambda name: name.lower() == "gold.score"):
        if _LOWER_IS_BETTER.search(name):
            return {name: 1.0}
        if _HIGHER_IS_BETTER.search(name):
            return {name: -1.0}
    return {}
