"""Parquet: one file, or a data set of several, with or without hive partitions."""

from boxeval.formats._io.source import Format
from boxeval.formats._io.table_files import TABLE_OPTIONS
from boxeval.formats.parquet.reader import read, split
from boxeval.formats.parquet.writer import write

FORMAT = Format(read, write=write, streams=True, options=TABLE_OPTIONS, split=split)
