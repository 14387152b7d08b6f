"""Reads Parquet files, with their types and the order of their categories."""

from pathlib import Path

from ..._data.frames import stored_index
from ..._data.table import EXACT_INTEGERS
from ..._optional import require
from ..options import ReadOptions
from ..sheet import Sheet, check_bytes, check_shape, typed_sheet


def read_parquet(path: Path, options: ReadOptions) -> Sheet:
    parquet = require("pyarrow.parquet", "cli")
    about = parquet.read_metadata(path)
    fields = parquet.read_schema(path)
    groups = [about.row_group(k) for k in range(about.num_row_groups)]
    try:
        check_shape(about.num_rows, about.num_columns)
        check_bytes(sum(group.total_byte_size for group in groups), "the unpacked file")
    except ValueError as error:
        way = "add --stream" if options.as_flags else "use fastpva.scan"
        raise type(error)(f"{str(error).rstrip('.')}. To read it in chunks, {way}") from None
    chunks = [group.column(k) for group in groups for k in range(about.num_columns)]
    spelled_out = {chunk.path_in_schema for chunk in chunks if not chunk.has_dictionary_page}
    # A dictionary stays one, or a long value that repeats would be copied for each row.
    text = [field.name for field in fields if str(field.type).endswith(("string", "binary"))]
    with parquet.ParquetFile(path, read_dictionary=set(text) - spelled_out) as file:
        table = file.read()
    frame = table.to_pandas(ignore_metadata=True)
    for k, column in enumerate(table.columns):
        # With a null, these would be floats, which have too few digits for a long id.
        is_wide = str(column.type).endswith("int64") and column.null_count
        if is_wide and frame.iloc[:, k].abs().max() >= EXACT_INTEGERS:
            frame.isetitem(k, column.to_pandas(integer_object_nulls=True))
    sheet = typed_sheet(frame, "Parquet")
    index = stored_index(fields)
    sheet.index = [name for name, own in zip(frame, fields.names, strict=True) if own in index]
    ordered = {
        column["field_name"]
        for column in (fields.pandas_metadata or {}).get("columns", ())
        if (column.get("metadata") or {}).get("ordered")
    }
    for field, name in zip(fields, sheet.frame.columns, strict=True):
        # The order is kept only in a dictionary page, and read back only from one of text.
        is_ordered = getattr(field.type, "ordered", False)
        if field.name in spelled_out if is_ordered else field.name in ordered:
            sheet.order_lost.add(name)
    return sheet
