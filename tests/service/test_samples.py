"""Real files from lab tools, through HTTP."""

import csv
import gzip
import re

import numpy as np
import pytest
from scipy.spatial.distance import squareform

EULER_OFFSET = 0.005016


def curves(path, key):
    found = {}
    for row in csv.DictReader(path.read_text().splitlines()):
        found.setdefault(row[key], []).append(float(row["entropy"]) + EULER_OFFSET)
    return found


def curve(group):
    return [point["entropy"] for point in group["curve"]]


@pytest.mark.parametrize("name", ["nnp_ala2.txt", "nnp_glu4.txt"])
def test_plain_curves_equal_the_authors(api, samples, name):
    (group,) = api.result("entropy", samples / "angles" / name, estimator="plain")["groups"]
    truth = curves(samples / "truth/nnp_curves.csv", "file")[name]
    np.testing.assert_allclose(curve(group), truth, atol=1e-4)


def test_glu7_gives_the_curves_of_pdb2entropy(api, samples, tmp_path):
    from MDAnalysis.lib.formats.libmdaxdr import XTCFile

    with XTCFile(str(samples / "ensembles/glu7.xtc")) as file:
        (tmp_path / "glu7.xtc").write_bytes(
            (samples / "ensembles/glu7.xtc").read_bytes()[: file.offsets[10_000]]
        )
    options = {"topology": samples / "ensembles/glu7.pdb", "stride": 10, "estimator": "plain"}
    columns = api.result("entropy", tmp_path / "glu7.xtc", **options)["input"]["columns"]
    # pdb2entropy halves chi3 although these acids are protonated.
    periods = ",".join("180" if "chi3" in name else "360" for name in columns)
    result = api.result("entropy", tmp_path / "glu7.xtc", **options, period=periods)
    truth = curves(samples / "truth/pdb2entropy_glu7_curves.csv", "residue")
    assert [group["name"] for group in result["groups"]] == [f"GLU{i}" for i in truth]
    for group, expected in zip(result["groups"], truth.values(), strict=True):
        np.testing.assert_allclose(curve(group)[1 : len(expected)], expected[1:], atol=0.03)


ANGLES = {
    "mdtraj_ala2_phipsi.npy": ([10_000, 2], "radians"),
    "pandas_ala2_with_index.csv": ([10_000, 2], "degrees"),
    "gmx_angle_ov_all.xvg": ([10_000, 2], "degrees"),
    "gmx_chi_GLU4/*": ([1000, 5], "degrees"),
    "gmx_chi?PHE78.xvg": ([1001, 2], "degrees"),
    "gmx_rama_adk.xvg": ([10, 424], "degrees"),
    "mda_adk_rama.npy": ([10, 424], "degrees"),
    "plumed_ala2_unbiased_first4000.COLVAR": ([4000, 4], "radians"),
    "plumed_restart.COLVAR": ([1001, 2], "radians"),
    "plumed_protein.colvar": ([10, 32], "radians"),
    "cpptraj_phi2.dat": ([101, 1], "degrees"),
    "colvars_dihedral.colvars.traj": ([21, 1], "degrees"),
    "encodermap_asp7.csv": ([10_001, 12], "radians"),
}


@pytest.mark.parametrize("pattern", ANGLES)
def test_angles(api, samples, pattern):
    result = api.result("entropy", sorted((samples / "angles").glob(pattern)), k=4)
    assert (result["input"]["shape"], result["input"]["unit"]) == ANGLES[pattern]
    assert result["entropy"] <= 0
    if "ala2_phipsi" in pattern or "pandas" in pattern or "ov_all" in pattern:
        same = api.result("entropy", samples / "angles/nnp_ala2.txt")
        assert result["entropy"] == pytest.approx(same["entropy"], abs=0.02)


