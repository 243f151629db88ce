"""What a column's name says about it."""

import re
from collections.abc import Sequence
from typing import Literal

from core.model.units import AngleUnit

WeightForm = Literal["weight", "log", "bias"]
"""What numbers that give weights are: w, ln w, or an energy V with w = exp(V/kT)."""

_GREEK = str.maketrans(
    {"φ": "phi", "ϕ": "phi", "Φ": "phi", "ψ": "psi", "Ψ": "psi", "χ": "chi", "ω": "omega"}
)
_KIND = r"phi|psi|omega|chi[pn1-5]?|alpha|beta|gamma|delta|epsilon|zeta|nu[0-4]|h1p|c2in"
_RESIDUE = r"[a-z][a-z0-9]?[a-z]{0,2}[-_ ]?-?\d+[a-z]?"
_TORSION = re.compile(rf"(?<![a-z])(?:{_KIND}|theta|dih|tors|tor\d|angle)|{_KIND}$")
_COUNTER = re.compile(
    r"t|n|i|#|no|nr|(?:.*[ _])?(?:time|timestamp|frames?|steps?|index|idx|row)(?:[ _/].*)?|"
    r"unnamed.*|(?:t[ _/])?[fpnµu]s"
)
_TIME = re.compile(r"t|(?:t[ _/])?[fpnµu]s|(?:.*[ _])?time(?:[ _/].*)?")
_FRAME = re.compile(r"#? ?frames?(?:[ _.]?(?:id|idx|index|no\.?|nr|num|number|#))?")
_RUN = re.compile(
    r"(?:run|rep|replica|replicate|walker|traj|trajectory|sim|simulation)"
    r"(?:[ _]?(?:id|idx|index|no|nr|num|number|name|#))?"
)
_OTHER = re.compile(
    r"(?:f[ast]|[vre]|x0|w)_.*|d(?:_\d.*)?|e|.*(?<![a-z])(?:id|model|cluster|state|label|name|run|replica|"
    r"chain|res(?:id|idue|num|name)?|ene|energy|pot|potential|bias|work|force|weights?|avg|average|mean|"
    r"std|sd|err|error|rmsd|rg|dist|distance|temp|temperature|volume|pressure|score|date|sin|cos|"
    r"notes?|comments?|prob|probability|counts?|freq|frequency|density|hist|pmf|fes|rog|rmsf|sasa|"
    r"length)(?![a-z]).*|(?:dis|ang|vol|surf|pucker|nat|hb)_\d{5}.*"
)
_UNIT = re.compile(r"[\s_/]*[\[(]?(?<![a-z])(deg(?:rees?)?|°|rad(?:ians?)?)[\])]?$")
_CARRIED = [
    re.compile(rf"(?P<kind>{_KIND})[:_ .-]?(?P<residue>[a-z]{{3,4}}[-_ ]?\d+[a-z]?)"),
    re.compile(rf"(?P<kind>{_KIND})[:_ .-](?P<residue>(?:\w[:_])?(?:{_RESIDUE}|\d+[a-z]?))"),
    re.compile(rf"(?P<residue>(?:\w[:_])?(?:{_RESIDUE}|\d+))[:_ .-](?P<kind>{_KIND})"),
]
_NUMBERED = re.compile(r"(?P<kind>phi|psi|omega)(?P<residue>\d+)")
_WEIGHT = (
    r"(?:w|wts?|wgts?|wghts?|(?:(?:frame|sample|stat|statistical|boltzmann|norm|normali[sz]ed|"
    r"mbar|wham|re)[ _-]?)?weights?)"
)
_WEIGHT_FORMS: dict[WeightForm, re.Pattern[str]] = {
    "weight": re.compile(rf"{_WEIGHT}|\S+\.weights?"),
    "log": re.compile(
        rf"(?:\S+\.)?(?:log|ln)[ _.-]*[(\[]?{_WEIGHT}[)\]]?|{_WEIGHT}[ _.-]*[(\[]?(?:log|ln)[)\]]?"
    ),
    "bias": re.compile(r"\S*bias(?:[ _]k(?:j|cal)\S*)?"),
}


