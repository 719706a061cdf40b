"""Cues that a clause's verb lacks an object, and that its head is that object."""

from spacy.tokens import Token

from psylm.corpus import word_lists as known
from psylm.corpus.actives import Candidate
from psylm.corpus.animacy import label_animacy
from psylm.corpus.lexicons import transitivity
from psylm.corpus.syntax import (
    NOUNS,
    OBJECT,
    RELATIVE,
    children,
    may_be_head,
    opens_sentence_phrase,
    word_at,
)

FINITE = ("VBZ", "VBD", "VBP", "MD")

Cues = dict[str, float]


def gap_cues(clause: Candidate) -> Cues:
    found = _of_link(clause) | _of_subject(clause) | _of_head(clause)
    return found | _of_verb(clause.verb) | _of_complements(clause.verb)


def _of_link(clause: Candidate) -> Cues:
    head, link, start, _, verb = clause
    label, bare = "" if link is None else link.dep_, link is None
    before = start.nbor(-1)
    others = _main_verbs_elsewhere(clause)
    reports = verb.lemma_.lower() in known.BRIDGE_VERBS
    then_finite = any(word.tag_ in FINITE for word in verb.doc[verb.i + 1 : verb.i + 2])
    return {
        "parsed as relative": verb.dep_ in RELATIVE,
        "parsed as main verb": verb.dep_ == "ROOT",
        "parsed as auxiliary": verb.dep_.startswith("aux"),
        "parsed as participle": verb.dep_ == "acl" and bare,
        "relativizer as object": label in OBJECT,
        "relativizer as subject": label.startswith("nsubj"),
        "that as conjunction": label == "mark",
        "told that": label == "mark" and head.head.lemma_ in known.TELLING_VERBS,
        "no link, head apart": bare and head != before,
        "no link, punctuation": bare and before.is_punct and not before.is_quote,
        "no link, opening phrase": bare and opens_sentence_phrase(head, verb),
        "no link, no main verb": bare and others < 1,
        "then the only main verb": then_finite and others == 1,
        "then a reported verb": then_finite and others > 1 and reports,
    }


def _main_verbs_elsewhere(clause: Candidate) -> int:
    """There is none for "we leave" in "If it rains today we leave"."""
    doc = clause.verb.doc
    before = doc[: clause.head.i]
    verbs = sum(
        word.tag_ in FINITE or word.tag_ == "VB" and word.dep_ == "ROOT"
        for word in [*before, *doc[clause.verb.i + 1 :]]
    )
    return verbs - sum(
        word.tag_ == "WRB" or word.lower_ in known.SUBORDINATORS for word in before
    )


def _of_subject(clause: Candidate) -> Cues:
    head, _, start, subject, verb = clause
    noun = subject.pos_ in NOUNS
    return {
        "pronoun subject": subject.lower_ in known.SUBJECT_PRONOUNS - {"it"},
        "named subject": subject.pos_ == "PROPN",
        "long subject": verb.i - start.i > 6,
        "subject not parsed": noun and subject.head != verb,
        "head inside the subject": noun and head.i >= subject.left_edge.i,
        "bare participle": noun and verb.tag_ == "VBN" and not children(verb, {"aux"}),
    }


def _of_head(clause: Candidate) -> Cues:
    head, link, start, _, verb = clause
    noun, last = head.lemma_.lower(), word_at(start, -1).removesuffix("s")
    marks = [head, *head.lefts]
    taken = verb.lemma_.lower() in known.VERBS_TAKING_ADVERBIAL_HEADS
    adverbial = bool({noun, last} & known.ADVERBIAL_HEADS)
    stated = link is None or link.lower_ == "that"
    compared = any(word.tag_ in ("JJR", "RBR") for word in [*marks, start.nbor(-1)])
    return {
        "adverbial head": adverbial and not taken,
        "adverbial head, taken": adverbial and taken,
        "head takes a statement": stated and noun in known.COMPLEMENT_HEADS,
        "head is no noun": not may_be_head(head),
        "head as subject": head.dep_.startswith("nsubj") and head.head != verb,
        "pronoun head": head.lower_ in known.PRONOUN_HEADS,
        "no link, named head": link is None and head.pos_ == "PROPN",
        "no link, comparative head": link is None and compared,
        "definite head": any(word.lower_ == "the" for word in marks),
        "picked-out head": any(
            word.tag_ in ("JJS", "RBS") or word.lower_ in known.PICKING_WORDS
            for word in marks
        ),
    }


