"""Clusters on display."""

from collections.abc import Sequence

import numpy as np

from app.display.citations import (
    AVERAGE_LINKAGE,
    COMMON_NEIGHBOURS,
    COMPLETE_LINKAGE,
    GEOMETRIC,
    GROMOS,
    KMEDOIDS,
    QCP,
)
from app.display.parts import (
    PALETTE,
    Cell,
    Display,
    Figure,
    Table,
    Trace,
    colour,
    figure,
    heat_map,
    text,
)
from core.clustering.results import Partition, Spread
from workers.kinds.cluster import ClusterResult

_POINTS = 3000
_ROWS = 500
_SYMBOLS = ["circle", "diamond", "square", "triangle-up", "cross", "x", "triangle-down", "star"]
_UNITS = {"angstrom": "Å", "degrees": "°", None: "the matrix's unit"}
_METHODS = {
    "geometric": ("the geometric partitional algorithm", GEOMETRIC),
    "bipartition": ("recursive bipartition", GEOMETRIC),
    "complete": ("complete linkage", COMPLETE_LINKAGE),
    "average": ("average linkage", AVERAGE_LINKAGE),
    "kmedoids": ("k-medoids, with k-means++ starts and Voronoi iteration", KMEDOIDS),
    "common-neighbours": ("common nearest neighbours", COMMON_NEIGHBOURS),
    "gromos": ("the GROMOS algorithm", GROMOS),
}


def _table(result: ClusterResult, partition: Partition) -> Table:
    def cells(spread: Spread | None) -> list[Cell]:
        return [spread.mean, f"{spread.min:.4g} to {spread.max:.4g}"] if spread else [None, None]

    unit, ranked = f" ({_UNITS[result.unit]})" * bool(result.unit), bool(partition.ranking)
    named = len(set(result.structure_labels or ())) > 1
    columns = [
        "Cluster",
        "Size",
        "Share (%)",
        *["Rank"] * ranked,
        f"Diameter{unit}",
        f"Mean distance{unit}",
        "Medoid" if named else "Medoid's frame",
    ]
    columns += [f"To reference{unit}", "Range"] * bool(result.reference)
    columns += [label for name in result.scores for label in (name, "Range")]
    rows: list[list[Cell]] = [
        [
            each.id,
            each.size,
            100 * each.population,
            *[each.rank] * ranked,
            each.diameter,
            each.mean_distance,
            each.medoid_label if named else each.medoid_frame,
            *cells(each.reference) * bool(result.reference),
            *(cell for name in result.scores for cell in cells(each.scores.get(name))),
        ]
        for each in partition.clusters[:_ROWS]
    ]
    caption = f"The {_ROWS} largest; clusters.csv has all. " * (partition.n_clusters > _ROWS)
    return Table(
        title="Clusters",
        columns=columns,
        rows=rows,
        caption=caption + "Clusters and frames count from 0.",
    )


def _by_cluster(
    partition: Partition, structures: Sequence[int], x: Sequence[object], y: Sequence[object]
) -> list[Trace]:
    """A trace for each of the largest clusters, and one for the rest."""
    labels = np.minimum([partition.labels[each] for each in structures], len(PALETTE))
    traces = []
    for label in np.unique(labels).tolist():
        places = np.flatnonzero(labels == label).tolist()
        traces.append(
            {
                "x": [x[i] for i in places],
                "y": [y[i] for i in places],
                "text": [
                    f"structure {structures[i]}, cluster {partition.labels[structures[i]]}"
                    for i in places
                ],
                "hoverinfo": "text",
                "mode": "markers",
                "name": str(label) if label < len(PALETTE) else "others",
                "marker": {
                    "color": colour(label),
                    "symbol": _SYMBOLS[label % len(_SYMBOLS)],
                    "size": 7 if len(labels) < 300 else 4,
                },
            }
        )
    return traces


def _sweep(result: ClusterResult, chosen: int, unit: str) -> Figure:
    order = sorted(range(len(result.counts)), key=lambda number: result.counts[number].d_max or 0)
    trace = {
        "x": [result.counts[number].d_max for number in order],
        "y": [result.counts[number].n_clusters for number in order],
        "customdata": order,
        "mode": "lines+markers",
        "marker": {
            "size": [14 if number == chosen else 9 for number in order],
            "color": [PALETTE[number == chosen] for number in order],
        },
    }
    counts = [each.n_clusters for each in result.counts]
    scale = (
        {"type": "log", "tickvals": [step * 10**power for power in range(7) for step in (1, 3)]}
        if max(counts) > 30 * min(counts)
        else {"rangemode": "tozero"}
    )
    return figure(
        "Clusters against d_max",
        "Click a point to see its partition.",
        [trace],
        f"d_max ({unit})",
        "Clusters",
        yaxis=scale,
        picks=True,
    )


