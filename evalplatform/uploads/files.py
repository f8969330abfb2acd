"""An upload's files, opened as tables."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from evalplatform.intake.columns import count_known
from evalplatform.intake.errors import IntakeError
from evalplatform.intake.lines import aligned_table
from evalplatform.intake.numbered_columns import is_batch_of_several, one_item_a_row
from evalplatform.intake.tables import Table, read_table
from evalplatform.uploads.models import Upload
from evalplatform.uploads.options import UploadOptions

_TABLE_SUFFIX = re.compile(r"(?i)\.(csv|tsv|tab|xlsx|xlsm|xls|json|jsonl|ndjson)$")
_TEXT_SUFFIX = re.compile(r"(?i)\.(txt|text|out|hyp|pred)$")


def open_tables(upload: Upload, options: UploadOptions) -> Iterator[Table]:
    """A table for each file, or one table with a column for each line-aligned file."""
    files = {name: upload.folder / path for name, path in upload.files}
    encoding = options.encoding or None
    if (options.layout or guess_layout(upload)) == "lines":
        yield aligned_table(files, encoding=encoding)
        return
    for name, path in files.items():
        table = read_table(
            path, name=name, encoding=encoding, sheet=options.sheet or None, keep_all=options.keep_all
        )
        is_numbered = options.layout == "numbered" if options.layout else is_batch_of_several(table)
        yield one_item_a_row(table) if is_numbered else table


def guess_layout(upload: Upload) -> str:
    if any(_TABLE_SUFFIX.search(name) for name, _ in upload.files):
        return "table"
    try:
        columns = read_table(upload.folder / upload.files[0][1]).columns
    except IntakeError:
        return "lines"
    is_header = count_known(columns) and all(len(column.split()) < 6 for column in columns[:3])
    return "table" if is_header else "lines"


def file_title(name: str) -> str:
    """A file's name without folder and extension: what it calls a dataset or a system."""
    base = PurePosixPath(name).name
    return re.sub(r"(?i)\.(zip|gz)$", "", _TEXT_SUFFIX.sub("", _TABLE_SUFFIX.sub("", base))) or base
