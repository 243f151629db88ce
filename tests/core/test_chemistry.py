"""What a file states about its molecule is believed, and defaults suit what it holds."""

from pathlib import Path

import gemmi
import MDAnalysis
import numpy as np
import pandas as pd
import pytest
from MDAnalysis.lib.distances import apply_PBC, calc_dihedrals
from rdkit import Chem
from rdkit.Chem import AllChem, rdMolAlign
from scipy.spatial.distance import pdist

from core.api import cluster, entropy, read_angles, read_coordinates, rmsd
from core.errors import InputError
from core.readers.structures.formats import open_source
from core.work import SERIAL
from core.writers.pdb import write_pdb
from core.writers.structures import representatives
from tests.core.test_structures import peptide, psf, save  # noqa: F401

pytestmark = pytest.mark.filterwarnings(
    "ignore:::MDAnalysis", "ignore::UserWarning", "ignore::DeprecationWarning"
)

HERE = Path(__file__).parent


def embedded(molecule, count=4, shift=20):
    molecule = Chem.AddHs(
        Chem.MolFromSmiles(molecule) if isinstance(molecule, str) else molecule, addResidueInfo=True
    )
    AllChem.EmbedMultipleConfs(molecule, count, randomSeed=1, useRandomCoords=True)
    for each in molecule.GetConformers():
        each.SetPositions(each.GetPositions() - each.GetPositions().mean(axis=0) + shift)
    return molecule


def by_rdkit(molecule, measure=rdMolAlign.CalcRMS):
    heavy, n = Chem.RemoveHs(molecule), molecule.GetNumConformers()
    return [measure(Chem.Mol(heavy), heavy, i, j) for i in range(n) for j in range(i + 1, n)]


def atom_line(serial, name, xyz, resname="UNL", resid=1, tail=""):
    x, y, z = xyz
    identity = f"{serial:5d} {name:4} {resname:4} {resid:>4}"
    return f"ATOM  {identity}    {x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00{tail}\n"


def rmsds(upload, text, name="poses"):
    return rmsd(read_coordinates([upload(text, name)]).data)


@pytest.mark.parametrize("place", ["in each model", "after each model", "at the end"])
def test_conect_decides_over_a_clash(upload, place):
    molecule = Chem.RemoveHs(embedded("CC(C)CCCCCCO"))
    for number in range(3):
        conformer = molecule.GetConformer(number)
        conformer.SetAtomPosition(9, conformer.GetPositions()[number] + [0, 1.5, 0])
    conect = "".join(
        f"CONECT{b.GetBeginAtomIdx() + 1:5d}{b.GetEndAtomIdx() + 1:5d}\n"
        for b in molecule.GetBonds()
    )
    text = "REMARK   1 Docked with AutoDock 4.2\n"
    for each in molecule.GetConformers():
        atoms = [
            atom_line(i, " O" if i == 10 else " C", xyz)
            for i, xyz in enumerate(each.GetPositions(), 1)
        ]
        ending = {"in each model": conect + "ENDMDL\n", "after each model": "ENDMDL\n" + conect}
        text += "MODEL 1\n" + "".join(atoms) + ending.get(place, "ENDMDL\n")
    text += conect if place == "at the end" else ""
    np.testing.assert_allclose(rmsds(upload, text), by_rdkit(molecule), atol=2e-3)


def test_a_name_in_column_13_has_two_letters(upload):
    molecule = Chem.RemoveHs(embedded("CC(Cl)(Br)CCO", 6))
    names = [" C1", " C2", "CL10", "BR1", " C5", " C6", " O7"]
    text = "".join(
        "".join(map(atom_line, range(1, 8), names, each.GetPositions(), strict=False)) + "END\n"
        for each in molecule.GetConformers()
    )
    np.testing.assert_allclose(rmsds(upload, text), by_rdkit(molecule), atol=2e-3)


