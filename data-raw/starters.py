"""Write the tables of the starter studies. Their items are model-written.

./run exec python data-raw/starters.py
"""

import random
from pathlib import Path

import pandas as pd

STARTERS = Path(__file__).parent.parent / "inst/extdata/starters"

DATIVES = {
    "gave": [("Ann", "a book"), ("The coach", "a whistle")],
    "sent": [("Tom", "a letter"), ("The bank", "a card")],
    "showed": [("Maria", "a photo"), ("The guide", "a map")],
    "offered": [("Paul", "a drink"), ("The firm", "a job")],
    "handed": [("Lucy", "a towel"), ("The clerk", "a form")],
    "sold": [("Omar", "a bicycle"), ("The farmer", "a horse")],
    "brought": [("Nina", "a sandwich"), ("The nurse", "a blanket")],
    "lent": [("Sam", "a ladder"), ("The library", "a laptop")],
}
RECIPIENTS = {"pronoun": "him", "long": "the tall man from next door"}

GARDEN_PATHS = [
    ("While the man hunted", "the deer", "ran", "into the woods."),
    ("As the chef stirred", "the soup", "boiled", "over the rim."),
    ("When the girl called", "the dog", "came", "to the gate."),
    ("After the guests left", "the house", "seemed", "very quiet."),
    ("While the band played", "the song", "echoed", "through the hall."),
    ("As the woman read", "the letter", "slipped", "from her hand."),
    ("Before the boy washed", "the car", "was", "covered in mud."),
    ("When the army attacked", "the town", "fell", "within a day."),
    ("While the artist painted", "the wall", "began", "to crack."),
    ("After the thief escaped", "the prison", "hired", "more guards."),
    ("As the student wrote", "the essay", "grew", "longer and longer."),
    ("While the baby ate", "the porridge", "went", "cold in the bowl."),
]

if __name__ == "__main__":
    frames = [(verb, *frame) for verb, each in DATIVES.items() for frame in each]
    noise = random.Random(1)
    tables = {
        "choice/stimuli.csv": [
            {
                "item": item,
                "verb": verb,
                "recipient": kind,
                "double_object": f"{subject} {verb} {recipient} {theme}.",
                "prepositional": f"{subject} {verb} {theme} to {recipient}.",
            }
            for item, (verb, subject, theme) in enumerate(frames, start=1)
            for kind, recipient in RECIPIENTS.items()
        ],
        "regions/stimuli.csv": [
            {
                "item": item,
                "punctuation": kind,
                "sentence": " | ".join([opening + mark, *rest]),
            }
            for item, (opening, *rest) in enumerate(GARDEN_PATHS, start=1)
            for kind, mark in (("comma", ","), ("none", ""))
        ],
        "reading-times/words.csv": [
            {
                "sentence": item,
                "position": position,
                "word": word,
                "placeholder_time": noise.randint(250, 450),
            }
            for item, (opening, *rest) in enumerate(GARDEN_PATHS, start=1)
            for position, word in enumerate(
                " ".join([opening + ",", *rest]).split(), start=1
            )
        ],
    }
    tables["factorial/stimuli.csv"] = [
        {
            "item": item,
            "condition": f"{filler}_{gap}",
            "opening": "I know",
            "complementizer": filler,
            "clause": f"{subject.replace('The ', 'the ')} {verb}",
            "object": theme if gap == "nogap" else "",
            "recipient": "to the visitor",
            "ending": "last week.",
        }
        for item, (verb, subject, theme) in enumerate(frames, start=1)
        for gap in ("nogap", "gap")
        for filler in ("what", "that")
    ]
    tables["ratings/sentences.csv"] = [
        {"sentence": row[column], "placeholder_rating": noise.randint(10, 70) / 10}
        for row in tables["choice/stimuli.csv"]
        for column in ("double_object", "prepositional")
    ]
    tables["experiment/trials.csv"] = [
        {
            "participant": participant,
            "item": item,
            "punctuation": kind,
            "sentence": " ".join([opening + mark, noun, *rest]),
            "position": len(f"{opening} {noun}".split()) + 1 + region,
            "word": word,
            "region": region,
            "placeholder_time": noise.randint(250, 450),
        }
        for participant in range(1, 7)
        for item, (opening, noun, *rest) in enumerate(GARDEN_PATHS, start=1)
        for kind, mark in [(("none", ""), ("comma", ","))[(item + participant) % 2]]
        for region, word in enumerate(" ".join(rest).split()[:2])
    ]
    for name, rows in tables.items():
        pd.DataFrame(rows).to_csv(STARTERS / name, index=False, lineterminator="\n")
