"""An xlsx with every built-in number format, and those that people make."""

import io
import re
from string import ascii_lowercase

import xlsxwriter

from .packages import unzipped, zipped

DAY, MOMENT = 46450, 46450.6041666667
# By ECMA-376, part 1, 18.8.30. The ids from 27 to 36 and from 50 to 58 are the East Asian dates and times.
BUILT_IN = [
    *((number, value) for number in (*range(14), *range(37, 45), 48, 49) for value in (1234.5, -0.25)),
    *((number, MOMENT) for number in (*range(14, 23), *range(27, 37), 45, 47, *range(50, 59))),
    (46, 1.5),
]
CUSTOM = [
    ("#,##0.00%", 0.4), (r"0\ %", 0.5), ('0"%"', 15), ("0.0%;[Red]-0.0%", -0.125), ("00000", 501), ("000-00-0000", 78051120),
    ("(000) 000-0000", 2025550143), ("[<=9999999]###-####;(###) ###-####", 2025550143), ('#,##0.00" kg"', 1234.5),
    ('"$"#,##0.00', -1234.5), ("[$€-407]#,##0.00", 12.5), ("#,##0.00\\ [$CHF]", 12.5), ("[$£-809]#,##0;-[$£-809]#,##0", -1200),
    ('#,##0,"k"', 1250000), ('0.0,,"M"', 1250000), ("+0;-0;0", 5), ('0;-0;"nil"', 0), ('0.00;(0.00);"-"', -3), ("0.00", 2.675),
    ("0", 2.5), ("#.##", 0.75), ("0.0#", 3), ("???.???", 3.25), ("# ?/?", 2.75), ("# ??/16", 2.3125), ("?/?", 1.5),
    ("0.00E+00", 0.00012345), ("##0.0E+0", 12345), ('General" m²"', 42.5), ('"No. "@', "A7"), ("0.0°", 21.5),
    ('[>=1000]0.0,"t";0"kg"', 2500), ('[>=1000]0.0,"t";0"kg"', 250), ('[=1]"yes";[=0]"no";General', 1),
    ('_-* #,##0.00\\ "€"_-;-* #,##0.00\\ "€"_-', -99.9), ("yyyy-mm-dd", DAY), ("d mmmm yyyy", DAY), ("ddd, d mmm yy", DAY),
    ("dddd", DAY), ("mmmm yyyy", DAY), ("dd.mm.yyyy", DAY), ("dd/mm/yyyy hh:mm", MOMENT), ("h:mm AM/PM", MOMENT),
    ("[h]:mm", 1.75), ("[mm]:ss", 0.05), ("mm:ss.00", 0.000876), ("[$-409]mmmm d, yyyy;@", DAY), ('yyyy"年"m"月"d"日"', DAY),
    ("[$-407]d. mmmm yyyy", DAY), ("[$-40C]dddd d mmmm yyyy", DAY), ("[$-F800]dddd, mmmm dd, yyyy", DAY), ('yyyy-mm-dd"T"hh:mm:ss', MOMENT),
    ("General", 0.1 + 0.2), ("General", 123456789012), ("General", -0.00001),
]  # fmt: skip


def sheet():
    book = xlsxwriter.Workbook(written := io.BytesIO())
    formats = book.add_worksheet("Formats")
    formats.set_column(0, 1, 34)
    formats.write_row(0, 0, ["Format", "Shown"])
    for row, (code, value) in enumerate([*BUILT_IN, *CUSTOM], 1):
        looks = book.add_format({"num_format": f"built-in {code}" if isinstance(code, int) else code})
        formats.write(row, 0, label(row))
        formats.write(row, 1, value, looks)
    cells = book.add_worksheet("Cells")
    cells.set_column(0, 1, 34)
    raised, struck = book.add_format({"font_script": 1}), book.add_format({"font_strikeout": True})
    cells.write_column(0, 0, ["Kind", "Raised", "Struck", "Whole", "Lines", "Link", "Formula", "Error", "Text"])
    cells.write(0, 1, "Value")
    cells.write_rich_string(1, 1, "$50", raised, "1")
    cells.write_rich_string(2, 1, struck, "99", " 79")
    cells.write(3, 1, 98, struck)
    cells.write(4, 1, "11\n12", book.add_format({"text_wrap": True}))
    cells.write_url(5, 1, "https://example.org/a", string="our prices")
    cells.write_formula(6, 1, "=B4*2", None, 196)
    cells.write_formula(7, 1, "=1/0", None, "#DIV/0!")
    cells.write(8, 1, "007")
    cells.merge_range("A10:A11", "North")
    cells.write_column(9, 1, ["Leeds", "York"])
    cells.write_comment("B10", "Closed in May")
    cells.insert_textbox("A14", "Boxed 57")
    book.close()
    parts = unzipped(written.getvalue())
    return zipped(parts | {"xl/styles.xml": _by_id(parts["xl/styles.xml"].decode())})


def label(row):
    return f"row{ascii_lowercase[row // 26]}{ascii_lowercase[row % 26]}"


def _by_id(styles):
    """The library writes a code for each format, and a built-in one has only its id."""
    for entry, given, number in re.findall(r'(<numFmt numFmtId="(\d+)" formatCode="built-in (\d+)"/>)', styles):
        styles = styles.replace(entry, "").replace(f'numFmtId="{given}"', f'numFmtId="{number}"')
    return styles
