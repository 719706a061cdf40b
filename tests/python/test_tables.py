import gzip
from datetime import time

import openpyxl
import pandas as pd
import pytest
import xlwt

from psylm.errors import InputError, PsylmWarning
from psylm.tables import decoding, reading
from psylm.tables.documents import Source
from psylm.tables.reading import read_table
from psylm.tables.table import Table
from psylm.tables.writing import replacing, write_table

ROWS = [["007", "None"], ["NA", "Well, nan; T"], ["null", "Élan"]]
CLEAN = 'item,text\n007,None\nNA,"Well, nan; T"\nnull,Élan\n'


def contents(path, **options):
    table = read_table(path, ["item", "text"], **options)
    return [
        list(row) for row in zip(table.texts("item"), table.texts("text"), strict=True)
    ]


def corpus(path, **options):
    return [each.text.strip() for each in Source([path], **options).documents()]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("É", "E\u0301").replace(" ", "\u00a0"),
        CLEAN.replace("item,text", " Item , TEXT ").replace("\n", "\n\n") + ",\n",
        "My stimuli, version 2\n# made on Monday\n,\n" + CLEAN,
        'sep=;\nitem;text;\n007;None;\nNA;"Well, nan; T";\nnull;Élan;\n',
        '"item" "text"\n"1" "007" "None"\n"2" "NA" "Well, nan; T"\n"3" "null" "Élan"\n',
        '"item"\t"text"\n"007"\t"None"\n"NA"\t"Well, nan; T"\n"null"\t"Élan"\n',
        '"item","text"\n"1","007","None"\n"2","NA","Well, nan; T"\n"3","null","Élan"',
        CLEAN.replace("NA,", "item,text\nNA,"),
        "item\ttext\n007\tNone\nNA\tWell, nan; T\nnull\tÉlan",
    ],
)
@pytest.mark.parametrize("name", ["t.csv", "t.txt"])
def test_a_table_or_corpus_reads_the_same_however_it_was_saved(tmp_path, saved, name):
    (tmp_path / name).write_bytes(saved.encode())
    assert contents(tmp_path / name) == ROWS
    assert corpus(tmp_path / name, id="item") == [text for _, text in ROWS]


@pytest.mark.parametrize(
    "name",
    ["t.xlsx", "t.jsonl", "t.parquet", "t.tsv", "t.csv.gz", "t.json", "t.jsonl.gz"],
)
def test_each_format_comes_back_as_it_was_written(tmp_path, name):
    write_table(pd.DataFrame(ROWS, columns=["item", "text"]), tmp_path / name)
    assert contents(tmp_path / name) == ROWS


def test_plain_text_has_a_text_on_each_line(tmp_path):
    (tmp_path / "t.txt").write_text('"Go," she said.\n\nWell, no; never.\n')
    table = read_table(tmp_path / "t.txt", ["text"])
    assert table.texts("text") == ['"Go," she said.', "Well, no; never."]
    assert table.where(1).endswith("row 3")


def test_a_workbook_s_sheet_is_found_by_its_columns_or_asked_for(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    for row in (["A title"], [], ["item", "text"], [8, "Go."]):
        (book["Items"] if "Items" in book else book.create_sheet("Items")).append(row)
    book.save(tmp_path / "t.xlsx")
    assert contents(tmp_path / "t.xlsx") == [["8", "Go."]]
    book.copy_worksheet(book["Items"])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="--sheet"):
        contents(tmp_path / "t.xlsx")
    assert contents(tmp_path / "t.xlsx", sheet="items") == [["8", "Go."]]
    book["Items"].append([9, "#REF!"])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="row 5: text holds a formula's error"):
        contents(tmp_path / "t.xlsx", sheet="items")


def test_another_encoding_names_the_option(tmp_path):
    (tmp_path / "t.csv").write_bytes(CLEAN.encode("cp1252"))
    with pytest.raises(InputError, match="--encoding"):
        contents(tmp_path / "t.csv")
    assert contents(tmp_path / "t.csv", encoding="cp1252") == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"item,text\n1,Well, no\n", "row 2 has 3 cells"),
        ("t.csv", b'item,text\n1,"Go," she said\n', "row 2: a quotation mark"),
        ("t.csv", b'item,text\n1,"While\n2,the\n3,man"\n', "row 2: a quotation mark"),
        ("t.tsv", b'item\ttext\n1\t"Yes, Sir."\n2\tGo\n', "row 2 has a cell in quot"),
        ("t.tsv", b'item\ttext\n1\t"no"\n2\t"a ""b"""\n', "row 3 doubles its"),
        ("t.csv", b"1,a\n2,b\n3,c\nitem,text\n5,d\n", "row 4 looks like the header"),
        ("t.csv", b"item,text\n", "no rows"),
        ("t.csv", b"item,text,Text,text\n1,a,b,c\n", "2 columns named"),
        ("t.jsonl", b'{"item": 1}\n[1]\n', "row 2 is not a JSON object"),
        ("t.xlsx", b"item,text", "not a readable workbook"),
        ("t.csv.gz", gzip.compress(CLEAN.encode())[:20], "damaged"),
    ],
)
def test_an_unclear_file_is_refused_with_its_row(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        contents(tmp_path / name)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,5", "2,250"], [1.5, 2.25]),
        (["0,625", "0,25"], [0.625, 0.25]),
        (["1.284", "395.5", "402"], [1.284, 395.5, 402]),
        (["341.776", "352"], [341.776, 352]),
        (["−1.5", "٣", "１２"], [-1.5, 3, 12]),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, numbers):
    assert Table(pd.DataFrame({"x": cells})).numbers("x").tolist() == numbers


