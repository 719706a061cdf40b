"""Stream the texts of a corpus, from files of many kinds, in constant memory."""

import tarfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

from psylm.errors import InputError, SetupError, suggest, warn
from psylm.tables.decoding import check_is_text, decoded, ending, explained, unpacked
from psylm.tables.delimited import SAMPLE_LINES, holds_lines, read_delimited
from psylm.tables.labels import as_typed, fold
from psylm.tables.reading import JSON_LINES, PLAIN, Record, json_records, parquet_file
from psylm.tables.rows import Rows, column_names
from psylm.tables.workbooks import WORKBOOKS, is_workbook, read_workbook

HUB_PREFIX = "hf:"
PIECE_CHARACTERS = 100_000  # A tenth of what spaCy takes at once.
WRAPPED_WIDTH = 55
PROSE = (*PLAIN, ".md")
DELIMITED = (".csv", ".tsv")
READABLE = (*PROSE, *DELIMITED, *JSON_LINES, ".conllu", ".tar", ".tgz")
ON_DISK_ONLY = (".parquet", *WORKBOOKS)
TAR_MAGIC = slice(257, 262)


class Document(NamedTuple):
    """A paragraph, a row's text or, if `parsed`, one sentence in CoNLL-U."""

    id: str
    text: str
    parsed: bool = False


@dataclass(frozen=True)
class Source:
    """Files, folders or `hf:dataset[:config[:split]]`, and how to read them."""

    paths: Sequence[str | Path]
    text: str = "text"
    id: str | None = None
    encoding: str | None = None
    one_sentence_each: bool = False
    header: bool = True

    def files(self) -> list[Path | str]:
        return [file for path in self.paths for file in _files(path)[0]]

    def documents(self) -> Iterator[Document]:
        for path in self.paths:
            files, skipped = _files(path)
            _warn_of_skipped(skipped, path)
            for file in files:
                with explained(file, self.encoding):
                    for document in self._file(file):
                        yield document._replace(text=as_typed(document.text))

    @property
    def _columns(self) -> list[str]:
        return [self.text, *filter(None, [self.id])]

    def _file(self, file: Path | str) -> Iterator[Document]:
        if isinstance(file, str):
            yield from self._texts(_hub_records(file), file)
        elif ending(file.name) == ".parquet":
            batches = parquet_file(file).iter_batches(batch_size=1000)
            rows = chain.from_iterable(batch.to_pylist() for batch in batches)
            yield from self._texts(enumerate(rows, start=1), file.name)
        elif is_workbook(file):
            sheet = read_workbook(file, self._columns, sheet=None, header=self.header)
            yield from self._texts(_records(sheet), file.name)
        else:
            with file.open("rb") as stream:
                yield from self._stream(stream, file.name, archived=False)

    def _stream(self, raw: IO[bytes], name: str, archived: bool) -> Iterator[Document]:
        stream, kind = unpacked(raw, name), ending(name)
        # OpenWebText's archives are tar files, named .xz, inside tar files.
        if stream.peek(TAR_MAGIC.stop)[TAR_MAGIC] == b"ustar":
            yield from self._archive(stream, name)
            return
        text = decoded(stream, self.encoding)
        # Prose may be one line of any length, so it is read in pieces.
        longest = -1 if kind in (*DELIMITED, *JSON_LINES) else PIECE_CHARACTERS
        rest = iter(partial(text.readline, longest), "")
        start = list(islice(rest, SAMPLE_LINES))
        lines = chain(start, rest)
        if not archived and "".join(start[:1]).count("\0") > 1:
            check_is_text(start[0], name, self.encoding)
        if kind in JSON_LINES:
            yield from self._texts(json_records(lines, name), name)
        elif kind == ".conllu":
            yield from _conllu_sentences(lines, name)
        elif kind not in DELIMITED and (
            archived or holds_lines(start, name, self._columns, header=self.header)
        ):
            yield from _lines(lines, name, unwrap=not self.one_sentence_each)
        else:
            options = {"header": self.header, "is_csv": kind == ".csv"}
            table = read_delimited(lines, start, name, self._columns, **options)
            yield from self._texts(_records(table), name)

    def _archive(self, stream: IO[bytes], name: str) -> Iterator[Document]:
        skipped = []
        with tarfile.open(fileobj=stream, mode="r:") as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                inner = Path(member.name).name
                if not member.isfile() or _is_about_corpus(inner):
                    continue
                if ending(inner) in READABLE:
                    content = archive.extractfile(member)
                    assert content is not None
                    yield from self._stream(content, inner, archived=True)
                else:
                    skipped.append(inner)
        _warn_of_skipped(skipped, name)

    def _texts(self, records: Iterable[Record], name: str) -> Iterator[Document]:
        folded = cache(fold)
        for count, (number, record) in enumerate(records, start=1):
            values = {folded(key): value for key, value in record.items()}
            for column in self._columns:
                if folded(column) not in values:
                    raise InputError(
                        f"{name}, row {number} has no {column!r}. "
                        f"{suggest(column, record)} "
                        "Name the columns with --text and --id."
                    )
            label = str(values[folded(self.id)]) if self.id else f"{name}:{count}"
            for piece in _pieces(str(values[folded(self.text)] or "")):
                yield Document(label.strip(), piece)