@pytest.mark.parametrize(
    "types",
    [
        {"C": "ca", "H": "ha", "O": "os", "N": "na", "Cl": "cl", "B": "b"},
        {"C": "CA", "H": "HO", "O": "OS", "N": "NB", "Cl": "Cl", "B": "B"},
        {"C": "C.ar", "H": "H", "O": "O.3", "N": "N.3", "Cl": "Cl", "B": "Du"},
    ],
    ids=["GAFF", "Amber", "SYBYL with Du"],
)
def test_mol2_types(upload, types):
    molecule, text = embedded("OB(O)c1ccc(cc1)C(N)Cl"), ""
    for number, each in enumerate(molecule.GetConformers()):
        atoms = [
            f"{i} {atom.GetSymbol()}{i} {x} {y} {z} {types[atom.GetSymbol()]}"
            for i, (atom, (x, y, z)) in enumerate(
                zip(molecule.GetAtoms(), each.GetPositions(), strict=True), 1
            )
        ] + ["99 centre 0 0 0 Du"]
        bonds = [
            f"1 {b.GetBeginAtomIdx() + 1} {b.GetEndAtomIdx() + 1} 1" for b in molecule.GetBonds()
        ]
        table = f"> <Gold.Score>\n Score S(PLP)\n {50 + number} -3\n\n"
        table += f"> <Gold.PLP.Fitness>\n{50 + number}\n"
        parts = ["@<TRIPOS>MOLECULE\nx", f"{len(atoms)} {len(bonds)}", "@<TRIPOS>ATOM", *atoms]
        text += "\n".join([*parts, "@<TRIPOS>BOND", *bonds, "@<TRIPOS>COMMENT", table, ""])
    read = read_coordinates([upload(text)])
    np.testing.assert_allclose(rmsd(read.data), by_rdkit(molecule), atol=2e-3)
    # GOLD's fitness is higher for a better pose.
    found = cluster(read.data, d_max=0.01, scores=read.scores)
    assert (found.rank_by, found.partitions[0].ranking) == ({"Gold.PLP.Fitness": -1}, [3, 2, 1, 0])
    assert found.scores["Gold.Score"] == [50, 51, 52, 53]


@pytest.mark.parametrize("stretched", [0, 2])
def test_meekos_macrocycles_are_closed(upload, stretched):
    molecule, text = Chem.RemoveHs(embedded("C1CCCCC(=O)CCCCCC1")), ""
    ends = molecule.GetConformer(stretched).GetPositions()[[0, 1, 12]]
    axis = (ends[1] - ends[0]) / np.linalg.norm(ends[1] - ends[0])
    away = ends[0] - ends[2] - axis * ((ends[0] - ends[2]) @ axis)
    moved = ends[0] + away / np.linalg.norm(away) * 0.7 + 0.2 * axis
    molecule.GetConformer(stretched).SetAtomPosition(0, moved)
    for each in molecule.GetConformers():
        xyz = [*each.GetPositions(), [0, 0, 0]]
        types = ["CG0", *["C"] * 5, "OA", *["C"] * 5, "CG0", "G0"]
        atoms = [
            atom_line(i, " C", p, tail=f"    +0.000 {t}")
            for i, (p, t) in enumerate(zip(xyz, types, strict=True))
        ]
        text += "MODEL 1\nROOT\n" + "".join(atoms) + "ENDMDL\n"
    np.testing.assert_allclose(rmsds(upload, text), by_rdkit(molecule), atol=2e-3)


def test_conformers_are_superposed_and_poses_are_not(upload):
    def sdf(molecule, tag):
        return "".join(
            Chem.MolToMolBlock(molecule, confId=i) + f"> <{tag}>\n{i}\n\n$$$$\n" for i in range(4)
        )

    centred, placed = (embedded("CC(C)c1ccccc1CCO", shift=shift) for shift in (0, 20))
    xyz = "".join(
        Chem.MolToXYZBlock(placed, confId=i).replace("\n\n", f"\n -3{i}.5\n") for i in range(4)
    )
    fitted = by_rdkit(centred, rdMolAlign.GetBestRMS)
    for text, expected in [
        (sdf(centred, "energy"), fitted),
        (sdf(centred, "score"), fitted),
        (sdf(placed, "score"), by_rdkit(placed)),
        (xyz, fitted),
        (sdf(centred, "minimizedAffinity"), by_rdkit(centred)),
        (sdf(placed, "energy"), by_rdkit(placed)),
    ]:
        np.testing.assert_allclose(rmsds(upload, text), expected, atol=2e-3)
    assert read_coordinates([upload(xyz)]).scores["energy"].tolist() == [-30.5, -31.5, -32.5, -33.5]