@pytest.mark.parametrize(
    "cells", [["300", "2,250"], ["395,5", "1.284"], ["395", "1.284", "410"]]
)
def test_a_mark_that_could_stand_for_thousands_is_refused_by_row(cells):
    with pytest.raises(InputError, match=f"^The table, row 1: x is '{cells[1]}'"):
        Table(pd.DataFrame({"x": cells})).numbers("x")


def test_one_rule_says_which_labels_are_the_same():
    cells = ["1", "1.0", "01", "A1", "a1 ", "A01\u200e", "1.1", "1.10"]
    labels = Table(pd.DataFrame({"x": cells})).labels("x")
    assert labels == ["1", "1", "1", "A1", "A1", "A1", "1.1", "1.10"]


def test_a_workbook_holds_text_that_looks_like_a_formula_as_text(tmp_path):
    write_table(pd.DataFrame({"text": ["=1+1"]}), tmp_path / "t.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "t.csv").write_text("old")
    with pytest.raises(OSError, match="full"), replacing(tmp_path / "t.csv") as partial:
        partial.write_text("half")
        raise OSError("disk full")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        "t.csv": "old"
    }


@pytest.mark.parametrize(
    "lines",
    [
        ["house", "table", "text", "chair"],
        ["We left.", "You can call, text, or write.", "Well, no, never."],
        ["You can call, text, or write.", "Well, no, never."],
        ["The text is long", "The dog is old", "A cat is here"],
        ["Yes, I do", "No, I cannot", "Well, maybe so"],
        ['"Go."', '"Stay."'],
        ["text"],
    ],
)
def test_a_list_of_lines_is_never_a_table(tmp_path, lines):
    (tmp_path / "t.txt").write_text("\n".join(lines))
    assert read_table(tmp_path / "t.txt", ["text"]).texts("text") == lines
    assert corpus(tmp_path / "t.txt", one_sentence_each=True) == lines


@pytest.mark.parametrize(
    "saved",
    [
        "good\tCats sleep.\nbad\tCats sleeps.\n",
        "1,Cats sleep.\n2,Cats sleeps.\n3,Cats sleep.\n",
        "0,5;Cats sleep.\n1,5;Cats sleeps.\n2,5;Cats sleep.\n",
        '"good" "Cats sleep."\n"bad" "Cats sleeps."\n',
    ],
)
def test_a_table_is_never_lines_and_needs_no_header(tmp_path, saved):
    (file := tmp_path / "t.txt").write_bytes(saved.encode("utf-16"))
    for read in (lambda: read_table(file, ["text"]), lambda: corpus(file)):
        with pytest.raises(InputError, match="table of 2 columns.*--no-header"):
            read()
    texts = read_table(file, ["column_2"], header=False).texts("column_2")
    assert texts[:2] == ["Cats sleep.", "Cats sleeps."]
    assert corpus(file, text="column_2", header=False) == texts


def test_a_word_list_that_starts_with_text_is_asked_about(tmp_path):
    (file := tmp_path / "t.txt").write_text("text\nhouse\n")
    with pytest.raises(InputError, match="row 1 could be a header"):
        read_table(file, ["text"])
    assert read_table(file, ["text"], header=False).texts("text") == ["text", "house"]


@pytest.mark.parametrize(
    ("cells", "texts"),
    [
        (['"never"', "say"], None),
        (['"While', "the", 'man"'], None),
        (['"', "Go", '"'], None),
        (['"Go," she said.', "Well, no."], None),
        (['"Yes, Sir."', "Well, no."], None),
        (['"""never"""', '"Well, no."'], ['"never"', "Well, no."]),
        (['"Yes, Sir."', '"Well, no."', "Go."], ["Yes, Sir.", "Well, no.", "Go."]),
        (['"One.\nTwo."', "Go."], ["One.\nTwo.", "Go."]),
    ],
)
def test_quotation_marks_in_a_tsv_stay_unless_a_program_put_them_there(
    tmp_path, cells, texts
):
    rows = [f"{number}\t{cell}\n" for number, cell in enumerate(cells)]
    (tmp_path / "t.tsv").write_text("item\ttext\n" + "".join(rows))
    assert [text for _, text in contents(tmp_path / "t.tsv")] == (texts or cells)