def _of_verb(verb: Token) -> Cues:
    """The verb itself, and the word after it."""
    lemma, rest = verb.lemma_.lower(), verb.doc[verb.i + 1 :]
    particle = bool(rest) and rest[0].dep_ in ("prt", "compound:prt")
    after = rest[particle] if len(rest) > particle else None
    word, tag, pos = (
        (".", ".", "PUNCT") if after is None else (after.norm_, after.tag_, after.pos_)
    )
    helps = verb.head.tag_ in ("VBN", "VB") or verb.head.i < verb.i
    return {
        "transitivity": transitivity(lemma),
        "transitive": lemma in known.TRANSITIVES,
        "intransitive": lemma in known.INTRANSITIVES,
        "have or get": lemma in ("have", "get"),
        "perfect or modal": bool(children(verb, {"aux"})),
        "ever": "ever" in (word_at(verb, -1), word_at(verb, -2)),
        "then its usual preposition": (
            f"{lemma}_{word_at(verb, 1)}" in known.PREPOSITIONAL_VERBS
        ),
        "then the end": word in ".!?;)",
        "then a comma or and": tag == "," or pos == "CCONJ",
        "then a finite verb": tag in FINITE,
        "then a participle": tag in ("VBG", "VBN"),
        "then its main verb": verb.dep_.startswith("aux") and helps,
        "then a preposition": pos == "ADP",
        "then a noun phrase": pos in (*NOUNS, "DET", "PRON", "NUM", "ADJ"),
        "then a statement": word in known.STATEMENT_OPENERS,
        "then not": word == "not",
    }


def _of_complements(verb: Token) -> Cues:
    lemma = verb.lemma_.lower()
    objects = [
        word
        for word in children(verb, OBJECT | {"oprd", "attr"})
        if word.i > verb.i and word.lemma_.lower() not in known.TIME_NOUNS
    ]
    room = bool(objects) and _leaves_room(verb, objects)
    clauses = [
        clause
        for clause in children(verb, {"xcomp", "ccomp"})
        if clause.i > verb.i and clause.pos_ in ("VERB", "AUX")
    ]
    infinitives = [clause for clause in clauses if clause.dep_ == "xcomp"]
    to = word_at(verb, 1) == "to" and verb.nbor().pos_ == "PART"
    inner_gap = any(not children(clause, OBJECT) for clause in infinitives)
    return {
        "object": bool(objects) and not room,
        "object that leaves room": room,
        "adjective complement": bool(children(verb, {"acomp"})),
        "stranded preposition": any(map(_strands_preposition, [verb, *infinitives])),
        "controlled infinitive": to and lemma in known.CONTROL_VERBS,
        "have or used to": to and (lemma == "have" or verb.lower_ == "used"),
        "infinitive with a gap": to and inner_gap,
        "need, with a gap below": to and inner_gap and lemma == "need",
        "reported clause": lemma in known.BRIDGE_VERBS and clauses != infinitives,
    }


def _leaves_room(verb: Token, objects: list[Token]) -> bool:
    """Whether the head is an object beside the overt one: "the letter I sent you"."""
    receivers = [
        word
        for word in children(verb, {"dative", "iobj"})
        if word.i > verb.i and word.pos_ != "ADP"
    ]
    overt, lemma = objects[0], verb.lemma_.lower()
    if len(objects) > 1 or receivers or overt.lower_ == "it":
        return False
    if lemma in known.NAMING_VERBS or overt.dep_ == "oprd":
        return overt.pos_ != "PRON"
    return (
        lemma in known.TWO_OBJECTS
        and label_animacy(overt, "agent", organizations="A").animacy == "A"
    )


def _strands_preposition(verb: Token) -> bool:
    for child in verb.children:
        if child.dep_.startswith("obl") and (
            child.pos_ == "ADP" or child.lower_ in known.RELATIVIZERS
        ):
            return True
        if child.dep_ in ("prep", "dative") and child.pos_ == "ADP":
            if child.i + 1 == len(verb.doc) or (after := child.nbor()).tag_ in FINITE:
                return True
            if after.pos_ == "ADP":  # As in "the talk I spoke at on Monday".
                if after.lower_ != "of" and child.lower_ in known.OFTEN_STRANDED:
                    return True
            elif after.pos_ not in ("DET", "NUM") and not any(child.rights):
                return True
    return False