@pytest.mark.parametrize(
    ("apart", "note"), [(0, "superpose them; fit=false"), (2, "in place; fit=true")]
)
def test_xyz_structures_at_different_centres_are_docked(upload, apart, note):
    molecule = embedded("CC(C)c1ccccc1CCO")
    for i, each in enumerate(molecule.GetConformers()):
        each.SetPositions(each.GetPositions() + i * apart)
    text = "".join(Chem.MolToXYZBlock(molecule, confId=i) for i in range(4))
    read = read_coordinates([upload(text)])
    assert read.data.docked == bool(apart)
    assert note in read.reading.notes[0]


def test_a_cage_does_not_stall_the_search_for_symmetries(upload):
    """A dodecahedron, with tails of different lengths that leave it no symmetry."""
    cage = "C12C3C4C5C1C6C7C2C8C3C9C4C%10C5C6C%11C7C8C9C%10%11"
    molecule = Chem.MolFromSmiles(".".join("C" * size + cage for size in range(1, 6)))
    AllChem.Compute2DCoords(molecule)
    read = read_coordinates([upload(Chem.MolToMolBlock(molecule))])
    assert len(read.data.symmetries) == 6**5


@pytest.mark.parametrize(("sequence", "kind"), [("ADA", "chi2"), ("AEA", "chi3")])
def test_an_acid_is_symmetric_only_without_its_proton(upload, sequence, kind):
    acid = embedded(Chem.MolFromSequence(sequence), 1)  # RDKit's acids are neutral
    bare = Chem.MolToPDBBlock(Chem.RemoveHs(acid))
    named = bare.replace("ASP", "ASH").replace("GLU", "GLH")
    for text, period in (Chem.MolToPDBBlock(acid), 360), (bare, 180), (named, 360):
        angles = read_angles([upload(text)], columns=kind).data
        assert angles.periods.tolist() == [period]


def test_a_flipped_tyrosine_is_the_same_tyrosine(upload, examples):
    read = read_angles(
        [upload(examples / "enkephalin.xtc")],
        upload(examples / "enkephalin.pdb"),
        columns="TYR1:chi1,TYR1:chi2,TYR1:chi3",
    )
    rng = np.random.default_rng(0)
    plain = rng.normal([-60, 90, 0], 12, (3000, 3))
    flipped = (plain + np.outer(rng.integers(2, size=3000), [0, 180, 180]) + 180) % 360 - 180
    found = []
    for values in plain, flipped:
        table = pd.DataFrame(values, columns=["chi1TYR1", "chi2TYR1", "chi3TYR1"]).to_csv()
        angles = read_angles([upload(table)]).data
        assert angles.periods.tolist() == read.data.periods.tolist() == [360, 180, 360]
        found.append(entropy(angles).entropy)
    truth = 3 * np.log(12 * np.sqrt(2 * np.pi * np.e) / 360) + np.log(2)
    np.testing.assert_allclose(found, truth, atol=0.08)


def test_pseudouridine_turns_about_its_carbon(upload):
    uridine = Chem.RemoveHs(embedded(Chem.MolFromSequence("U", flavor=2), 1))
    swaps = {" N1 ": " C5 ", " C5 ": " N1 ", " C2 ": " C4 ", " C4 ": " C2 "}
    lines = Chem.MolToPDBBlock(uridine, flavor=2).splitlines()
    text = "".join(
        f"{each[:12]}{swaps.get(each[12:16], each[12:16])}{each[16:]}\n"
        for each in lines
        if each[:4] in ("ATOM", "HETA")
    )
    guanine = text.replace("  U A   1", "PSU A   1") + atom_line(99, " N", [0, 0, 0], "GLY", 2)
    places = {
        atom.GetPDBResidueInfo().GetName().strip(): atom.GetIdx() for atom in uridine.GetAtoms()
    }
    corners = uridine.GetConformer().GetPositions()[
        [places[name] for name in ("O4'", "C1'", "N1", "C2")]
    ]
    found = read_angles([upload(guanine)], columns="chi").data.values
    assert found[0, 0] == pytest.approx(np.degrees(calc_dihedrals(*corners)), abs=0.2)


def test_side_chains_keep_their_chi1(upload, examples):
    files = [upload(examples / "enkephalin.pdb")]
    every, chosen = (
        read_angles(files, selection=each).data.names for each in (None, "not backbone")
    )
    assert chosen == [name for name in every if "chi" in name]