def test_an_unquoted_comma_in_a_corpus_is_refused_by_row(tmp_path):
    (tmp_path / "c.csv").write_text("id,text\n1,Go.\n2,Well, no.\n")
    with pytest.raises(InputError, match="row 3 has 3 cells"):
        corpus(tmp_path / "c.csv")


@pytest.mark.parametrize("saved_as", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("named", [None, "cp1252"])
def test_a_byte_order_mark_wins(tmp_path, saved_as, named):
    mark = "\ufeff" * saved_as.endswith("be")
    (file := tmp_path / "t.txt").write_bytes(
        f"{mark}The café shut.\r\n".encode(saved_as)
    )
    assert read_table(file, ["text"], encoding=named).texts("text") == [
        "The café shut."
    ]
    assert corpus(file, encoding=named) == ["The café shut."]


def test_each_file_of_a_corpus_folder_is_read_or_named(tmp_path):
    for name in ("wiki_00", "b.md", "c.docx", "README.md"):
        (tmp_path / name).write_text(f"This is {name}.")
    with pytest.warns(PsylmWarning, match="kind of c.docx,"):
        assert corpus(tmp_path) == ["This is b.md.", "This is wiki_00."]


def test_a_merged_cell_holds_for_each_of_its_rows_in_either_kind_of_workbook(tmp_path):
    new, old = openpyxl.Workbook(), xlwt.Workbook()
    sheet = old.add_sheet("Items")
    for number, row in enumerate([["item", "text"], [7, "Go."], [None, "Stay."]]):
        new.active.append(row)
        sheet.write(number, 1, row[1])
    new.active.merge_cells("A2:A3")
    sheet.write(0, 0, "item")
    sheet.write_merge(1, 2, 0, 0, 7)
    for book, name in ((new, "t.xlsx"), (old, "t.xls")):
        book.save(tmp_path / name)
        assert contents(tmp_path / name) == [["7", "Go."], ["7", "Stay."]]
        assert corpus(tmp_path / name) == ["Go.", "Stay."]


@pytest.mark.parametrize("name", ["x.xls", "x.ods", "x.html", "x.xlsx.gz"])
def test_a_format_that_psylm_cannot_write_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="cannot write the format"):
        write_table(pd.DataFrame({"text": ["Go."]}), tmp_path / name)


def test_the_limits_count_what_a_file_holds_and_not_its_packed_size(
    tmp_path, monkeypatch
):
    (file := tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode() * 1000))
    with monkeypatch.context() as patch, pytest.raises(InputError, match="2,000 char"):
        patch.setattr(decoding, "MAX_CHARACTERS", 2000)
        contents(file)
    monkeypatch.setattr(reading, "MAX_CELLS", 100)
    with pytest.raises(InputError, match="100 cells"):
        contents(file)


@pytest.mark.parametrize(
    "saved",
    [
        '"item" "text"\n"1" 1 "Go."\n"2" 2 "He said \\"no\\" twice, \\"no\\""\n',
        '"item","text"\n"1",1,"Go."\n"2",2,"He said \\"no\\" twice, \\"no\\""\n',
        '"text"\n"1" "Go."\n"2" "He said \\"no\\" twice, \\"no\\""\n',
        '"text"\n"Go."\n"He said \\"no\\" twice, \\"no\\""\n',
        'Go.\r\n"He said ""no"" twice, ""no"""\r\n',
    ],
)
def test_quotation_marks_come_back_from_r_and_from_a_spreadsheet(tmp_path, saved):
    (tmp_path / "t.txt").write_bytes(saved.encode())
    texts = read_table(tmp_path / "t.txt", ["text"]).texts("text")
    assert texts == ["Go.", 'He said "no" twice, "no"']


def test_r_s_missing_text_is_no_word(tmp_path):
    (tmp_path / "t.csv").write_text('"item","text"\n"NA",NA\n"2","a,NA,b"\n')
    assert contents(tmp_path / "t.csv") == [["NA", ""], ["2", "a,NA,b"]]


def test_an_eye_tracker_s_xls_is_text_and_a_cell_is_as_it_was_typed(tmp_path):
    (tmp_path / "t.xls").write_bytes("item\ttext\n1\tGo.\n".encode("utf-16"))
    assert contents(tmp_path / "t.xls") == [["1", "Go."]]
    book = openpyxl.Workbook()
    for row in (["item", "text"], [0.5, time(9, 30)], [1, "a_x000D_\nb"]):
        book.active.append(row)
    book.active["A2"].number_format, book.active["B2"].number_format = "0%", "h:mm"
    book.save(tmp_path / "t.xlsx")
    assert contents(tmp_path / "t.xlsx") == [["50%", "9:30"], ["1", "a\nb"]]
    assert read_table(tmp_path / "t.xlsx", ["item"]).numbers("item").tolist() == [
        0.5,
        1,
    ]
