"""Entropies on display."""

from app.display.citations import KNN, MIE, MIST
from app.display.entropy_figures import (
    CATEGORIES,
    ENTROPY,
    draw_convergence,
    draw_couplings,
    draw_curves,
    draw_distributions,
)
from app.display.parts import (
    GREY,
    Display,
    Table,
    colour,
    errors,
    figure,
    text,
    with_error,
)
from core.entropy.results import Amount, Couplings, Entropy
from workers.kinds.compare import CompareResult
from workers.kinds.entropy import EntropyResult
from workers.kinds.kind import Result
from workers.kinds.rigid import RigidResult


def _facts(
    units: dict[str, Amount], temperature: float, symbol: str = "S"
) -> list[tuple[str, str]]:
    def amount(unit: str) -> str:
        return f"{with_error(units[unit].value, units[unit].stderr)} {unit.removeprefix('-TS ')}"

    return [
        *((symbol, amount(unit)) for unit in ("J/(mol K)", "cal/(mol K)")),
        *(
            (f"−T{symbol} at {temperature:g} K", amount(unit))
            for unit in ("-TS kJ/mol", "-TS kcal/mol")
        ),
    ]


def _opening(title: str, found: Entropy, n: int, temperature: float, subline: str) -> Display:
    display = Display(
        title=title, headline=f"{with_error(found.entropy, found.stderr)} R", subline=subline
    )
    display.facts = [
        *_facts(found.units, temperature),
        ("Frames", f"{n:,}"),
        ("Independent frames", f"about {found.n_effective:,}"),
    ]
    if found.convergence:
        display.verdict, display.sound = found.convergence.verdict, found.convergence.converged
        display.figures.append(draw_convergence(found.convergence))
    return display


_CHAIN_RULE = (
    " The information that groups share was subtracted by the chain rule: each torsion was "
    "predicted from those of other groups, within any collective states, and the gain was "
    "cross-validated on blocks of time."
)


def _estimator(result: Result) -> str:
    start = f"with Conformetry {result.version} by the k-th nearest neighbour method [1]"
    weighted = ""
    if result.input.weights:
        weighted = " Frames were reweighted, by sampling them in proportion to their weights."
        if kelvin := result.input.weights.temperature:
            weighted += f" These were exp(bias/kT) at {kelvin:g} K."
    if result.options["estimator"] == "plain":
        return f"{start}, at k = {result.options['k']} and without correction.{weighted}"
    return (
        f"{start}, averaged over k = 1 to 8. Its finite-sample bias was measured on frames "
        "drawn from a mixture model fitted to the data, and subtracted. Repeated frames and frames "
        "close in time were not counted as neighbours. Standard errors allow for correlation in "
        f"time.{weighted}"
    )


def _add_couplings(display: Display, coupling: Couplings, names: list[str]) -> None:
    display.figures += draw_couplings(coupling, names)
    label = "Couplings" if coupling.method == "auto" else f"{coupling.method.upper()} correction"
    for name, value in ("Sum over groups", coupling.uncoupled), (label, coupling.correction):
        display.facts.append((name, f"{value:.3f} R".replace("-", "−")))
    if len(coupling.populations) > 1:
        shares = ", ".join(f"{each:.0%}" for each in coupling.populations)
        display.facts.append(("Collective states", shares))
    if coupling.method == "auto":
        display.methods += _CHAIN_RULE
        return
    name, citation = {
        "mist": ("the maximum information spanning tree", MIST),
        "mie": ("the second-order mutual information expansion", MIE),
    }[coupling.method]
    display.methods += f" Couplings between groups were included by {name} [2]."
    display.citations.append(citation)