def test_a_capped_residue_is_a_peptide(upload):
    molecule = Chem.RemoveHs(embedded("CC(=O)NC(C)C(=O)NC"))
    for resname, names in (
        ("ALAD", "CL CLP OL NL CA CB CRP OR NR CR"),
        ("ALA", "CAY CY OY N CA CB C O NT CAT"),
    ):
        text = "".join(
            "".join(
                atom_line(i, f" {name}", xyz, resname)
                for i, (name, xyz) in enumerate(
                    zip(names.split(), each.GetPositions(), strict=True)
                )
            )
            + "END\n"
            for each in molecule.GetConformers()
        )
        np.testing.assert_allclose(
            rmsds(upload, text), by_rdkit(molecule, rdMolAlign.GetBestRMS), atol=2e-3
        )
        assert read_angles([upload(text)]).data.names == [f"{resname}1:phi", f"{resname}1:psi"]


def models_of(universe, tmp_path):
    text = save(universe.atoms, tmp_path / "models.pdb").read_text()
    return [
        [line + "\n" for line in model.splitlines() if line.startswith("ATOM")]
        for model in text.split("ENDMDL")[:-1]
    ]


def test_frames_joined_without_a_mark(peptide, upload, tmp_path):  # noqa: F811
    models = list(map("".join, models_of(peptide, tmp_path)))
    expected = rmsds(upload, "END\n".join(models))
    assert len(expected) == 66
    np.testing.assert_array_equal(rmsds(upload, "TER\n".join(models)), expected)
    peptide.trajectory.coordinate_array[1] += 40
    with pytest.raises(InputError, match="MODEL"):
        rmsds(upload, "".join(map("".join, models_of(peptide, tmp_path))))


def test_structures_may_differ_outside_the_selection(peptide, upload, tmp_path):  # noqa: F811
    models = models_of(peptide, tmp_path)[:4]
    expected = rmsds(upload, "END\n".join(map("".join, models)))
    models[1] = [line for line in models[1] if line[76:78] != " H"]
    models[2] = [line for line in models[2] if " SD " not in line][::-1]
    models[3].append(atom_line(99, " O", [9, 9, 9], "HOH", 9))
    texts = list(map("".join, models))
    for files in [upload("END\n".join([*texts, ""]))], list(map(upload, texts)):
        read = read_coordinates(files)
        np.testing.assert_allclose(rmsd(read.data), expected, atol=1e-4)
        (text,) = representatives(read, cluster(read.data, d_max=0.01), fit=None).values()
        assert (text.count(" SD "), text.count("nan")) == (3, 0)
        with pytest.raises(InputError, match="no coordinates for SD of MET5"):
            read_coordinates(files, selection="name CA SD")


def test_several_files_of_models_keep_their_numbers(peptide, upload, tmp_path):  # noqa: F811
    texts = list(map("".join, models_of(peptide, tmp_path)))
    files = [upload("END\n".join(texts[:10])), upload("END\n".join(texts[:7]))]
    assert read_coordinates(files, stride=4).data.frames.numbers.tolist() == [0, 4, 8, 10, 14]


@pytest.mark.parametrize(
    "box", ["", "  31.000  32.000  33.000", "  31.000  32.000  33.000  90.000  90.000  90.000"]
)
def test_ambers_text_trajectory(peptide, upload, examples, box):  # noqa: F811
    frames, text = peptide.trajectory.coordinate_array, "a title\n"
    for frame in frames.reshape(len(frames), -1):
        lines = [
            "".join(f"{x:8.3f}" for x in frame[start : start + 10]) for start in range(0, 225, 10)
        ]
        text += "\n".join(filter(None, [*lines, box])) + "\n"
    read = read_coordinates([upload(text)], upload(examples / "enkephalin.pdb"), selection="all")
    np.testing.assert_allclose(read.data.positions, frames, atol=1e-3)
    with pytest.raises(InputError, match="topology's 74 atoms"):
        read_coordinates([upload(text)], upload(psf(MDAnalysis.Merge(peptide.atoms[:74]))))


