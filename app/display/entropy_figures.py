"""The figures of an entropy."""

import numpy as np

from app.display.parts import (
    PALETTE,
    Figure,
    Trace,
    errors,
    figure,
    heat_map,
    text,
)
from core.entropy.results import Convergence, Couplings, Distributions, Group

ENTROPY = "Entropy (R)"
_MOST_CHOICES = 600
CATEGORIES = {"type": "category"}


def draw_convergence(convergence: Convergence) -> Figure:
    """The estimate against the amount of data."""
    steps = convergence.steps
    trace = {
        "x": [s.n_frames for s in steps],
        "y": [s.entropy for s in steps],
        "error_y": errors([s.stderr for s in steps]),
        "mode": "lines+markers",
    }
    caption = "The estimate from the first part of the frames. It should level off."
    return figure(
        "Convergence", caption, [trace], "Frames used", ENTROPY, xaxis={"rangemode": "tozero"}
    )


def draw_curves(groups: list[Group]) -> Figure:
    """Equation 5 against k, for each group."""
    data: list[Trace] = []
    for number, group in enumerate(groups := groups[:_MOST_CHOICES]):
        ks = [point.k for point in group.curve]
        data += [
            {
                "x": ks,
                "y": [point.entropy for point in group.curve],
                "mode": "lines+markers",
                "name": "Equation 5",
                "line": {"color": PALETTE[0]},
                "meta": number,
            },
            {
                "x": [ks[0], ks[-1]],
                "y": [group.entropy] * 2,
                "mode": "lines",
                "name": "Reported",
                "line": {"color": PALETTE[1], "dash": "dash"},
                "meta": number,
            },
        ]
    caption = "The uncorrected estimate for each number of neighbours."
    return figure(
        "Entropy against k",
        caption,
        data,
        "k (neighbours)",
        ENTROPY,
        choices=[group.name for group in groups],
        layout={"showlegend": True},
    )


def draw_distributions(found: Distributions, unit: str) -> list[Figure]:
    """The Ramachandran plot, and each column's histogram."""

    def centres(span: tuple[float, float], count: int) -> list[float]:
        return [span[0] + (span[1] - span[0]) * (i + 0.5) / count for i in range(count)]

    bars = [
        {
            "type": "bar",
            "x0": low + (high - low) / len(counts) / 2,
            "dx": (high - low) / len(counts),
            "y": counts,
            "marker": {"color": PALETTE[0]},
            "meta": number,
        }
        for number, ((low, high), counts) in enumerate(
            zip(found.ranges[:_MOST_CHOICES], found.counts, strict=False)
        )
    ]
    caption = "From at most 20,000 frames, evenly spaced or in proportion to their weights."
    figures = [
        figure(
            "Histogram",
            caption,
            bars,
            f"Value ({unit})",
            "Frames",
            choices=found.columns[:_MOST_CHOICES],
            layout={"bargap": 0.05},
        )
    ]
    if found.plane:
        x, y = (centres(span, len(found.plane)) for span in found.plane_ranges)
        trace = heat_map(
            np.log10(1 + np.array(found.plane)).round(2).tolist(), x, y, title="log₁₀(1 + count)"
        )
        title, caption = (
            ("Ramachandran plot", "All residues together.")
            if found.plane_axes == ["phi", "psi"]
            else ("The first two columns", caption)
        )
        figures.insert(
            0,
            figure(
                title, caption, [trace], *(f"{text(name)} ({unit})" for name in found.plane_axes)
            ),
        )
    return figures


def draw_couplings(coupling: Couplings, names: list[str]) -> list[Figure]:
    """The matrix of mutual information, and its spanning tree."""
    labels, title = list(map(text, names)), "Mutual information (R)"
    figures = []
    if coupling.matrix:
        trace = heat_map(coupling.matrix, labels, labels, title) | {
            "zmin": 0,
            "zmax": max(max(map(max, coupling.matrix)), 0.05),
        }
        caption = "Pairs that share next to nothing are 0."
        if coupling.method == "auto":
            caption = "What two groups share directly, beyond collective states and other groups."
        figures.append(
            figure(
                "Mutual information",
                caption,
                [trace],
                "Group",
                "Group",
                xaxis=CATEGORIES,
                yaxis=CATEGORIES,
            )
        )
    xs: list[float | None] = []
    ys: list[float | None] = []
    for link in coupling.tree:
        turn = np.linspace(0, np.pi, 21)
        xs += [
            *((link.first + link.second) / 2 + (link.second - link.first) / 2 * np.cos(turn)).round(
                3
            ),
            None,
        ]
        ys += [*(link.mutual_information * np.sin(turn)).round(4), None]
    tops = {
        "x": [(link.first + link.second) / 2 for link in coupling.tree],
        "y": [link.mutual_information for link in coupling.tree],
        "text": [f"{labels[link.first]} – {labels[link.second]}" for link in coupling.tree],
        "mode": "markers",
        "hoverinfo": "text+y",
        "marker": {"color": PALETTE[0]},
    }
    arcs = {
        "x": xs,
        "y": ys,
        "mode": "lines",
        "hoverinfo": "skip",
        "line": {"color": PALETTE[0], "width": 1.5},
    }
    step = len(names) // 30 + 1
    ticks = {
        "tickvals": list(range(0, len(names), step)),
        "ticktext": labels[::step],
        "tickangle": 90,
        "range": [-0.5, len(names) - 0.5],
    }
    caption = (
        "Each arc joins two groups, and is as high as the information they share."
        if coupling.tree
        else "No pair stands out from the noise."
    )
    return [
        *figures,
        figure(
            "Spanning tree",
            caption,
            [arcs, tops],
            "Group",
            title,
            xaxis=ticks,
            yaxis={"rangemode": "tozero"},
        ),
    ]