def show_entropy(result: EntropyResult, _: int | None) -> Display:
    """Conformational entropy."""
    reference = (
        "relative to uniformly distributed torsions"
        if result.reference == "uniform"
        else "as absolute differential entropy"
    )
    subline = reference.removeprefix("as ").capitalize()
    if result.upper_bound:
        subline += "; an upper bound"
    display = _opening(
        "Conformational entropy", result, result.n_frames, result.temperature, subline
    )
    shares, count = result.residues, len(result.groups)
    if len(shares) > 1:
        bars = {
            "type": "bar",
            "x": [text(each.name) for each in shares],
            "y": [each.entropy for each in shares],
            "error_y": errors([each.stderr for each in shares]),
        }
        caption = "Lower means more ordered. Bars show one standard error."
        if result.coupling:
            caption += " Each has its share of the couplings, so they add up to the total."
        display.figures.insert(
            0,
            figure(
                "Entropy by residue",
                caption,
                [bars],
                "Residue or group",
                ENTROPY,
                xaxis=CATEGORIES,
                wide=True,
            ),
        )
    display.figures += [
        draw_curves(result.groups),
        *draw_distributions(result.distributions, result.input.unit or "as given"),
    ]
    rows: list[list[str | int | float | None]] = [
        [
            group.name,
            len(group.columns),
            group.entropy,
            group.stderr,
            group.extrapolated,
            group.n_effective,
            ("yes" if group.convergence.converged else "no") if group.convergence else None,
        ]
        for group in result.groups
    ]
    display.tables.append(
        Table(
            title="Groups",
            caption=(
                "Each group alone, before couplings. Extrapolated is pdb2entropy's estimate, "
                "for comparison."
            ),
            columns=[
                "Group",
                "Columns",
                ENTROPY,
                "Error (R)",
                "Extrapolated (R)",
                "Independent frames",
                "Converged",
            ],
            rows=rows,
        )
    )
    display.methods = (
        f"The entropy of {sum(len(group.columns) for group in result.groups)} coordinates in "
        f"{count} "
        f"group{'s' * (count > 1)} was estimated from {result.n_frames:,} frames, "
        f"{reference}, {_estimator(result)}"
    )
    display.citations = [KNN]
    if result.coupling:
        _add_couplings(display, result.coupling, [group.name for group in result.groups])
    if result.parts:
        labels = "Backbone", "Side chains, given the backbone", "Other torsions"
        for label, (_name, part) in zip(labels, result.parts, strict=True):
            if part.stderr:
                display.facts.append((label, f"{with_error(part.entropy, part.stderr)} R"))
    if states := result.states:
        rows = [
            [each.label, each.n_frames, 100 * each.population, each.entropy, each.stderr]
            for each in states.states
        ]
        table = Table(
            title="States",
            columns=["State", "Frames", "Population (%)", ENTROPY, "Error (R)"],
            rows=rows,
        )
        table.caption = f"The mixing term is {states.mixing:.3f} R."
        if states.within is not None:
            table.caption += f" The mean within the states is {states.within:.3f} R."
        if result.input.weights:
            table.caption += " Populations are weighted."
        display.tables.insert(0, table)
    return display


def show_rigid(result: RigidResult, _: int | None) -> Display:
    """Translational and rotational entropy."""
    display = _opening(
        "Rigid-body entropy",
        result,
        result.n_frames,
        result.temperature,
        "Relative to 1 M and random orientation",
    )
    parts = [part for part in (result.joint, result.translation, result.rotation) if part]
    display.figures.append(draw_curves(parts))
    display.tables.append(
        Table(
            title="Parts of the motion",
            columns=["Part", ENTROPY, "Error (R)"],
            rows=[[each.name, each.entropy, each.stderr] for each in parts],
        )
    )
    display.methods = (
        "Rigid-body entropy, relative to 1 M and random orientation, was estimated from "
        f"{result.n_frames:,} frames {_estimator(result)}"
    )
    display.citations = [KNN]
    return display


def show_comparison(result: CompareResult, _: int | None) -> Display:
    """The change between two states."""
    changes = result.residues
    names = [text(each.name) for each in changes]
    bars = {
        "type": "bar",
        "x": names,
        "y": [each.difference for each in changes],
        "error_y": errors([each.stderr for each in changes]),
        "marker": {
            "color": [
                GREY if abs(each.difference) < 2 * each.stderr else colour(each.difference > 0)
                for each in changes
            ]
        },
    }
    states = [
        {
            "x": names,
            "y": [getattr(each, state) for each in changes],
            "mode": "markers",
            "name": state.capitalize(),
            "marker": {"size": 9, "symbol": symbol},
        }
        for state, symbol in (("first", "circle"), ("second", "diamond"))
    ]
    wide = len(changes) > 20
    caption = "Second minus first. Grey bars are within two standard errors of 0."
    verdicts = {
        True: "Converged.",
        False: "Not converged: at least one state needs more frames.",
        None: "",
    }
    return Display(
        title="Change in entropy",
        headline=f"{with_error(result.difference, result.stderr, '+')} R",
        subline="Second state minus first, over the residues in both",
        verdict=verdicts[result.converged],
        sound=bool(result.converged),
        facts=[
            *_facts(result.units, result.temperature, "ΔS"),
            ("First state", f"{with_error(result.first.value, result.first.stderr)} R"),
            ("Second state", f"{with_error(result.second.value, result.second.stderr)} R"),
        ],
        figures=[
            figure(
                "Change by residue",
                caption,
                [bars],
                "Residue or group",
                "ΔS (R)",
                xaxis=CATEGORIES,
                wide=wide,
            ),
            figure(
                "Both states",
                "Lower means more ordered.",
                states,
                "Residue or group",
                ENTROPY,
                xaxis=CATEGORIES,
                wide=wide,
            ),
        ],
        tables=[
            Table(
                title="Residues",
                columns=["Residue", "First (R)", "Second (R)", "ΔS (R)", "Error (R)"],
                rows=[
                    [each.name, each.first, each.second, each.difference, each.stderr]
                    for each in changes
                ],
            )
        ],
        methods=(
            f"The entropy of each state was estimated from samples of {result.n_compared:,} "
            f"frames {_estimator(result)}{_CHAIN_RULE if result.coupling == 'auto' else ''}"
        ),
        citations=[KNN],
    )
