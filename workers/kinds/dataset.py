"""Reading an upload once, to say how it is read."""

from core.model.report import Report
from core.options import Options
from workers.kinds.kind import Context, Kind, Result, Role


def _run(options: Options, context: Context) -> Result:
    from core.readers.preview import preview

    reading = preview(context.uploads["file"][0], context.work)
    return context.result(Result, options, reading, Report())


DATASET = Kind(
    name="dataset",
    path="datasets",
    summary="Read a file",
    options=Options,
    result=Result,
    roles={"file": Role("Any file that a job can take.")},
    run=_run,
    cost=lambda _, size: size / 1e8,
    shelf="datasets",
)
