"""Residue names in the PDB and in the Amber, CHARMM, GROMOS and OPLS force fields."""

_AMINO_VARIANTS = {
    "ALA": "",
    "ARG": "ARN ARGN",
    "ASN": "ASN1",
    "ASP": "ASH ASPH ASPP AS4",
    "CYS": "CYX CYM CYN CYS1 CYS2 CYSH",
    "GLN": "",
    "GLU": "GLH GLUH GLUP GL4",
    "GLY": "",
    "HIS": "HID HIE HIP HSD HSE HSP HIS1 HISA HISB HISD HISE HISH",
    "ILE": "",
    "LEU": "",
    "LYS": "LYN LYP LSN LYSH LYSN",
    "MET": "MSE",
    "PHE": "",
    "PRO": "",
    "SER": "",
    "THR": "",
    "TRP": "",
    "TYR": "TYM",
    "VAL": "",
}
_STANDARD = {
    terminus + variant: name
    for name, variants in _AMINO_VARIANTS.items()
    for variant in [name, *variants.split()]
    for terminus in ("", "N", "C")
}
AMINO_ACIDS = frozenset(_AMINO_VARIANTS)
PROTONATED = frozenset({"ASH", "ASPH", "ASPP", "GLH", "GLUH", "GLUP"})
"""Acids with a proton on one oxygen."""
NUCLEOTIDES = frozenset(
    {sugar + base + end for sugar in ("", "D", "R") for base in "ACGTU" for end in ("", *"35N")}
    | {"ADE", "CYT", "GUA", "THY", "URA"}
)
_WATER = (
    "HOH WAT SOL H2O DOD TIP TIP3 TIP4 TIP5 TP3 T3P T4P T5P SPC SPCE OPC HO4 HO5 W WF PW SW TW WT4"
)
_IONS = "NA NA+ SOD K K+ POT CL CL- CLA MG MG2 CA CAL ZN ZN2 LI LIT CS CES ION"
SOLVENT = frozenset(_WATER.split() + _IONS.split())


def standard_name(name: str) -> str:
    """An amino acid's usual name, whatever its protonation. Other names stay as they are."""
    return _STANDARD.get(name, name)


def is_polymer(name: str) -> bool:
    """Whether it is a standard amino acid or nucleotide."""
    return name in _STANDARD or name in NUCLEOTIDES
