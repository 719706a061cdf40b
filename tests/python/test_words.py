"""What a word is, and how parts become the string that people read, in any script."""

import math
import random
import warnings
from itertools import pairwise

import pandas as pd
import pytest
import regex
import torch
import transformers
from support import CAUSAL, plain_surprisals, score

import psylm
from psylm.errors import InputError, PsylmWarning
from psylm.materials.joining import Joiner

# A bar stands where a table could divide the sentence without a space.
SENTENCES = [
    "She said|, \"|We did|n't like the film|'s sugar-|free ending (|at all|)|.|\"",
    "Er sagte „|nein|“ und ging|, ohne zu grüßen|.",
    "L'|ami d'|Anne arrive|, n'|est-|ce pas|.",
    "¿|Dónde está el «|gato|» de 5|%|?",
    "Он сказал|: «|Я не знаю|»|.",
    "Ο σκύλος|, που γάβγισε|, έφυγε|.",
    "राम घर गया|, और लड़की ने चिट्ठी लिखी|।",
    "هل قرأ الولدُ الكتابَ|، أم لا|؟",
    "הילד קרא את ספר־|הלימוד|.",
    "他|说|：|“|我们|明天|去|北京|买|3|个|iPhone|。|”",
    "太郎|が|「|手紙|」|を|書いた|。",
    "학생이 “|책|”을 읽었다|.",
    "ฉัน|ชอบ|กิน|ข้าวผัด",
    "Ես գիրք կարդացի|։",
    "ልጁ መጽሐፍ አነበበ|።",
]


@pytest.fixture(scope="module")
def forward():
    network = transformers.AutoModelForCausalLM.from_pretrained(CAUSAL)
    tokenizer = transformers.AutoTokenizer.from_pretrained(CAUSAL)
    return lambda text: (
        plain_surprisals(network, [50256, *tokenizer(text)["input_ids"]]).sum()
        / math.log(2)
    )


def cut(text, places):
    return [text[a:b] for a, b in pairwise([0, *sorted(places), len(text)])]


def tables_of(marked, draw):
    """The sentence in parts, in each shape that a table can have."""
    text = marked.replace("|", "")
    seams = [
        len(marked[: m.start()].replace("|", ""))
        for m in regex.finditer("[| ]", marked)
    ]
    letters = [each.start() for each in regex.finditer(r"\X", text)][1:]
    at_seams = cut(text, draw.sample(seams, draw.randint(1, len(seams))))
    anywhere = cut(text, draw.sample(letters, draw.randint(1, 8)))

    def columns(parts):
        return {f"r{n}": [part] for n, part in enumerate(parts)}

    trimmed = [part.strip() for part in at_seams]
    yield columns(trimmed), {"regions": list(columns(trimmed))}
    yield {"w": trimmed}, {"words": "w"}
    yield {"text": ["|".join(anywhere)]}, {"marker": "|"}
    yield {"w": anywhere}, {"words": "w", "separator": ""}
    trimmed = [part.strip() for part in anywhere]
    yield (
        columns(trimmed) | {"s": [text]},
        {"regions": list(columns(trimmed)), "text": "s"},
    )
    yield {"w": trimmed, "s": text}, {"words": "w", "text": "s"}


@pytest.mark.filterwarnings("ignore::psylm.errors.PsylmWarning")
@pytest.mark.parametrize("marked", SENTENCES, ids=range(len(SENTENCES)))
def test_any_parts_give_back_their_string_and_add_up_to_a_plain_pass(
    gpt2, forward, marked
):
    text, draw = marked.replace("|", ""), random.Random(marked)
    whole = forward(text)
    for _ in range(8):
        for rows, shape in tables_of(marked, draw):
            scores = score(gpt2, rows, **shape, straddle="first", cache=True)
            assert set(scores["scored_text"]) == {text}, rows
            assert scores["surprisal"].sum() == pytest.approx(whole, abs=5e-3)


def joined(parts):
    joiner = Joiner()
    string = joiner.join("", parts.split("|"), parts.split("|"), "row 1").string
    with warnings.catch_warnings(record=True, action="always") as caught:
        joiner.report()
    return string, bool(caught)


@pytest.mark.parametrize(
    ("parts", "written"),
    [
        ("We liked a film|'s|ending|.", "We liked a film's ending."),
        ("While he ate|, the dog|barked", "While he ate, the dog barked"),
        ("sugar-|free", "sugar-free"),
        ("up-|to-|date", "up-to-date"),
        ("l'|ami", "l'ami"),
        ("„|nein|“", "„nein“"),
        ("»|nein|«|sagte er", "»nein« sagte er"),
        ("गया|।", "गया।"),
        ("<s>|Birds|sing|.|<eos>", "Birds sing."),
        ("the dogs|'|bones", "the dogs' bones"),
        ("the dogs'|old bones", "the dogs' old bones"),
        ("'That is|all'|and left", "'That is all' and left"),
        ("It costs|$|5|or|5$|each", "It costs $5 or 5$ each"),
        ("a|.45|pistol|for|.NET", "a .45 pistol for .NET"),
        ("Fiyat|%20 arttı", "Fiyat %20 arttı"),
        ("大統領은|美國을|訪問했다", "大統領은 美國을 訪問했다"),
        ("from|-5|on", "from -5 on"),
        ('He said|"Go."|and|"Stay."', 'He said "Go." and "Stay."'),
        ("The word|猫|means cat", "The word 猫 means cat"),
        ("我喜欢|New|York|的|夏天", "我喜欢New York的夏天"),
    ],
)
def test_parts_are_joined_as_the_language_writes_them(parts, written):
    assert joined(parts) == (written, False)


