"""Tables with each frame's state, such as a clustering's `labels.csv`."""

from dataclasses import replace

import numpy as np

from core.errors import listing
from core.model.arrays import Indices
from core.model.frames import Frames
from core.model.names import is_counter, plain
from core.readers.formats import identify
from core.readers.joining import join_rows
from core.readers.scores import read_columns
from core.readers.tables.grid import read_text
from core.readers.tables.table import Table
from core.readers.upload import Upload
from core.work import Work


def read_labels(
    upload: Upload, frames: Frames, d_max: float | None, work: Work
) -> tuple[Indices, list[str]]:
    """Each frame's state, or -1 where the clustering left it out, and the states' names."""
    table = _with_named_states(upload, work) or read_columns(upload, work)
    names = [plain(table.name(j)) for j in range(table.values.shape[1])]
    choices = [j for j, name in enumerate(names) if name.startswith(("cluster", "state"))]
    choices = choices or [j for j, name in enumerate(names) if not is_counter(name)][-1:]
    if len(choices) > 1:
        if (wanted := f"cluster_{d_max or 0:.15g}") not in names:
            offered = listing([names[j].removeprefix("cluster_") for j in choices])
            raise upload.error(f"it holds several partitions. Choose one with `d_max`: {offered}.")
        choices = [names.index(wanted)]
    if not choices:
        raise upload.error("it has no column of labels.")
    cells = np.ascontiguousarray(table.values[:, choices[0]])
    _, firsts, labels = np.unique(cells.view(np.int64), return_index=True, return_inverse=True)
    if np.any(cells % 1 > 0):
        raise upload.error(f"the labels in column {table.name(choices[0])} are not whole numbers.")
    states = [table.text(row, choices[0]) for row in firsts.tolist()]
    if names[:2] == ["structure", "frame"]:
        return _by_frame(upload, labels, _labelled_frames(table, names, frames), frames), states
    return labels[join_rows(table, replace(frames, labels=None))[0]], states


def _with_named_states(upload: Upload, work: Work) -> Table | None:
    """A table whose column `state` holds words, which elsewhere would be titles or footers."""
    if identify(upload) != "text" or len(grid := read_text(upload, work)) < 2:
        return None
    names, width = grid.text(0), int(grid.widths[0])
    states = [j for j, name in enumerate(names) if plain(name).startswith(("cluster", "state"))]
    if not states or (np.asarray(grid.widths) != width).any():
        return None
    values = np.asarray(grid.cells).reshape(-1, width)[1:]
    if not np.isnan(values[:, states]).all():
        return None
    return Table(upload, "text", values, names, grid.words, np.asarray(grid.lines[1:]))


def _labelled_frames(table: Table, names: list[str], frames: Frames) -> np.ndarray:
    """Each row's frame. If the clustering had the same files, their order does not matter."""
    if "file" in names and "frame_in_file" in names and len(set(frames.files)) == len(frames.files):
        cells = np.ascontiguousarray(table.values[:, names.index("file")]).view(np.int64)
        _, firsts, places = np.unique(cells, return_index=True, return_inverse=True)
        theirs = [table.text(row, names.index("file")).lstrip("'") for row in firsts.tolist()]
        starts = dict(zip(frames.files, frames.file_starts.tolist(), strict=True))
        if set(theirs) <= set(starts):
            offsets = np.array([starts[name] for name in theirs])[places]
            return np.asarray(offsets + table.values[:, names.index("frame_in_file")])
    return table.values[:, 1]


def _by_frame(upload: Upload, labels: Indices, labelled: np.ndarray, frames: Frames) -> Indices:
    """The clustering may have had another stride, but must span the frames that are used."""
    order = np.argsort(labelled)
    labels, labelled, used = labels[order], labelled[order], frames.numbers
    stride = np.median(np.diff(labelled)) if len(labelled) > 1 else 1
    before = np.searchsorted(labelled, used, side="right") - 1
    after = np.minimum(before + 1, len(labelled) - 1)
    gaps = np.minimum(np.abs(used - labelled[before]), np.abs(labelled[after] - used))
    if not (labelled[-1] < frames.total and gaps.max() < stride and gaps.min() == 0):
        raise upload.error(
            f"the labels are of frames {labelled[0]:g} to {labelled[-1]:g}, but the torsions of "
            f"frames {used[0]} to {used[-1]} among {frames.total}. They must be of the same "
            "frames: give both jobs the same files, `begin` and `end`."
        )
    return np.where(labelled[before] == used, labels[before], -1)
