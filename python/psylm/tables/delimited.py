"""Tables saved as text: which separator and quotes they use, or whether a file is a
plain list of lines. The csv module does the parsing."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from psylm.errors import InputError
from psylm.tables.labels import fold
from psylm.tables.rows import (
    NO_HEADER,
    Header,
    Row,
    Rows,
    filled,
    find_header,
    under_header,
)

SEPARATORS = "\t;, "  # With a single column, the first keeps a sentence's commas whole.
SAMPLE_LINES = 200
MOST = 0.9
ESCAPED_QUOTE = re.compile(r'\\"(?!"(?!$|[\t;, ])|$)')
NUMBER = re.compile(r"-?[\d.]+")

csv.field_size_limit(2**31 - 1)


class Cut(NamedTuple):
    """The first rows of a file, cut at one separator."""

    separator: str
    header: Header
    rows: list[list[str]]  # From the header on, without the empty ones.
    first_line: str

    @property
    def quotes_header(self) -> bool:
        cell = '"[^"]*"'
        pattern = f"{cell}({self.separator}+{cell})*"
        return bool(re.fullmatch(pattern, self.first_line.strip()))

    @property
    def has_row_names(self) -> bool:
        """R's write.table() gives its row names no header."""
        header, *body = self.rows or [[]]
        longer = bool(body) and all(len(cells) == len(header) + 1 for cells in body)
        numbered = self.separator in "\t " and all(row[0].isdigit() for row in body)
        quoted = self.quotes_header and len(header) > 1
        return longer and (
            numbered and (len(header) > 1 or self.quotes_header) or quoted
        )

    @property
    def is_table(self) -> bool:
        """Whether the rows are too regular to be sentences."""
        header, *body = self.rows or [[]]
        if filled(header) < 2:  # R quotes the name of a single column, too.
            return bool(self.header.found and self.quotes_header and body)
        if self.separator == "\t":
            columns = sum(filled(cells) > 1 for cells in self.rows)
            return bool(self.header.found) or columns >= MOST * len(self.rows)
        width = len(header) + self.has_row_names
        even = [cells for cells in body if len(cells) == width]
        if not body or len(even) < MOST * len(body):
            return False
        if self.separator == " ":
            numbers = any(
                all(map(NUMBER.fullmatch, cells)) for cells in zip(*even, strict=True)
            )
            named = not any(map(NUMBER.fullmatch, header))
            return self.quotes_header or len(even) > 1 and numbers and named
        # In a sentence, a space follows a comma.
        tight = not any(cell.startswith(" ") for cell in header[1:])
        return bool(self.header.found) or tight and len(body) > 1


def _reader(
    lines: Iterable[str], separator: str, **dialect: bool
) -> Iterator[list[str]]:
    return csv.reader(
        lines,
        delimiter=separator,
        skipinitialspace=separator == " ",
        strict=dialect.get("strict", False),
        quoting=csv.QUOTE_MINIMAL if dialect.get("quoted", True) else csv.QUOTE_NONE,
    )


def _unescaped(line: str) -> str:
    """R writes \\" for a quotation mark in a text."""
    return ESCAPED_QUOTE.sub('""', line) if "\\" in line else line


def _cut(lines: Sequence[str], separator: str, columns: Sequence[str]) -> Cut:
    # Each line alone, so that a stray quotation mark spoils no other.
    alone = (_unescaped(line).strip(" \n") for line in lines)
    rows = [next(_reader([line], separator), []) for line in alone]
    header = find_header(rows, columns)
    if not header.found:
        # Titles are narrower than the table, and a sentence may be wider.
        widths = [len(cells) for cells in rows if filled(cells)]
        usual = max(widths, key=widths.count, default=0)
        near = (i for i, cells in enumerate(rows) if len(cells) >= max(usual - 1, 2))
        place = next(near, 0) if usual > 1 else 0
        header = Header(0, filled(rows[place]) if rows else 0, place)
    below = [cells for cells in rows[header.place :] if filled(cells)]
    return Cut(separator, header, below, lines[header.place] if lines else "")


def _best_cut(lines: Sequence[str], columns: Sequence[str], header: bool) -> Cut:
    cuts = [_cut(lines, each, columns if header else ()) for each in SEPARATORS]
    *usual, spaced = cuts
    if header and any(cut.header.found for cut in cuts):
        best = max(usual, key=lambda cut: cut.header[:2])
        by_spaces = spaced.header.found > best.header.found or (
            best.header.width == 1 and spaced.has_row_names
        )
        return spaced if by_spaces else best
    if table := next((cut for cut in cuts if cut.is_table), None):
        return table
    if header:
        return max(usual, key=lambda cut: cut.header.width)
    # Without a header, a later column is only there if some separator makes it.
    several = any(re.fullmatch(r"column_(?!1$)\d+", name) for name in columns)
    return next((cut for cut in cuts if several and cut.header.width > 1), cuts[0])


def holds_lines(
    start: Sequence[str], source: str, columns: Sequence[str], *, header: bool
) -> bool:
    """Whether a text file that begins with these lines is a list of texts."""
    start = [line for line in start[:SAMPLE_LINES] if line.strip()]
    cut = _best_cut(start, columns, header)
    if cut.is_table:
        if header and not cut.header.found:
            raise InputError(
                f"{source} is a table of {len(cut.rows[-1])} columns, and none is "
                f"named {columns[0]!r}. Name the column of texts with --text. If the "
                f"table has no header, use {NO_HEADER} and a name such as column_2."
            )
        return False
    if not (header and len(start) > 1 and fold(start[0]) == fold(columns[0])):
        return True
    if fold(columns[0]) == "text" and not any(" " in line.strip() for line in start):
        raise InputError(
            f"{source}, row 1 could be a header, or the first word of a list. If it is "
            f"a word, use {NO_HEADER}. If not, remove it."
        )
    return False