@pytest.mark.parametrize(
    ("kind", "name", "cause"),
    [
        ("entropy", "angles/gmx_angle_od.xvg", "histogram"),
        ("entropy", "angles/plumed_restart_no_torsions.COLVAR", "no torsions"),
        ("entropy", "angles/cpptraj_chin.dat", "at least 21 frames"),
        ("entropy", "angles/cpptraj_multidihedral_all.dat", "at least 21 frames"),
        ("entropy", "truth/adk_ca_A.npy", "matrix of distances"),
        ("entropy", "ensembles/2k39_ca.pdb", "only C-alpha"),
        ("cluster", "ensembles/adk_ca.xtc", "topology"),
        ("cluster", "matrices/gromacs/adk_rms_rectangular.xpm", "not square"),
        ("cluster", "matrices/gromacs/adk_rms_vs_time.xvg", "time series"),
    ],
)
def test_refusals(api, samples, kind, name, cause):
    assert cause in api.refusal(kind, samples / name)


def test_a_clipped_matrix_is_good_below_its_cap_only(api, samples):
    clipped = samples / "matrices/gromacs/adk_rms_max0.3_clipped.xpm"
    assert "clipped at 3" in api.refusal("cluster", clipped, d_max=3)
    assert api.result("cluster", clipped, d_max=1.5)["partitions"][0]["n_clusters"] > 4


MATRICES = {
    "gromacs/adk_rms.xpm": ("adk_ca", 0.051),
    "gromacs/adk_cluster_o.xpm": ("adk_ca", 0.1),
    "gromacs/adk_rms_bin.dat": ("adk_ca", 0.003),
    "gromacs/1l2y_rms*": ("1l2y_ca", 0.051),
    "cpptraj/adk[_.][!s]*": ("adk_ca", 0.003),
    "python/1l2y_*": ("1l2y_ca", 0.003),
    "python/adk_scipy*": ("adk_ca", 0.001),
    "openbabel/1a99_obrms_x.csv": ("1a99_dock_symm_inplace", 0.006),
    "openbabel/1aaq_obrms_x.csv": ("1aaq_dock_symm_inplace", 0.006),
    "openbabel/1iep_vina_many_obrms_x.csv": ("1iep_vina_many_symm_inplace", 0.006),
}


@pytest.mark.parametrize("pattern", MATRICES)
def test_matrices(api, samples, pattern):
    name, tolerance = MATRICES[pattern]
    truth = squareform(np.load(samples / f"truth/{name}_A.npy"), checks=False)
    paths = list((samples / "matrices").glob(pattern))
    assert paths
    for path in paths:
        found = api.result("cluster", path, d_max=1.5)["overview"]["distances"]
        np.testing.assert_allclose(found, truth, atol=tolerance, err_msg=path.name)


def test_matrices_with_traps(api, samples):
    folder, truth = samples / "matrices", np.load(samples / "truth/adk_ca_A.npy")
    sieved = api.result("cluster", folder / "cpptraj/adk_sieve5.cmatrix", d_max=1.5)
    assert sieved["frames"] == list(range(0, 98, 5))
    np.testing.assert_allclose(
        squareform(sieved["overview"]["distances"]), truth[::5, ::5], atol=0.003
    )
    in_nm = folder / "python/adk_mdtraj_square_nm_f32.npy"
    assert "unit=nm" in " ".join(api.result("cluster", in_nm, d_max=1.5)["notes"])
    converted = api.result("cluster", in_nm, d_max=1.5, unit="nm")
    np.testing.assert_allclose(squareform(converted["overview"]["distances"]), truth, atol=0.003)
    rdkit = api.result("cluster", folder / "python/1aaq_rdkit_lowertri_prealigned.npy", d_max=4)
    assert "RDKit" in " ".join(rdkit["notes"])
    mixed = api.result("cluster", folder / "openbabel/mixed_ligands_obrms_x.csv", d_max=1000)
    assert mixed["partitions"][0]["n_clusters"] == 2


COORDINATES = [
    *((f"ensembles/1l2y.{end}", None, "1l2y_ca") for end in ("pdb", "cif")),
    *((f"ensembles/1l2y.{end}", "1l2y.gro", "1l2y_ca") for end in ("xtc", "trr", "dcd", "netcdf")),
    ("ensembles/2k39_ca.pdb", None, "2k39_ca"),
    ("ensembles/adk_ca.dcd", "adk_ca.pdb", "adk_ca"),
    ("ensembles/adk_pbc_broken.xtc", "adk_pbc_broken.gro", "adk_pbc_whole_ca"),
    ("poses/1a99_dock.sdf", None, "1a99_dock_symm_inplace"),
    *(
        (f"poses/1aaq_dock{end}.sdf", None, "1aaq_dock_symm_inplace")
        for end in ("", "_shuffled_atoms")
    ),
    *(
        (f"poses/1cbr_docking.{end}", None, "1cbr_docking_symm_inplace")
        for end in ("sdf", "mol2", "pdb")
    ),
    ("poses/1iep_vina_many.pdbqt", None, "1iep_vina_many_symm_inplace"),
]


