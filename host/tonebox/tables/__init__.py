"""The one reader of tables: CSV and its relatives as people save them, and workbooks."""

from tonebox.tables.reading import MOST_BYTES, parse_table, read_table
from tonebox.tables.table import Table, column_name

__all__ = ["MOST_BYTES", "Table", "column_name", "parse_table", "read_table"]