@pytest.mark.parametrize(
    ("parts", "written"),
    [
        ("Saat-|und|Erntezeit", "Saat- und Erntezeit"),
        ("Il est là|?", "Il est là ?"),
        ("Elle a dit|«|je pars|»", "Elle a dit « je pars »"),
        ("Ik ga|'s ochtends weg", "Ik ga 's ochtends weg"),
        ("«|non|»", "«non»"),
        ("sugar|-|free", "sugar - free"),
    ],
)
def test_where_writers_differ_psylm_says_so(parts, written):
    assert joined(parts) == (written, True)


def surprisals(model, rows, **options):
    return score(model, rows, **options)["surprisal"].tolist()


def test_a_position_takes_in_its_word_s_combining_marks(gpt2):
    texts = [
        "लड़की ने चिट्ठी लिखी।",
        "लड़की ने चिट्ठी लिखा।",
        "قرأ الولدُ الكتابَ",
        "قرأ الولدُ الكتابُ",
    ]
    found = surprisals(gpt2, {"text": texts, "n": [4, 4, 3, 3]}, target_position="n")
    assert found == pytest.approx([19.86, 18.76, 28.28, 28.07], abs=0.006)


def test_a_target_is_not_found_inside_a_word_of_any_script(gpt2):
    with pytest.raises(InputError, match="not found as whole words"):
        score(gpt2, {"text": ["राम ने काम किया।"], "t": ["का"]}, target="t")
    rows = {"text": ["राम का काम अच्छा है।"], "t": ["का"], "n": [2]}
    assert surprisals(gpt2, rows, target="t") == surprisals(
        gpt2, rows, target_position="n"
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("他说：“我们明天去北京。”", "他 说： “我们 明天 去 北京。”"),
        ("太郎が 手紙を 書いた。", "太郎が 手紙を 書いた。"),
        ("大統領은 美國을 訪問했다.", "大統領은 美國을 訪問했다."),
        ("ฉันชอบกินข้าว", "ฉัน ชอบ กิน ข้าว"),
        ("A sugar-free cake, didn't he?", "A sugar-free cake, didn't he?"),
    ],
)
def test_words_are_the_user_s_units_or_else_unicode_s(gpt2, text, words):
    found = score(gpt2, [text], level="word", straddle="first")
    assert found["word"].tolist() == words.split()


def test_a_mask_covers_the_rest_of_the_word_and_no_more():
    rows = {
        "text": ["我们明天去北京看长城。", "The boy hurt himself."],
        "t": ["北京", "himself"],
    }
    found = surprisals("FacebookAI/xlm-roberta-base", rows, target="t")
    assert found == pytest.approx([5.675, 5.71], abs=0.006)


def test_the_characters_of_a_chinese_word_do_not_see_each_other():
    model = psylm.load_model("google-bert/bert-base-multilingual-cased")
    words = "我们 明天 去 北京 看 长城 。".split()
    assert surprisals(model, {"w": words}, words="w")[3] == pytest.approx(
        6.95, abs=0.006
    )
    by_unicode = surprisals(model, ["".join(words)], level="word")
    assert by_unicode[3] == pytest.approx(6.95, abs=0.006)
    assert sum(by_unicode) == pytest.approx(
        surprisals(model, ["".join(words)])[0], abs=1e-3
    )


def test_a_contraction_is_masked_as_one_word(bert):
    tokenizer = bert.tokenizer
    ids = torch.tensor([tokenizer("We didn't go.")["input_ids"]])
    masked = ids.clone()
    masked[0, 2:5] = tokenizer.mask_token_id
    network = transformers.AutoModelForMaskedLM.from_pretrained(bert.name)
    with torch.no_grad():
        expected = -network(masked).logits[0, 2].log_softmax(-1)[ids[0, 2]]
    found = surprisals(bert, ["We didn't go."], level="token", unit="nats")
    assert found[1] == pytest.approx(expected.item(), abs=1e-3)


def test_marked_text_is_scored_as_typed(gpt2):
    found = score(gpt2, ["She stirred her tea with a *spoon*."], marker="*")
    assert found["surprisal"].iloc[2] == pytest.approx(3.56, abs=0.006)
    with pytest.warns(PsylmWarning, match="reads 'The dogbarked.'.*--separator"):
        score(gpt2, ["The dog|barked."], marker="|", straddle="first")
    found = score(gpt2, ["The dog|barked."], marker="|", separator=" ")
    assert set(found["scored_text"]) == {"The dog barked."}


def test_regions_may_spell_the_text_of_a_target(gpt2):
    rows = pd.DataFrame(
        {"a": ["The boy"], "b": ["hurt himself"], "c": ["."], "t": ["himself"]}
    )
    whole = {"text": ["The boy hurt himself."], "t": ["himself"]}
    found = surprisals(gpt2, rows.to_dict("list"), regions=["a", "b", "c"], target="t")
    assert found == surprisals(gpt2, whole, target="t")
