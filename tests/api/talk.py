"""Made-up text to search among."""

import random

SMALL_TALK = [
    ("My train was late again this morning", "That is annoying. How long did you wait?"),
    ("Can you fix this SQL join for me?", "Use a left join, so that empty orders stay."),
    ("I started learning the cello", "What a warm instrument to choose."),
    ("The boiler makes a knocking noise", "It may be limescale in the heat exchanger."),
    ("We watched a documentary about whales", "Which species did it follow?"),
    ("I need a gift for a colleague who is retiring", "A framed team photo is a safe choice."),
    ("My tax return is due soon", "Gather the receipts first."),
    ("The tomato plants have yellow leaves", "They may be getting too much water."),
    ("I can't decide between two laptops", "Tell me what you would use it for."),
    ("Our team won the pub quiz", "Congratulations!"),
    ("Please shorten this cover letter", "Here is a version of half the length."),
    ("I keep waking up at four", "Try leaving the phone in another room."),
]


def filler(characters, seed=0):
    """Dull sentences, to about this length."""
    rng = random.Random(seed)
    subjects = ["The committee", "Each department", "The report", "A later review", "The schedule"]
    verbs = ["considered", "listed", "postponed", "summarised", "approved"]
    objects = ["the quarterly figures", "several minor items", "the usual procedure", "its agenda"]
    sentences = []
    while characters > 0:
        sentences.append(f"{rng.choice(subjects)} {rng.choice(verbs)} {rng.choice(objects)}.")
        characters -= len(sentences[-1]) + 1
    return " ".join(sentences)
