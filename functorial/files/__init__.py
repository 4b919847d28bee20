"""The one reader of users' texts and labels.

It takes CSV, TSV, JSON Lines, xlsx, Parquet, plain lines, and the files of lambeq and fastText.
No row is lost or merged silently: where a file is ambiguous, the error names the option to give.
"""

from functorial.files.options import FORMATS, Options
from functorial.files.reader import Corpus, Row, read, stream

__all__ = ["FORMATS", "Corpus", "Options", "Row", "read", "stream"]
