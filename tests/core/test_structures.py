"""Trajectories, topologies and poses, against MDAnalysis and RDKit."""

import gemmi
import MDAnalysis
import numpy as np
import pytest
from MDAnalysis.lib.distances import apply_PBC, calc_dihedrals
from rdkit import Chem
from rdkit.Chem import AllChem, rdMolAlign
from scipy.spatial.distance import squareform

from core.api import cluster, read_angles, read_coordinates, rmsd
from core.errors import InputError
from core.model.window import Window
from core.readers.structures.ensemble import Ensemble
from core.work import SERIAL
from core.writers.structures import representatives

pytestmark = pytest.mark.filterwarnings(
    "ignore:::MDAnalysis", "ignore::UserWarning", "ignore::DeprecationWarning"
)

BOX = np.array([31, 32, 33, 70, 80, 100], np.float32)


@pytest.fixture
def peptide(examples):
    universe = MDAnalysis.Universe(
        examples / "enkephalin.pdb", to_guess=["types", "masses", "bonds"]
    )
    with MDAnalysis.lib.formats.libmdaxdr.XTCFile(str(examples / "enkephalin.xtc")) as file:
        frames = np.array([10 * frame.x for frame in file])[:600:50]
    return universe.load_new(frames, dimensions=BOX)


WRITER_OPTIONS = {".pdb": {"multiframe": True}, ".h5md": {"lengthunit": "nm", "timeunit": "ps"}}


def save(atoms, path):
    with MDAnalysis.Writer(str(path), len(atoms), **WRITER_OPTIONS.get(path.suffix, {})) as writer:
        for _ in atoms.universe.trajectory:
            writer.write(atoms)
    return path


def matrix(uploads, topology=None, **options):
    read = read_coordinates(uploads, topology, **options)
    return squareform(rmsd(read.data)), read


def psf(universe):
    atoms = [
        f"{a.id:8d} A    {a.resid:<4d} {a.resname:4} {a.name:4} {a.type:4}   "
        f"0.000000{a.mass:14.4f}           0"
        for a in universe.atoms
    ]
    ends = (universe.bonds.indices + 1).ravel()
    bonds = [
        "".join(f"{end:8d}" for end in ends[start : start + 8]) for start in range(0, len(ends), 8)
    ]
    return "\n".join(
        [
            "PSF",
            "",
            "       1 !NTITLE",
            " REMARKS",
            "",
            f"{len(atoms):8d} !NATOM",
            *atoms,
            "",
            f"{len(ends) // 2:8d} !NBOND",
            *bonds,
            "",
        ]
    )


@pytest.mark.parametrize("form", ["xtc", "trr", "dcd", "ncdf", "pdb", "gro", "cif", "psf"])
def test_every_format_gives_whole_molecules(peptide, upload, examples, tmp_path, form):
    whole = peptide.trajectory.coordinate_array.copy()
    if form != "cif":
        for frame in peptide.trajectory:
            frame.positions = apply_PBC(frame.positions, BOX)
    topology, path = upload(examples / "enkephalin.pdb"), tmp_path / f"frames.{form}"
    if form == "gro":
        frames = [peptide.atoms.write(path) or path.read_text() for _ in peptide.trajectory]
        path.write_text("".join(frames))
    elif form == "cif":
        gemmi.read_structure(
            str(save(peptide.atoms, tmp_path / "x.pdb"))
        ).make_mmcif_document().write_file(str(path))
    elif form == "psf":
        topology, path = upload(psf(peptide)), save(peptide.atoms, tmp_path / "x.dcd")
    else:
        save(peptide.atoms, path)
    ensemble = Ensemble(
        [upload(path)],
        None if form in ("pdb", "gro", "cif") else topology,
        Window(stride=2),
        SERIAL,
    )
    for selection in "all", "name CA", "name OH SD":
        chosen = ensemble.select(selection)
        shifts = ensemble.coordinates(chosen, SERIAL).positions - whole[::2, chosen]
        np.testing.assert_allclose(shifts - shifts[:, :1], 0, atol=0.03)
    np.testing.assert_array_equal(
        ensemble.snapshots([4, 1], chosen), ensemble.coordinates(chosen, SERIAL).positions[[4, 1]]
    )


