"""Elements, for files that give only atoms' names."""

import re

import numpy as np
from numpy.typing import NDArray

from core.model.arrays import Words
from core.model.residues import is_polymer

_TWO_LETTERS = re.compile(r"CL|BR|SI|SE|FE|ZN|MG|MN|CU|AS|AL|RU|PT")
_IONS = {"SOD": "Na", "POT": "K", "CLA": "Cl", "CAL": "Ca", "CES": "Cs", "LIT": "Li"}
_OWN_RESIDUE = re.compile(r"(NA|CA|CL|MG|ZN|LI|CS|RB|MN|FE|CU|CO|NI|CD|HG|BR)[\d+-]*")


def _element(name: str, resname: str, may_have_two: bool) -> str:
    letters, upper = name.lstrip("0123456789"), name.upper()
    if upper == resname.upper() and upper in _IONS:
        return _IONS[upper]
    if (ion := _OWN_RESIDUE.fullmatch(upper)) and resname.upper().startswith(ion[1]):
        return ion[1].capitalize()
    if upper == "SE" or (_TWO_LETTERS.match(upper) and name[1].islower()):
        return upper[:2].capitalize()
    if may_have_two and _TWO_LETTERS.match(upper) and not is_polymer(resname.upper()):
        return upper[:2].capitalize()
    return letters[:1].upper()


def guess_elements(names: Words, resnames: Words, may_have_two: NDArray[np.bool_]) -> Words:
    """The first letter of each name; or its first two, for ions and where the file suggests it.

    A name alone cannot tell chlorine from the carbon CL of a force field. So `may_have_two` says
    for each atom whether its alignment, its mass or its spelling speaks for a two-letter element.
    """
    keys = names + " " + resnames + np.where(may_have_two, "+", "-")
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    found = [_element(str(names[i]), str(resnames[i]), bool(may_have_two[i])) for i in firsts]
    return np.array(found, "U2")[places]
