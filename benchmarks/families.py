"""Torsion distributions of known entropy, in radians and in units of R relative to uniform.

A family takes a random generator and a dimension, and returns a sampler with the true entropy.
"""

from math import e, log, pi, tau

import numpy as np
from scipy.signal import lfilter
from scipy.special import i0e, i1e, logsumexp

ROTAMERS = np.radians([-62, 64, 180])


def wrap(angles):
    return (angles + pi) % tau - pi


def von_mises_entropy(kappa):
    return np.log(i0e(kappa)) + kappa * (1 - i1e(kappa) / i0e(kappa))


def heavy_tails(rng, d):
    """Wrapped Cauchy torsions."""
    scale = rng.uniform(0.08, 0.4, d)
    entropy = np.log(1 - np.exp(-2 * scale)).sum()
    return lambda n: wrap(scale * rng.standard_cauchy((n, d))), entropy


def flat(rng, d):
    """Every other torsion turns freely."""
    kappa = rng.uniform(10, 80, d) * (np.arange(d) % 2)
    return lambda n: rng.vonmises(1, kappa, (n, d)), von_mises_entropy(kappa).sum()


def valley(rng, d):
    """Each second torsion follows a narrow curve of the one before it."""
    kappa = np.where(np.arange(d) % 2, rng.uniform(60, 200, d), rng.uniform(1.5, 4, d))
    bend = rng.uniform(0.6, 1.2, d // 2)

    def sample(n):
        x = rng.vonmises(0, kappa, (n, d))
        x[:, 1::2] += bend * np.cos(2 * x[:, : d - 1 : 2])
        return wrap(x)

    return sample, von_mises_entropy(kappa).sum()


def box(rng, d):
    """Uniform between hard walls."""
    width = rng.uniform(0.5, 2.5, d)
    return lambda n: wrap(3 + width * rng.random((n, d))), np.log(width / tau).sum()


def rotamers(rng, d, dwell=1.0, memory=0.0):
    """Independent three-well torsions, which stay in a well for `dwell` frames on average."""
    weights, width = rng.dirichlet([3, 3, 3], d), rng.uniform(0.14, 0.25, d)

    def sample(n):
        wells = np.stack([rng.choice(3, n, p=each) for each in weights], axis=1)
        jumps = np.where(rng.random((n, d)) < 1 / dwell, np.arange(n)[:, None], 0)
        wells = np.take_along_axis(wells, np.maximum.accumulate(jumps), axis=0)
        return wrap(ROTAMERS[wells] + width * correlated_normals(rng, n, d, memory))

    mixing = -(weights * np.log(weights)).sum()
    return sample, mixing + np.log(width * np.sqrt(tau * e) / tau).sum()


def jumps(rng, d):
    """Rotamers as a trajectory visits them."""
    return rotamers(rng, d, dwell=40, memory=3)


def correlated_normals(rng, n, d, memory):
    """Unit normal deviates whose correlation falls by e in `memory` frames."""
    decay = np.exp(-1 / memory) if memory else 0.0
    kicks = rng.normal(size=(n, d))
    kicks[1:] *= np.sqrt(1 - decay**2)
    return lfilter([1], [1, -decay], kicks, axis=0)


def well(rng, d, memory=0.0):
    """One normal well."""
    width, centre = rng.uniform(0.15, 0.4, d), rng.uniform(-pi, pi, d)
    entropy = np.log(width * np.sqrt(tau * e) / tau).sum()
    return lambda n: wrap(centre + width * correlated_normals(rng, n, d, memory)), entropy


def chain(rng, d):
    """Each torsion follows the one before it, so the spanning tree is exact."""
    kappa = rng.uniform(5, 30, d)

    def sample(n):
        x = rng.vonmises(0, kappa, (n, d))
        for j in range(1, d):
            x[:, j] += 0.8 * np.sin(x[:, j - 1])
        return wrap(x)

    return sample, von_mises_entropy(kappa).sum()


def wells(rng, d):
    """Twenty normal wells of random shape and tilt."""
    centres, weights = rng.uniform(-pi, pi, (20, d)), rng.dirichlet(np.ones(20))
    roots = np.linalg.qr(rng.normal(size=(20, d, d)))[0] * rng.uniform(0.06, 0.4, (20, 1, d))

    def sample(n):
        which = rng.choice(20, n, p=weights)
        return wrap(centres[which] + np.einsum("nij,nj->ni", roots[which], rng.normal(size=(n, d))))

    x = sample(100_000)
    terms = [
        log(weight)
        - (np.linalg.solve(root, wrap(x - centre).T) ** 2).sum(axis=0) / 2
        - np.linalg.slogdet(root)[1]
        for weight, centre, root in zip(weights, centres, roots, strict=True)
    ]
    return sample, -logsumexp(terms, axis=0).mean() - d / 2 * log(tau)


FAMILIES = [heavy_tails, flat, valley, box, rotamers, jumps, chain, wells]