def test_a_dcd_of_the_other_byte_order(peptide, upload, examples, tmp_path):
    content = save(peptide.atoms, tmp_path / "x.dcd").read_bytes()
    words = np.frombuffer(content, "<u4").byteswap()
    words[1] = words[1].byteswap()  # "CORD" is text
    frames = words[-12 * (14 + 3 * 77) :].reshape(12, -1)
    frames[:, 1:13] = frames[:, 1:13].reshape(12, 6, 2)[:, :, ::-1].reshape(12, 12)  # doubles
    topology = upload(examples / "enkephalin.pdb")
    native, swapped = (matrix([upload(each)], topology)[0] for each in (content, words.tobytes()))
    np.testing.assert_array_equal(native, swapped)


def test_chains_that_the_box_parts_are_put_together(peptide, upload, tmp_path):
    one = peptide.trajectory.coordinate_array
    together = np.concatenate([one, one + [0, 0, 9]], axis=1).astype(np.float32)
    apart = (
        together
        + [0, 0, 60]
        * np.outer(np.arange(12) % 2, np.arange(2 * one.shape[1]) >= one.shape[1])[:, :, None]
    )
    found = []
    for name, frames in ("together", together), ("apart", apart):
        dimer = MDAnalysis.Merge(peptide.atoms, peptide.atoms).load_new(
            frames, dimensions=[60, 60, 60, 90, 90, 90]
        )
        files = [upload(save(dimer.atoms, tmp_path / f"{name}.pdb"))]
        found.append(matrix(files)[0])
    np.testing.assert_allclose(*found, atol=2e-3)
    assert read_angles(files).data.names[-1] == "B:MET5:chi3"


def test_torsions_equal_those_of_mdanalysis(peptide, upload, examples, tmp_path):
    files = [upload(save(peptide.atoms, tmp_path / "x.trr"))]
    torsions = read_angles(files, upload(examples / "enkephalin.pdb")).data
    assert len(torsions.names) == 16
    assert {
        name for name, period in zip(torsions.names, torsions.periods, strict=True) if period == 180
    } == {"TYR1:chi2", "PHE4:chi2"}
    for residue in peptide.residues:
        for kind, atoms in (
            ("phi", residue.phi_selection()),
            ("psi", residue.psi_selection()),
            ("chi1", residue.chi1_selection()),
        ):
            if atoms:
                expected = calc_dihedrals(
                    *peptide.trajectory.coordinate_array[:, atoms.indices].transpose(1, 0, 2)
                )
                found = torsions.values[
                    :, torsions.names.index(f"{residue.resname}{residue.resid}:{kind}")
                ]
                np.testing.assert_allclose(found, np.degrees(expected), atol=0.01)


def test_other_names_are_known_and_a_missing_atom_is_reported(upload, examples):
    text = (
        (examples / "enkephalin.pdb")
        .read_text()
        .replace(" SD  MET", "SE   MET")
        .replace("MET", "MSE")
        .replace(" HH  TYR", " XX  TYR")
    )
    read = read_angles([upload(text)], selection="not resid 2")
    torsions = read.data
    assert "MSE5:chi3" in torsions.names
    assert "GLY2" not in torsions.residues
    assert "TYR1 chi3 (no HH)" in read.reading.notes[0]


def test_nucleic_acid_torsions(upload):
    molecule = Chem.MolFromSequence("GU", flavor=2)
    AllChem.EmbedMolecule(molecule, randomSeed=1, useRandomCoords=True)
    torsions = read_angles([upload(Chem.MolToPDBBlock(molecule))]).data
    kinds = "G1:gamma G1:delta G1:epsilon G1:zeta G1:chi U2:alpha U2:beta U2:gamma U2:delta U2:chi"
    assert torsions.names == kinds.split()
    atoms = {
        (
            a.GetPDBResidueInfo().GetResidueNumber(),
            a.GetPDBResidueInfo().GetName().strip(),
        ): a.GetIdx()
        for a in molecule.GetAtoms()
    }
    alpha = AllChem.GetDihedralDeg(
        molecule.GetConformer(), atoms[1, "O3'"], *(atoms[2, name] for name in ("P", "O5'", "C5'"))
    )
    assert torsions.values[0, 5] == pytest.approx(alpha, abs=0.2)


@pytest.mark.parametrize("with_bonds", [False, True])
def test_a_topology_that_does_not_fit_is_refused(peptide, upload, examples, tmp_path, with_bonds):
    topology = upload(psf(peptide)) if with_bonds else upload(examples / "enkephalin.pdb")
    with pytest.raises(InputError, match=r"75 atoms, and the frames have 74"):
        Ensemble(
            [upload(save(peptide.atoms[1:], tmp_path / "short.dcd"))], topology, Window(), SERIAL
        )
    reordered = peptide.atoms[np.argsort(peptide.atoms.types == "H", kind="stable")]
    with pytest.raises(InputError, match="impossible lengths"):
        Ensemble([upload(save(reordered, tmp_path / "other.dcd"))], topology, Window(), SERIAL)