def unquoted(lines: Sequence[str]) -> Sequence[str]:
    """A spreadsheet puts quotation marks around some lines of a list that it saves. It
    shows by doubling those within them."""
    marked = [line.strip() for line in lines if '"' in line]
    saved = all(re.fullmatch(r'"([^"]|"")*"', line) for line in marked)
    if not (saved and any('""' in line[1:-1] for line in marked)):
        return lines
    return [
        line.strip()[1:-1].replace('""', '"') if '"' in line else line for line in lines
    ]


def read_delimited(
    lines: Iterable[str],
    start: Sequence[str],
    source: str,
    columns: Sequence[str],
    *,
    header: bool,
    is_csv: bool,
) -> Rows:
    """`start` holds the first of the `lines`, or all of them."""
    cut = _best_cut(start[:SAMPLE_LINES], columns, header)
    quoted = True
    if cut.quotes_header:
        if cut.separator in "\t " or not _is_csv(start, cut.separator):
            lines = (line.replace('\\"', '""') for line in lines)
        # R quotes every text, so a bare NA is a missing one, and no word.
        marks = f"(^|{cut.separator})NA(?={cut.separator}|$)"
        if any('"' in line for line in start[cut.header.place + 1 :][:SAMPLE_LINES]):
            lines = _without_bare(lines, re.compile(f'("[^"]*")|{marks}'))
    elif cut.separator in "\t " and not (is_csv and cut.header.width == 1):
        quoted = _uses_quotes(start, cut, source)
    rows = _rows(lines, cut, quoted, source)
    if header and cut.has_row_names:
        named = cut.rows[0]
        rows = ((n, ["", *cells] if cells == named else cells) for n, cells in rows)
    return under_header(rows, source, columns, header=header)


def _is_csv(lines: Sequence[str], separator: str) -> bool:
    try:
        return all(True for _ in _reader(lines, separator, strict=True))
    except csv.Error:
        return False


def _without_bare(lines: Iterable[str], missing: re.Pattern[str]) -> Iterator[str]:
    inside = False  # A cell may run over several lines.
    for line in lines:
        odd = line.count('"') % 2 == 1
        if "NA" in line and not (inside or odd):
            line = missing.sub(lambda found: found[1] or f'{found[2]}""', line)
        inside ^= odd
        yield line


def _rows(lines: Iterable[str], cut: Cut, quoted: bool, source: str) -> Iterator[Row]:
    number = 0
    reader = _reader(lines, cut.separator, strict=True, quoted=quoted)
    try:
        for number, cells in enumerate(reader, start=1):
            if _swallows_rows(cells, cut):
                raise InputError(
                    f"{source}, row {number}: a quotation mark opens a cell that runs "
                    "over several rows. Put the cell in double quotes and write the "
                    'mark as "", or save the table as xlsx.'
                )
            yield number, cells
    except csv.Error as error:
        raise InputError(
            f"{source}, row {number + 1}: a quotation mark is misplaced ({error}). "
            'Put the whole cell in double quotes, and write each one inside it as "".'
        ) from None


def _swallows_rows(cells: list[str], cut: Cut) -> bool:
    """In a table of words, `"While` opens a cell, and `man"` closes it rows later."""
    if "\n" not in (row := cut.separator.join(cells)) or len(cells) < 2:
        return False
    borders = re.compile(f"{cut.separator}(?! )")
    return all(len(borders.findall(line)) == len(cells) - 1 for line in row.split("\n"))


def _uses_quotes(lines: Sequence[str], cut: Cut, source: str) -> bool:
    """Whether quotation marks enclose cells, or are part of the texts. Programs quote
    only the cells that hold a quotation mark, a line break, a separator or a comma."""
    if not (marked := [(n, each) for n, each in enumerate(lines, 1) if '"' in each]):
        return False
    if cut.separator == " ":
        return all(line.count('"') % 2 == 0 for _, line in marked)
    cells = [(n, cell) for n, line in marked for cell in line.rstrip("\n").split("\t")]

    def rows_like(pattern: str) -> list[int]:
        return [number for number, cell in cells if re.fullmatch(pattern, cell)]

    doubled, with_comma = rows_like('"[^"]*("".*)+"'), rows_like('"[^"]*[,;][^"]*"')
    typed = rows_like('"[^",;]+"|[^"]+"[^"]+"?[^"]*|"[^"]+"[^"]+')
    try:
        reader = _reader(lines, "\t", strict=True)
        as_typed = any(_swallows_rows(row, cut) for row in reader)
    except csv.Error:
        as_typed = len(lines) != SAMPLE_LINES or bool(typed)
    if (typed or as_typed) and doubled:
        raise InputError(
            f"{source}, row {doubled[0]} doubles its quotation marks, and other rows "
            "do not, so it is unclear which belong to the texts. Save the table as "
            "xlsx or CSV."
        )
    if typed or as_typed:
        return False
    if doubled or not with_comma:
        return True
    bare_comma = re.compile(r'(^|\t)[^"\t]*[^\d"\t],[^"\t]*(\t|$)')
    if any(map(bare_comma.search, lines[cut.header.place :])):
        return False
    if len(with_comma) == 1:
        raise InputError(
            f"{source}, row {with_comma[0]} has a cell in quotation marks, which could "
            "belong to the text or come from a spreadsheet. If they do not belong to "
            "it, remove them. If they do, save the table as xlsx or CSV."
        )
    return True