def _records(rows: Rows) -> Iterator[Record]:
    names = column_names(rows.names)
    return ((n, dict(zip(names, cells, strict=True))) for n, cells in rows.body)


def _files(path: str | Path) -> tuple[Sequence[Path | str], list[str]]:
    """The files to read, and the names of those of a folder that cannot be read."""
    if str(path).startswith(HUB_PREFIX):
        return [str(path)], []
    if not (path := Path(path)).exists():
        raise InputError(f"{path} is not a file or folder. Check the name.")
    if not path.is_dir():
        return [path], []
    inside = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and not any(map(_is_about_corpus, file.relative_to(path).parts))
    ]
    kinds = (*READABLE, *ON_DISK_ONLY)
    if not (files := [file for file in inside if ending(file.name) in kinds]):
        raise InputError(
            f"{path} holds no file that ends in {', '.join(filter(None, kinds))}. Name "
            "its files one by one to have them read as plain text."
        )
    return files, [file.name for file in inside if ending(file.name) not in kinds]


def _is_about_corpus(name: str) -> bool:
    return name.upper().startswith((".", "README", "LICENSE", "LICENCE"))


def _warn_of_skipped(names: Sequence[str], place: object) -> None:
    if names:
        more = f" and {len(names) - 3:,} more" if names[3:] else ""
        warn(
            f"In {place}, psylm does not know the kind of {', '.join(names[:3])}"
            f"{more}, and leaves that out. A file that you name is read as plain text."
        )


def _cut(text: str) -> int:
    """Where to end a piece: at a line, a sentence or a word, if there is one."""
    cuts = (text.rfind(mark, 0, PIECE_CHARACTERS) + 1 for mark in ("\n", ". ", " "))
    return next(filter(None, cuts), PIECE_CHARACTERS)


def _pieces(text: str) -> Iterator[str]:
    while len(text) > PIECE_CHARACTERS:
        cut = _cut(text)
        yield text[:cut]
        text = text[cut:]
    if text.strip():
        yield text


def _lines(lines: Iterable[str], name: str, unwrap: bool) -> Iterator[Document]:
    """Each line, or with `unwrap` each paragraph: a line that stops in mid-sentence
    goes on in the next, unless that starts with a capital after a short line."""
    number, first, held = 1, 1, ""
    for line in lines:
        line = line.replace("\0", " ")
        if held.endswith("\n") and not (unwrap and _continues(held, line)):
            yield from (Document(f"{name}:{first}", piece) for piece in _pieces(held))
            held = ""
        first = first if held else number
        held = held[:-1] + " " + line if held.endswith("\n") else held + line
        if len(held) > PIECE_CHARACTERS:
            yield Document(f"{name}:{first}", held[: _cut(held)])
            held = held[_cut(held) :]
        number += line.endswith("\n")
    yield from (Document(f"{name}:{first}", piece) for piece in _pieces(held))


def _continues(held: str, line: str) -> bool:
    ending = held.rstrip()[-1:]
    open_ended = ending.isalnum() or ending in (",", ";", "-")
    return (
        open_ended
        and bool(line.strip())
        and (line.lstrip()[0].islower() or len(held) > WRAPPED_WIDTH)
    )


def _hub_records(name: str) -> Iterator[Record]:
    try:
        from datasets import load_dataset
    except ImportError:
        raise SetupError(
            f"Streaming {name} needs a package: pip install datasets"
        ) from None
    dataset, config, split, *_ = [*name.removeprefix(HUB_PREFIX).split(":"), "", ""]
    try:
        rows = load_dataset(
            dataset, config or None, split=split or "train", streaming=True
        )
    except (ValueError, LookupError, OSError) as error:
        raise InputError(f"Cannot read {name}: {error}") from None
    return enumerate(rows, start=1)


def _conllu_sentences(lines: Iterable[str], name: str) -> Iterator[Document]:
    block: list[str] = []
    label = ""
    for number, line in enumerate(_ended(lines), start=1):
        if line.startswith("# sent_id"):
            label = line.partition("=")[2].strip()
        if line.strip() and not line.startswith("#") and line.count("\t") != 9:
            raise InputError(
                f"{name}, row {number} does not have CoNLL-U's ten columns. Correct it."
            )
        if line.strip():
            block.append(line)
        elif block:
            yield Document(
                label or f"{name}:{number - len(block)}", "".join(block), parsed=True
            )
            block, label = [], ""


def _ended(lines: Iterable[str]) -> Iterator[str]:
    yield from lines
    yield ""