def _overview(result: ClusterResult, partition: Partition, unit: str) -> list[Figure]:
    overview, edges = result.overview, result.histogram.edges
    n = len(overview.structures)
    sampled = f" A sample of {n} structures." * (n < result.n_structures)
    square = np.zeros((n, n))
    square[np.triu_indices(n, 1)] = overview.distances
    order = np.argsort([partition.labels[each] for each in overview.structures], kind="stable")
    matrix = heat_map(
        (square + square.T)[np.ix_(order, order)].tolist(),
        None,
        None,
        f"Distance ({unit})",
        "Cividis",
    )
    axis = "Structures, by cluster"
    bars = {"type": "bar", "x0": edges[1] / 2, "dx": edges[1], "y": result.histogram.counts}
    limit = {
        "type": "line",
        "x0": partition.d_max,
        "x1": partition.d_max,
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "line": {"color": PALETTE[1], "dash": "dash"},
    }
    return [
        figure(
            "Distance matrix",
            "Ordered by cluster, largest first." + sampled,
            [matrix],
            axis,
            axis,
            yaxis={"autorange": "reversed"},
        ),
        figure(
            "Map",
            "Distances laid out in a plane, coloured by cluster." + sampled,
            _by_cluster(partition, overview.structures, *zip(*overview.map, strict=True)),
            f"First axis ({unit})",
            f"Second axis ({unit})",
            yaxis={"scaleanchor": "x"},
        ),
        figure(
            "Pairwise distances",
            "The dashed line is d_max." * bool(partition.d_max) + sampled,
            [bars],
            f"Distance ({unit})",
            "Pairs",
            layout={"bargap": 0.05, "shapes": [limit] * bool(partition.d_max)},
        ),
    ]


def _members(result: ClusterResult, partition: Partition, unit: str) -> list[Figure]:
    shown = range(0, result.n_structures, result.n_structures // _POINTS + 1)
    sampled = f" One structure in {shown.step} is shown." * (shown.step > 1)
    frames = [result.frames[each] for each in shown] if result.frames else list(shown)
    traces = _by_cluster(partition, shown, frames, [partition.labels[each] for each in shown])
    ticks = {"dtick": 1} if partition.n_clusters < 12 else {}
    figures = [
        figure(
            "Cluster against time",
            "In the order of the input." + sampled,
            traces,
            "Frame or pose",
            "Cluster",
            yaxis=ticks,
            layout={"showlegend": False},
        )
    ]
    if result.scores:
        to_reference = result.reference_distances
        x = [to_reference[each] if to_reference else partition.labels[each] for each in shown]
        names = list(result.scores)[:20]
        data = [
            trace | {"meta": number}
            for number, name in enumerate(names)
            for trace in _by_cluster(
                partition, shown, x, [result.scores[name][each] for each in shown]
            )
        ]
        title, axis = (
            ("Score against RMSD", f"Distance to the reference ({unit})")
            if to_reference
            else ("Score by cluster", "Cluster")
        )
        label = text(names[0]) if len(names) == 1 else "Score"
        caption = "Coloured by cluster." + sampled
        figures.insert(
            0,
            figure(
                title,
                caption,
                data,
                axis,
                f"{label} (as given)",
                choices=names,
                xaxis={} if to_reference else ticks,
                layout={"showlegend": bool(to_reference)},
            ),
        )
    return figures


def show_clusters(result: ClusterResult, chosen: int | None) -> Display:
    """One partition. Unless one is chosen, that with about ten clusters."""
    if chosen is None or chosen >= len(result.partitions):
        chosen = int(np.argmin([abs(np.log(each.n_clusters / 8)) for each in result.counts]))
    partition, unit = result.partitions[chosen], _UNITS[result.unit]
    limits = [
        f"{each.d_max:g} {unit * bool(result.unit)}".strip() if each.d_max else ""
        for each in result.partitions
    ]
    name, citation = _METHODS[result.method]
    setting = f" at d_max = {limits[chosen]}" * bool(partition.d_max)
    facts = [
        ("Structures", f"{result.n_structures:,}"),
        ("Largest cluster", f"{partition.clusters[0].population:.0%}"),
        ("Singletons", f"{sum(each.size == 1 for each in partition.clusters):,}"),
    ]
    facts += [
        ("Best by " + ", ".join(result.rank_by), f"cluster {best}")
        for best in partition.ranking[:1]
    ]
    facts += [
        (label, value)
        for label, value in (("Atoms", result.input.selection), ("Reference", result.reference))
        if value
    ]
    fitted = result.options["fit"] if result.fit is None else result.fit
    fitted = result.input.content == "structures" if fitted is None else fitted
    measure = {
        "matrix": "their pairwise distances",
        "poses": "symmetry-corrected RMSD of heavy atoms",
        "structures": f"RMSD ({result.input.selection})",
    }.get(result.input.content, "the root-mean-square difference of their torsions")
    return Display(
        title="Clustering",
        headline=f"{partition.n_clusters:,} cluster{'s' * (partition.n_clusters > 1)}",
        subline=f"By {name}{setting}",
        facts=facts,
        partitions=limits if len(limits) > 1 else [],
        partition=chosen,
        tables=[_table(result, partition)],
        figures=[
            *([_sweep(result, chosen, unit)] if len(limits) > 1 else []),
            *_members(result, partition, unit),
            *_overview(result, partition, unit),
        ],
        methods=(
            f"{result.n_structures:,} structures were clustered with Conformetry "
            f"{result.version} by {name} [1]{setting}, "
            f"on {measure}{' after pairwise superposition [2]' * fitted}."
            + " Clusters were then merged by iterated greedy colouring, under the same limit."
            * result.options["refine"]
        ),
        citations=[citation, *[QCP] * fitted],
    )
