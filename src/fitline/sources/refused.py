"""Formats that are known and not read. Each is refused by its name, with the way to convert it."""

from __future__ import annotations

import re

from fitline.errors import FitlineError

_AS_CSV = "Save its table as CSV or Parquet."
_UNPACK = "Unpack it first. Files in gzip, zstd, bzip2 and zip are read as they are."
_MARKUP = rb"(?:\xef\xbb\xbf)?\s*+"
# A pattern for the first bytes, what the file is, and what to do.
_REFUSED = (
    (rb"X\n\0\0\0[\2\3]", "an RDS file of R's", 'In R, run write.csv(readRDS("data.rds"), "data.csv").'),
    (rb"RD[ABX][23]\n", "an RData file of R's", "In R, load() it and save the table with write.csv()."),
    (rb"(?i)(?:%[^\n]*+\n|\s)*+@relation\b", "an ARFF file", "Save it as CSV in Weka, or use scipy.io.arff.loadarff."),
    (rb"\x89HDF\r\n", "an HDF5 file", 'Convert it, as with pandas.read_hdf(path).to_parquet("data.parquet").'),
    (rb"CDF[\1\2\5]", "a NetCDF file", "Convert it, as with xarray.open_dataset(path).to_dataframe().to_csv(...)."),
    (
        rb"\x80[\2-\5]",
        "a Python pickle, which could run code if it were opened",
        'If you trust it, run pandas.read_pickle(path).to_parquet("data.parquet").',
    ),
    (rb"\x93NUMPY", "a NumPy file", "In Python, give fitline the array that numpy.load returns."),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", "In MATLAB, save it as CSV with writetable or writematrix."),
    (rb"ORC[\0-\x08\x0a-\x1f]", "an ORC file", 'Convert it, as with pandas.read_orc(path).to_parquet("data.parquet").'),
    (rb"Obj\x01", "an Avro file", 'Convert it, as with polars.read_avro(path).write_parquet("data.parquet").'),
    (rb"FEA1\0", "a file of Feather's version 1", "Save it again as version 2, or as Parquet."),
    (rb"PARE[^\n -~]", "an encrypted Parquet file", "Save a copy that is not encrypted."),
    (rb"(?s).{8}DUCK.\0", "a DuckDB database", "In DuckDB, run COPY the_table TO 'data.parquet'."),
    (rb"\0\x01\0\0Standard (?:Jet|ACE) DB", "an Access database", _AS_CSV),
    (rb"(?s)[\x03\x30\x83\x8b].[\1-\x0c][\1-\x1f].{8}\0\0", "a dBase file", "Save it as CSV in a spreadsheet."),
    (rb"\0{12}\xc2\xea\x81\x63", "a SAS catalog, which holds no rows", "Give the .sas7bdat file."),
    (rb"(?s).{40}ASCII SPSS PORT FILE", "a portable SPSS file", "Save it as .sav, in SPSS or PSPP."),
    (rb"\xfd7zXZ\0", "compressed with xz", _UNPACK),
    (rb"\x04\x22\x4d\x18", "compressed with LZ4", _UNPACK),
    (rb"7z\xbc\xaf|Rar!\x1a", "a 7z or RAR archive", _UNPACK),
    (rb"(?s).{257}ustar[\0 ][0 ][0\0]", "a tar archive", _UNPACK),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", "a picture", "Give the table that it shows, as CSV or a workbook."),
    (rb"%PDF-", "a PDF document", "Copy its table into a spreadsheet, or ask its publisher for CSV."),
    (
        _MARKUP + rb"(?is:(?:<\?xml.*?>\s*|<!--.*?-->\s*)*+<(?:!doctype html|html|head\b|body\b|table\b))",
        "a web page (HTML)",
        'Use the page\'s "Raw" or "Download" link, or copy its table into a spreadsheet.',
    ),
    (_MARKUP + rb"<(?:\?xml|(?i:!doctype))", "an XML document", _AS_CSV),
    (
        _MARKUP + rb"\[\s*+[\[\]]",
        "JSON that has no records",
        'Save it as a list such as [{"x": 1, "y": 2}], or as CSV.',
    ),
)
_PLAIN_TEXT = re.compile(rb'(?!ASCII SPSS)(?:\xef\xbb\xbf)?[\w"#,;][\t\n\r -\xff]*+').fullmatch


def refuse_if_known(name: str, start: bytes) -> None:
    if _PLAIN_TEXT(start[:512]):  # as nearly all are, which saves compiling the patterns
        return
    for pattern, what, advice in _REFUSED:
        if re.match(pattern, start):
            raise FitlineError(f"{name} is {what}, and fitline does not read that.\n{advice}")
