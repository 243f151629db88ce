"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator

from python_calamine import CalamineError, CalamineWorkbook

from core.errors import InputError
from core.readers.tables.dialect import Dialect
from core.readers.tables.grid import Grid, read_blocks
from core.readers.upload import ZIP_ERRORS, Upload
from core.work import Work, spans

_BYTES_PER_CELL = 64
_TYPED_NUMBER = re.compile(r"\s*[-+−]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?\s*")


def read_workbook(upload: Upload, work: Work) -> Grid:
    """The one sheet that holds numbers. Its rows go through the same parser as text."""
    return read_blocks(upload, _lines(upload, work), work, Dialect("\t", decimal_comma=False))


def _lines(upload: Upload, work: Work) -> Iterator[str]:
    try:
        if zipfile.is_zipfile(upload.path):
            with zipfile.ZipFile(upload.path) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
            work.limits.check("max_memory", 8 * unpacked, "it needs", "Save it as CSV.")
        with upload.path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False)
                for name in book.sheet_names
            }
    except (CalamineError, *ZIP_ERRORS) as error:
        raise InputError(f"this is not a workbook that can be read ({error}).") from error
    tables = {}
    for name, sheet in sheets.items():
        cells = (sheet.total_height + 1) * (sheet.total_width + 1)
        work.limits.check("max_memory", cells * _BYTES_PER_CELL, "it needs", "Save it as CSV.")
        tables[name] = sheet.to_python(skip_empty_area=False)
    numbers = {
        name: sum(_is_number(cell) for row in rows for cell in row) for name, rows in tables.items()
    }
    largest = max(numbers, key=lambda name: (numbers[name], len(tables[name])))
    # A cover sheet may hold a few numbers too.
    if len(rivals := [name for name in numbers if 10 * numbers[name] > numbers[largest]]) > 1:
        raise InputError(f"the sheets {', '.join(rivals)} all hold numbers. Save the one you mean.")
    rows = tables[largest]
    for start, stop in spans(len(rows), 10_000):
        yield "".join("\t".join(map(_text, row)) + "\n" for row in rows[start:stop])


def _is_number(cell: object) -> bool:
    return isinstance(cell, float | int) or bool(_TYPED_NUMBER.fullmatch(str(cell)))


def _text(cell: object) -> str:
    """A number that was pasted in with a decimal comma is text to the workbook."""
    if isinstance(cell, str) and _TYPED_NUMBER.fullmatch(cell):
        return cell.strip().replace(",", ".")
    return " ".join(str(cell).replace('"', "'").split())
