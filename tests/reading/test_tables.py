import io
import zipfile

import docx
import openpyxl
import pytest
from pptx import Presentation

from promptblocks.nodes.documents.chunking import Cutter
from promptblocks.services.reading.formats import contents_of


def saved(document):
    document.save(written := io.BytesIO())
    return written.getvalue()


def book_of(rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    return book


def passages(name, content):
    (part,) = contents_of(name, content).parts
    return [text.removeprefix("## Sheet\n") for text, _ in Cutter(600, 0).cut(part.text, part.form)]


def table(header, *rows):
    return "\n".join(f"| {line} |" for line in (header, " | ".join(["---"] * len(header.split("|"))), *rows))


def test_hidden_rows_and_columns_are_read_as_they_would_be_shown():
    book = book_of([["Name", "Share", "Note"], ["Ann", 0.5, 'hidden="1"'], ["Bob", 0.25, "gone"]])
    book.active["B3"].number_format = "0.0%"
    book.active.row_dimensions[3].hidden = book.active.column_dimensions["B"].hidden = True
    book.create_sheet("Lookups").append(["unread"])
    book["Lookups"].sheet_state = "hidden"
    assert passages("a.xlsx", saved(book)) == [
        table("Name | Share | Note", 'Ann | 0.5 | hidden="1"', "Bob | 25.0% | gone")
    ]


@pytest.mark.parametrize("title", [["Stock", None, "Updated:", "2026-03-01"], ["Stock", "Leeds", "Updated:", "1 May"]])
def test_a_wide_title_above_a_blank_row_is_not_the_header(title):
    rows = [title, [], ["Part", "Maker", "Shelf", "Price"], ["bolt", "Acme", "S1", "5"]]
    text = "\n".join(",".join(cell or "" for cell in row) for row in rows)
    expected = [" ".join(filter(None, title)), table("Part | Maker | Shelf | Price", "bolt | Acme | S1 | 5")]
    assert passages("a.xlsx", saved(book_of(rows))) == passages("a.csv", text.encode()) == expected


@pytest.mark.parametrize("header", ["Town,Maker,Price", ",Maker,Price", "Town,2025,2026"])
def test_a_header_above_a_blank_row_stays_the_header(header):
    (passage,) = passages("a.csv", f"{header}\n\nLeeds,4,5\n\nYork,6,7".encode())
    assert passage == table(header.replace(",", " | "), "Leeds | 4 | 5", "York | 6 | 7")


@pytest.mark.parametrize(
    ("rows", "merged", "header"),
    [
        ([["Item", "Stock"], [None, "Leeds", "York"]], ["A1:A2", "B1:C1"], "Item | Stock Leeds | Stock York"),
        ([[None, "Stock"], ["Item", 2025, 2026]], ["B1:C1"], "Item | Stock 2025 | Stock 2026"),
        ([["Report"], ["Item", "Stock"], [None, "A", "B"]], ["A1:C1", "B2:C2"], "Item | Stock A | Stock B"),
        ([["Item", "Stock"], [None, "UK"], [None, "A", "B"]], ["B1:C1", "B2:C2"], "Item | Stock UK A | Stock UK B"),
        ([["Report"], [None, "Leeds", "York"]], ["A1:C1"], " | Leeds | York"),
        ([["Item", "Size"]], ["B1:C1"], "Item | Size | Size"),
    ],
)
def test_a_merged_header_names_each_column(rows, merged, header):
    content = saved(book_of([*rows, ["bolt", 1, 2], ["nut", 3, 4]], *merged))
    assert passages("a.xlsx", content)[-1] == table(header, "bolt | 1 | 2", "nut | 3 | 4")


TOWNS = [["Region", "Town"], ["North", "Leeds"], ["", "York"], ["", "Bath"]]


def towns_in(grid):
    for row, cells in enumerate(TOWNS):
        for column, text in enumerate(cells):
            grid.cell(row, column).text = text
    grid.cell(1, 0).merge(grid.cell(2, 0))


def towns_docx():
    document = docx.Document()
    document.add_table(2, 2)
    document.add_table(1, 1).cell(0, 0).text = "A box"
    towns_in(document.add_table(4, 2))
    return saved(document)


def towns_pptx():
    deck = Presentation()
    towns_in(deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_table(4, 2, 0, 0, 99, 99).table)
    return saved(deck)


def towns_ods():
    def cell(text, more=""):
        return f"<t:table-cell {more}><x:p>{text}</x:p></t:table-cell>"

    rows = ["".join(map(cell, cells)) for cells in TOWNS]
    rows[1:3] = cell("North", 't:number-rows-spanned="2"') + cell("Leeds"), "<t:covered-table-cell/>" + cell("York")
    body = "".join(f'<t:table-row t:visibility="filter">{row}</t:table-row>' for row in rows)
    spaces = (
        f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for key, name in (("o", "office"), ("t", "table"), ("x", "text"))
    )
    with zipfile.ZipFile(written := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr(
            "content.xml",
            f"<o:document-content {' '.join(spaces)}><o:body><o:spreadsheet><t:table>{body}</t:table>"
            "</o:spreadsheet></o:body></o:document-content>",
        )
    return written.getvalue()


def towns_html():
    rows = "<tr><th>Region<th>Town<tr></tr><tr><td rowspan=2>North<td>Leeds<tr><td>York<tr><td><td>Bath"
    return f"<table><caption>Offices</caption>{rows}</table>".encode()


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.xlsx", lambda: saved(book_of(TOWNS, "A2:A3"))),
        ("a.ods", towns_ods),
        ("a.docx", towns_docx),
        ("a.pptx", towns_pptx),
        ("a.html", towns_html),
    ],
)
def test_a_merged_cell_is_in_each_of_its_rows_and_a_blank_one_stays_blank(name, make):
    assert passages(name, make())[-1] == table("Region | Town", "North | Leeds", "North | York", " | Bath")


def test_a_long_cell_over_many_rows_is_not_repeated_in_full():
    page = f"<table><tr><th>Note<th>Day<tr><td rowspan=999999999>{'word ' * 9000}<td>0{'<tr><td>1' * 900}</table>"
    (part,) = contents_of("a.html", page.encode()).parts
    assert (part.text.count("| word word"), len(part.text) < 200_000) == (901, True)