@pytest.mark.parametrize(("name", "topology", "truth"), COORDINATES)
def test_rmsd(api, samples, name, topology, truth):
    expected = np.load(samples / f"truth/{truth}_A.npy")
    packed = (f"{name}.gz", gzip.compress((samples / name).read_bytes(), 1))
    for file in samples / name, packed:
        job = api.job("rmsd", file, topology=topology and samples / "ensembles" / topology)
        np.testing.assert_allclose(squareform(api.array(job, "rmsd.npy")), expected, atol=1e-3)


def test_every_file_can_be_previewed(api, samples):
    contents = {
        "angles": "torsions",
        "matrices": "matrix",
        "ensembles": "structures",
        "poses": "poses",
    }
    refused = {
        "gmx_angle_od.xvg",
        "adk_rms_rectangular.xpm",
        "adk_rms_vs_time.xvg",
    }
    for folder, content in contents.items():
        for path in filter(lambda path: path.is_file(), (samples / folder).rglob("*")):
            dataset = api.dataset(path)
            if path.name in refused:
                assert dataset["status"] == "unreadable", path.name
            elif path.name == "plumed_restart_no_torsions.COLVAR":
                assert dataset["reading"]["content"] == "weights"
            elif "bestrms" not in path.name:
                assert dataset["reading"], dataset["error"]
                assert dataset["reading"]["content"] == content, path.name


def test_flexible_residues_are_not_the_ligand(api, samples):
    result = api.result("rmsd", samples / "poses/1fpu_ligand_flex_vina_out.pdbqt")
    assert result["input"]["shape"] == [8, 37, 3]


def together(labels):
    return np.equal.outer(labels, labels)


def test_baselines_match_cpptraj_and_gromacs(api, samples):
    def labels(method):
        result = api.result("cluster", samples / "truth/adk_ca_A.npy", d_max=1.5, method=method)
        return result["partitions"][0]["labels"]

    cpptraj = np.loadtxt(samples / "truth/adk_complete_1.5A.dat")[:, 1]
    np.testing.assert_array_equal(together(labels("complete")), together(cpptraj))
    index = (samples / "truth/adk_gromos_1.5A.ndx").read_text()
    _, first, second, *_ = (
        np.array(group.split(), int) - 1 for group in re.split(r"\[.*\]", index)
    )
    ours = np.array(labels("gromos"))
    np.testing.assert_array_equal(np.flatnonzero(ours == 0), first)
    # Nine frames tie for the centre of the second cluster.
    assert np.count_nonzero(ours == 1) == len(second)


def test_the_papers_table_of_docking_poses(api, samples):
    result = api.result(
        "cluster",
        samples / "poses/1aaq_dock.sdf",
        reference=samples / "poses/1aaq_ligand.sdf",
        d_max="4.5,3.5,3",
    )
    truth = np.loadtxt(samples / "truth/1aaq_obrms_to_crystal.dat")
    np.testing.assert_allclose(result["reference_distances"], truth, atol=1e-3)
    for partition in result["partitions"]:
        for cluster in partition["clusters"]:
            assert cluster["reference"]["mean"] == pytest.approx(
                truth[cluster["members"]].mean(), abs=1e-3
            )
        means = [
            partition["clusters"][i]["scores"]["minimizedAffinity"]["mean"]
            for i in partition["ranking"]
        ]
        assert len(means) == partition["n_clusters"]
        assert means == sorted(means)


def test_five_runs_stay_separate(api, samples):
    runs = sorted((samples / "ensembles").glob("ala2_run*.dcd"))
    result = api.result("entropy", runs, topology=samples / "ensembles/ala2.pdb")
    assert result["input"]["runs"] == [9999, 10_000, 10_000, 10_000, 10_000]