def plain(name: str) -> str:
    """A name in lower case, without a unit."""
    name = _UNIT.sub("", name.translate(_GREEK).strip().lower())
    return re.sub(r"\s*[\[(][a-zµå/ -]*[\])]$", "", name)


def is_counter(name: str) -> bool:
    """Whether it names a time or an index."""
    return bool(_COUNTER.fullmatch(plain(name))) or is_frame(name)


def is_time(name: str) -> bool:
    """Whether it names a time."""
    return bool(_TIME.fullmatch(plain(name)))


def is_frame(name: str) -> bool:
    """Whether it names the number of a frame."""
    return bool(_FRAME.fullmatch(plain(name)))


def is_run(name: str) -> bool:
    """Whether it names the run that a row belongs to."""
    return bool(_RUN.fullmatch(plain(name)))


def is_other(name: str) -> bool:
    """Whether it names something that is surely no torsion: an average, a force, a label."""
    return bool(_OTHER.fullmatch(plain(name)))


def is_torsion(name: str) -> bool:
    """Whether it names a torsion."""
    return bool(_TORSION.search(plain(name)) or unit(name)) and not is_other(name)


def weight_form(name: str) -> WeightForm | None:
    """Whether it names weights, their logarithms or a bias, in any usual spelling."""
    # Brackets may hold a unit, as in "bias (kJ/mol)", or belong to the name, as in "ln(w)".
    for spelling in name.strip().lower(), plain(name):
        for form, names in _WEIGHT_FORMS.items():
            if names.fullmatch(spelling):
                return form
    return None


def unit(name: str) -> AngleUnit | None:
    """The unit in a name such as "phi (deg)"."""
    match = _UNIT.search(name.strip().lower())
    return match and ("radians" if match[1].startswith("rad") else "degrees")


def residues(names: list[str]) -> list[str] | None:
    """Each column's residue, if every name carries one."""
    names = [plain(name) for name in names]
    # phi1, phi2... alone may just be counting torsions; beside psi1, psi2... they count residues.
    kinds = {match["kind"] for name in names if (match := _NUMBERED.fullmatch(name))}
    patterns = _CARRIED + [_NUMBERED] * (len(kinds) > 1)
    found = []
    for name in names:
        match = next(filter(None, (pattern.fullmatch(name) for pattern in patterns)), None)
        if not match:
            return None
        found.append(re.sub(r"(?<=[a-z]{3})[-_ ](?=\d)", "", match["residue"]).upper())
    return found


def torsion_kind(name: str) -> str:
    """A column's name without its residue, such as "chi1"."""
    name = plain(name)
    match = next(
        filter(None, (pattern.fullmatch(name) for pattern in [*_CARRIED, _NUMBERED])), None
    )
    return match["kind"] if match else name.rpartition(":")[2].rpartition(".")[2]


def in_file_name(name: str) -> str | None:
    """The torsion that a file such as chi1PHE78.xvg is named after."""
    stem = re.sub(r"\.\w+$", "", name.rpartition("/")[2])
    match = re.search(
        rf"(?i)(?<![a-z])(?:{_KIND})(?:[_-]?(?!run|rep|part|traj)[a-z]{{3,4}}\d+|\d*)(?![a-z])",
        stem,
    )
    return match and match[0]


def find(names: Sequence[str], wanted: str) -> int | None:
    """The place of a name, whatever its letter case or unit."""
    if wanted in names:
        return names.index(wanted)
    alike = [j for j, name in enumerate(names) if plain(name) == plain(wanted)]
    return alike[0] if len(alike) == 1 else None


def find_all(names: Sequence[str], wanted: str) -> list[int]:
    """The place of a column by its name or its index, or those of all of a kind, such as phi."""
    if (place := find(names, wanted)) is not None:
        return [place]
    if wanted.isdecimal():
        return [int(wanted)] if len(wanted) < 10 and int(wanted) < len(names) else []
    return [j for j, name in enumerate(names) if name and torsion_kind(name) == plain(wanted)]
