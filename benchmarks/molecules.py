"""Whole molecules of known entropy, with three torsions a residue, in radians.

A family takes a random generator and a number of residues, and returns a sampler with the true
entropy in units of R, relative to uniform.
"""

from math import e, log, pi, tau

import numpy as np
from scipy.special import entr

from benchmarks.families import ROTAMERS, correlated_normals, rotamers, wrap


def names(residues):
    return [f"{kind}:{number + 1}" for number in range(residues) for kind in ("phi", "psi", "chi1")]


def contacts(rng, residues, memory=0.0):
    """One narrow well. Each contact ties the torsions of two residues, anywhere in the chain."""
    d = 3 * residues
    precision, centre = np.diag(rng.uniform(0.15, 0.3, d) ** -2.0), rng.uniform(-pi, pi, d)
    for _ in range(residues):
        lever = np.zeros((residues, 3))
        lever[rng.choice(residues, 2, replace=False)] = rng.normal(0, 4, (2, 3))
        precision += np.outer(lever, lever)
    root = np.linalg.cholesky(np.linalg.inv(precision))
    entropy = np.log(np.diag(root) * np.sqrt(tau * e) / tau).sum()
    return lambda n: wrap(centre + correlated_normals(rng, n, d, memory) @ root.T), entropy


def packing(rng, residues, dwell=1.0):
    """Each rotamer depends on one other, anywhere in the chain. All jump after `dwell` frames."""
    d, width = 3 * residues, 0.17
    order, parents = rng.permutation(d), [int(rng.integers(max(j, 1))) for j in range(d)]
    steps = rng.dirichlet([1.5] * 3, (d, 3))
    steps[0] = steps[0, 0]
    margins, entropy = np.full((d, 3), 1 / 3), d * log(width * np.sqrt(tau * e) / tau)
    for j in range(d):
        entropy += margins[parents[j]] @ entr(steps[j]).sum(axis=1)
        margins[j] = margins[parents[j]] @ steps[j]

    def sample(n):
        wells = np.zeros((n, d), int)
        for j in range(d):
            wells[:, j] = (steps[j, wells[:, parents[j]]].cumsum(1) < rng.random((n, 1))).sum(1)
        wells = wells[np.maximum.accumulate(np.arange(n) * (rng.random(n) < 1 / dwell))]
        return wrap(ROTAMERS[wells.clip(max=2)] + rng.normal(0, width, (n, d)))[:, order]

    return sample, entropy


def conformers(rng, residues, dwell=1.0):
    """Four collective states, each with contacts of its own."""
    populations = rng.dirichlet([6] * 4)
    states = [contacts(rng, residues) for _ in populations]

    def sample(n):
        which = rng.choice(4, n, p=populations)
        which = which[np.maximum.accumulate(np.arange(n) * (rng.random(n) < 1 / dwell))]
        return np.array([draw(n) for draw, _ in states])[which, np.arange(n)]

    return sample, populations @ [entropy for _, entropy in states] + entr(populations).sum()


def crankshafts(rng, residues):
    """Each psi turns freely, and the next residue's phi turns against it."""
    widths = rng.uniform(0.2, 0.5, (residues, 2))

    def sample(n):
        x = rng.uniform(-pi, pi, (n, residues, 3))
        x[:, :, ::2] = rng.normal(size=(n, residues, 2)) * widths
        x[:, 1:, 0] -= x[:, :-1, 1]
        return wrap(x.reshape(n, -1))

    return sample, np.log(widths * np.sqrt(tau * e) / tau).sum()


def independent_slow(rng, residues):
    """No coupling at all, and a correlation time of 20 frames."""
    return rotamers(rng, 3 * residues, dwell=20, memory=20)


def contacts_slow(rng, residues):
    return contacts(rng, residues, memory=20)


def packing_slow(rng, residues):
    return packing(rng, residues, dwell=20)


def conformers_slow(rng, residues):
    return conformers(rng, residues, dwell=100)


FAMILIES = [contacts, packing, conformers, crankshafts]
SLOW = [independent_slow, contacts_slow, packing_slow, conformers_slow]