@pytest.mark.parametrize("form", ["xtc", "trr", "dcd", "pdb"])
def test_a_cut_off_frame_is_dropped_with_a_note(peptide, upload, examples, tmp_path, form):
    content = save(peptide.atoms, tmp_path / f"x.{form}").read_bytes()
    content = content[: content.rindex(b"ATOM     40")] if form == "pdb" else content[:-150]
    found, subject = matrix(
        [upload(content)], None if form == "pdb" else upload(examples / "enkephalin.pdb")
    )
    assert len(found) == 11
    assert "cut off" in subject.reading.notes[0]


@pytest.fixture
def conformers():
    molecule = Chem.AddHs(Chem.MolFromSmiles("CC(C)c1ccc(Cl)cc1C(F)(F)F"))
    AllChem.EmbedMultipleConfs(molecule, 6, randomSeed=1)
    for conformer in molecule.GetConformers():
        conformer.SetPositions(conformer.GetPositions() + 20)
    return Chem.RemoveHs(molecule)


def pose_text(form, molecule, number):
    xyz = molecule.GetConformer(number).GetPositions()
    atoms = list(zip([atom.GetSymbol() for atom in molecule.GetAtoms()], xyz, strict=True))
    if form == "sdf":
        return (
            Chem.MolToMolBlock(molecule, confId=number)
            + f"> <energy>\n{-number}\n\n> <note>\ntext\n\n$$$$\n"
        )
    if form == "mol2":
        rows = [
            f"{i} {symbol}{i} {x} {y} {z} {symbol}.3"
            for i, (symbol, (x, y, z)) in enumerate(atoms, 1)
        ]
        bonds = [
            f"{b.GetIdx()} {b.GetBeginAtomIdx() + 1} {b.GetEndAtomIdx() + 1} 1"
            for b in molecule.GetBonds()
        ]
        head = [
            f"##########  Grid_Score: {-number}",
            "@<TRIPOS>MOLECULE",
            "x",
            f"{len(rows)} {len(bonds)}",
        ]
        return "\n".join([*head, "@<TRIPOS>ATOM", *rows, "@<TRIPOS>BOND", *bonds, ""])
    rows = [
        f"ATOM  {i:5d}  {symbol:3} UNL     1    {x:8.3f}{y:8.3f}{z:8.3f}  0.00  0.00    "
        f"+0.000 {'A' if symbol == 'C' else symbol}"
        for i, (symbol, (x, y, z)) in enumerate(atoms)
    ]
    score = (
        f"USER    Estimated Free Energy of Binding    =  {-number:+.2f} kcal/mol"
        if form == "dlg"
        else f"REMARK VINA RESULT: {-number} 0 0"
    )
    lines = [
        "MODEL 1",
        score,
        "ROOT",
        *rows,
        "ENDROOT",
        "BEGIN_RES THR A 1",
        rows[0],
        "END_RES THR A 1",
        "ENDMDL",
    ]
    return "".join(f"{'DOCKED: ' * (form == 'dlg')}{line}\n" for line in lines) + (
        rows[0] + "\n"
    ) * (form == "dlg")


@pytest.mark.parametrize("form", ["sdf", "mol2", "pdbqt", "dlg"])
def test_poses_in_any_atom_order_equal_rdkit(upload, conformers, form):
    rng = np.random.default_rng(0)
    shuffled = [
        Chem.RenumberAtoms(conformers, rng.permutation(conformers.GetNumAtoms()).tolist())
        for _ in range(6)
    ]
    found, subject = matrix(
        [upload("".join(pose_text(form, each, i) for i, each in enumerate(shuffled)))]
    )
    expected = [
        [rdMolAlign.CalcRMS(conformers, conformers, i, j) for j in range(6)] for i in range(6)
    ]
    np.testing.assert_allclose(found, expected, atol=1e-3)
    assert [scores.tolist() for scores in subject.scores.values()] == [[0, -1, -2, -3, -4, -5]]
    ((name, text),) = representatives(subject, cluster(subject.data, d_max=0.01), fit=None).items()
    assert name.endswith("sdf" if form == "sdf" else "pdb")
    np.testing.assert_allclose(matrix([upload(text)])[0], found, atol=2e-3)


def test_another_molecule_among_poses_is_refused(upload, conformers):
    first, second = (pose_text("sdf", conformers, i) for i in range(2))
    with pytest.raises(InputError, match=r"pose 1 .* not the same molecule"):
        matrix([upload(first + second.replace(" Cl ", " Br "))])