@pytest.mark.parametrize("form", ["xyz", "crd", "pqr", "trz", "namdbin"])
def test_other_formats(peptide, upload, examples, tmp_path, form):  # noqa: F811
    path = tmp_path / f"frame.{form}"
    peptide.atoms.write(path)
    read = read_coordinates([upload(path)], upload(examples / "enkephalin.pdb"), selection="all")
    np.testing.assert_allclose(read.data.positions[0], peptide.atoms.positions, atol=2e-3)


def test_a_gromacs_top_says_what_to_send(upload, examples):
    top = upload(
        '#include "/etc/hosts.itp"\n[ system ]\nx\n[ molecules ]\nProtein 1\n', "topol.top"
    )
    with pytest.raises(InputError, match=r"\.tpr"):
        read_coordinates([upload(examples / "enkephalin.xtc")], top)


def test_beads_are_compared_by_their_backbone(upload):
    rng = np.random.default_rng(0)
    steps = rng.normal(size=(5, 12, 3))
    backbone = (3.5 * steps / np.linalg.norm(steps, axis=2, keepdims=True)).cumsum(axis=1)
    text = ""
    for frame in backbone:
        beads = [
            (i, "LEU", name, xyz + shift)
            for i, xyz in enumerate(frame)
            for name, shift in (("BB", 0), ("SC1", 2))
        ]
        beads.append((13, "W", "W", rng.random(3) * 30))
        lines = [
            f"{i:5d}{res:5}{name:>5}{1:5d}{x:8.3f}{y:8.3f}{z:8.3f}\n"
            for i, res, name, (x, y, z) in (
                (*each[:3], apply_PBC(each[3], [30] * 3 + [90] * 3) / 10) for each in beads
            )
        ]
        text += f"beads\n{len(beads)}\n{''.join(lines)}3 3 3\n"
    np.testing.assert_allclose(rmsds(upload, text), rmsd(backbone), atol=0.02)


def test_a_long_ligand_is_made_whole_along_its_bonds(upload):
    chain = np.c_[1.25 * np.arange(20), 0.8 * (np.arange(20) % 2), np.zeros(20)] + 15
    order = np.random.default_rng(0).permutation(20)
    wrapped = apply_PBC(chain[order], [30] * 3 + [90] * 3) / 10
    lines = [
        f"    1LIG    C{i:<2}{1:5d}{x:8.3f}{y:8.3f}{z:8.3f}\n"
        for i, (x, y, z) in enumerate(wrapped)
    ]
    (found,) = read_coordinates([upload(f"x\n20\n{''.join(lines)}3 3 3\n")]).data.positions
    np.testing.assert_allclose(pdist(found), pdist(chain[order]), atol=0.02)


def test_numbers_codes_and_segments_survive_a_download(peptide, upload, examples):  # noqa: F811
    text = psf(peptide).replace(" A    3   ", " A    2A  ").replace(" A    5   ", " PROB 12345 ")
    molecule = open_source(
        upload(text.replace(" A    ", " PROA ").replace("PSF", "PSF NAMD")), SERIAL
    ).molecule
    labels = ["PROA:TYR1", "PROA:GLY2", "PROA:GLY2A", "PROA:PHE4", "PROB:MET12345"]
    assert molecule.labels(list(range(5))) == labels
    written = write_pdb(molecule, np.arange(75), [("x", peptide.atoms.positions)])
    again = open_source(upload(written), SERIAL).molecule
    assert again.labels(list(range(5))) == [each[3:] for each in labels]
    assert again.segments.tolist() == molecule.segments.tolist()
    assert gemmi.read_pdb_string(written)[0][1][0].seqid.num == 12345


@pytest.mark.parametrize("name", ["peptide.tpr", "peptide.prmtop"])
def test_topologies_that_the_real_tools_wrote(upload, name):
    """Two chains of GAG, numbered from 101 in the TPR, and a water."""
    molecule = open_source(upload((HERE / "topologies" / name).read_bytes()), SERIAL).molecule
    first = 101 if name.endswith("tpr") else 1
    assert molecule.resids[molecule.starts][:3].tolist() == [first, first + 1, first + 2]
    assert molecule.resnames[molecule.starts][:6].tolist() == ["GLY", "ALA", "GLY"] * 2
    assert len(set(molecule.labels(list(range(6))))) == 6
    assert molecule.solute[molecule.starts].tolist() == [True] * 6 + [False]
    assert molecule.n_hydrogens[molecule.names == "CB"].tolist() == [3, 3]
