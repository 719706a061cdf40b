"""Whether a space goes between two pieces of a text, as its language is written."""

from functools import cached_property
from typing import NamedTuple

import regex

from psylm.materials.words import HAN, LETTER, PHRASE_SPACED

WIDE = r"\u3000-\u303f\uff00-\uffef"  # Punctuation that brings its own space.
HAN_LETTER = regex.compile(f"[{HAN}]")
OTHER_LETTER = regex.compile(rf"[^\P{{L}}{HAN}]")
PHRASE_SPACED_LETTER = regex.compile(f"[{PHRASE_SPACED}]")
LAST_LETTER = regex.compile(f"(?r){LETTER.pattern}")
FULL_WIDTH = regex.compile(rf"(?=\p{{P}})[{WIDE}]")
CLOSING = regex.compile(
    r"[\p{M}\p{Pe}\u200c\u200d]|[%‰](?!\d)|"
    r"''$|,(?!\d)|(?=[^\p{ASCII}…])\p{Terminal_Punctuation}"
    r"|[\p{Terminal_Punctuation}…]++(?![\p{L}\p{N}])"
    r"|(?i:n['’]t|['’](s|re|ve|ll|d|m))"
    r"(?![-\p{L}\p{N}]| (ochtend|morgen|middag|avond|nacht)s)"
)
OPENING = regex.compile(r"([\p{Ps}¿¡\u200c\u200d]|``)$")
CURRENCY = regex.compile(r"(^|[\s\p{Ps}])[\p{Sc}#]$")
ELISION = regex.compile(
    r"(?i)(?<![\p{L}'’‘])([cdjlmnst]|\p{L}*qu|aujourd|(a|da|de|ne|su|que|be)ll|un"
    r"|quest|nessun|ciascun|qualcun|sant|senz|anch|tutt|cos|dov|com)['’]$"
)
VOWEL = regex.compile(r"(?i)[aeiouyhàâäéèêëìîïòôöùûüœæ]")
# After a hyphen, these show that the rest of a compound is left out: "Saat- und".
CONJUNCTIONS = """and or nor to und oder bis sowie als wie bzw. en of tot och og eller
    ja tai és vagy i lub""".split()
FRENCH_WORDS = frozenset(
    """je tu il elle nous vous ils elles le la les des du une est sont pas ne que qui
    dans avec pour très où et ce cette sur au aux à ça c' j' l' d' n' qu'""".split()
)
ALSO_NOT_FRENCH = frozenset("tu il le la les des du que qui et ne sur à l' d'".split())
# In Korean, a particle follows the closing mark.
STARTS_QUOTED_WORD = regex.compile(rf"(?!\p{{Hangul}}){LETTER.pattern}")
QUOTES = "\"'“”‘’«»‹›"


class Seam(NamedTuple):
    """`doubtful` if the language also writes it the other way."""

    space: bool
    doubtful: bool = False


class Spacing:
    """The seams of one text, whose `whole` is its parts end to end."""

    def __init__(self, whole: str) -> None:
        self._whole = whole

    def seam(self, left: str, right: str, *, last: bool) -> Seam:
        """`left` is all that is joined so far, and `last` says that nothing follows."""
        a, b = left[-1], right[0]
        if a == "\n":
            return Seam(False)
        plain = (a + b).isascii() and b.isalnum() and (a.isalnum() or a in ".,?!:;")
        if plain and not CLOSING.match(right) and not self._is_han:
            return Seam(True)
        if self._is_unspaced(tail := left[-40:], right):
            return Seam(False)
        if b in "?!;:%" and self._is_french and CLOSING.match(right):
            return Seam(a not in "?!", doubtful=True)
        if CLOSING.match(right) or OPENING.search(tail):
            return Seam(False)
        if CURRENCY.search(tail) and b.isdigit():
            return Seam(False)
        elided = ELISION.search(tail) and VOWEL.match(right)
        if elided and (self._is_french or not _quote_is_open(left[:-1])):
            return Seam(False)
        return (
            self._at_quote(left, right, last) or _at_hyphen(tail, right) or Seam(True)
        )

    def _is_unspaced(self, left: str, right: str) -> bool:
        sides = LAST_LETTER.search(left), LETTER.search(right)
        letters = [each[0] for each in sides if each]
        if FULL_WIDTH.match(left[-1]) or FULL_WIDTH.match(right):
            return self._is_han
        if any(han := [bool(HAN_LETTER.match(each)) for each in letters]):
            korean = regex.search(r"\p{Hangul}", self._whole)
            return self._is_han or not korean and han == [True, True]
        if self._is_han:  # Only two words of another script have a space between them.
            return (
                not (left[-1].isalnum() or left[-1] in ".,?!") or not right[0].isalnum()
            )
        inside = PHRASE_SPACED_LETTER.match(left[-1]) and PHRASE_SPACED_LETTER.match(
            right
        )
        return bool(inside)

    def _at_quote(self, left: str, right: str, last: bool) -> Seam | None:
        a, b = left[-1], right[0]
        if a in QUOTES and _opens(left[:-1], a) and not LETTER.match(left[-2:-1]):
            return self._inside_quote(a)
        if regex.match(r"['’]\p{Ll}{1,2}(?![\p{L}'’])", right) and LETTER.match(a):
            return Seam(True, doubtful=True)  # Welsh attaches 'n, and Dutch does not.
        if b in QUOTES and not STARTS_QUOTED_WORD.match(right, 1):
            if last and not LETTER.search(right) or not _opens(left, b):
                return self._inside_quote(b)
            return Seam(True, b == "'" or b == '"' and self._whole.count(b) % 2 == 1)
        return None

    def _inside_quote(self, mark: str) -> Seam:
        if mark in "«»‹›" and regex.search(r"^[^»]*«\W*\p{Latin}", self._whole):
            spanish = regex.search("[¿¡ñ]", self._whole)
            return Seam(self._is_french, doubtful=not spanish)
        return Seam(False, mark == '"' and self._whole.count(mark) % 2 == 1)

    @cached_property
    def _is_han(self) -> bool:
        """Whether it is Chinese or Japanese, and does not merely cite a word."""
        whole = self._whole
        if whole.isascii() or not (han := len(HAN_LETTER.findall(whole))):
            return False
        hangul = regex.search(r"\p{Hangul}", whole)
        return not hangul and 4 * han >= len(OTHER_LETTER.findall(whole))

    @cached_property
    def _is_french(self) -> bool:
        text = self._whole.lower().replace("’", "'")
        found = FRENCH_WORDS.intersection(regex.findall(r"\p{L}+'?", text))
        return len(found) > 1 and bool(found - ALSO_NOT_FRENCH)


def _opens(before: str, mark: str) -> bool:
    """Whether a quotation mark after this text opens a quotation. The same mark opens
    one in English and closes one in German, so the earlier marks decide."""
    if mark == '"':
        return before.count(mark) % 2 == 0
    if mark == "'":
        return not _quote_is_open(before) and not before.endswith("s")
    if mark in "«»‹›":
        earlier = regex.search("[«»]" if mark in "«»" else "[‹›]", before)
        return not earlier or earlier[0] == mark
    if mark in "‘’":
        return mark == "‘" and before.rfind("‚") <= before.rfind("‘")
    if mark == "“":
        return before.rfind("„") <= max(before.rfind("“"), before.rfind("”"))
    return "“" not in before and "„" not in before and before.count("”") % 2 == 0


def _quote_is_open(text: str) -> bool:
    marks = regex.findall(r"(?<!\S)(['‘])\S|\S['’](?!\p{L})", text[-2000:])
    return bool(marks and marks[-1])


def _at_hyphen(left: str, right: str) -> Seam | None:
    if regex.search(rf"{LETTER.pattern}[-‐־/]$", left):
        word = right.split()[0].lower()
        return Seam(True, doubtful=True) if word in CONJUNCTIONS else Seam(False)
    if regex.match(r"[-‐]\p{L}", right):
        after_conjunction = left.split()[-1].lower() in CONJUNCTIONS
        return Seam(after_conjunction, doubtful=after_conjunction)
    if regex.search(r"\p{L}—$", left):
        return Seam(False, doubtful=True)
    return Seam(True, doubtful=True) if right in ("-", "/") else None
