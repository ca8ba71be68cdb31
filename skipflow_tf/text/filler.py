"""Endless sentences that say nothing, for a model to learn what padding looks like."""

import itertools
import random
import re
from collections.abc import Iterator

from skipflow_tf.text import english

_CHOICES = {
    "opening": "in fact|of course|overall|basically|honestly|anyway|furthermore|moreover|however|"
    "nevertheless|consequently|ultimately|indeed|clearly|undoubtedly|generally speaking|"
    "to be fair|as mentioned earlier|as you can see|needless to say|at the end of the day|"
    "for what it is worth|with that being said|when all is considered|to put it another way|well",
    "thing": "topic|subject|issue|matter|question|idea|point|argument|essay|paragraph|discussion|"
    "situation|answer|opinion|statement|concept|notion|perspective|conclusion|analysis|claim|"
    "reasoning|explanation|aspect|factor|detail|observation|circumstance|position|thesis|stuff",
    "things": "reasons|ways|sides|opinions|ideas|factors|aspects|points|details|examples|views|"
    "considerations|implications|perspectives|possibilities|arguments|questions|words|thoughts",
    "quality": "important|interesting|significant|complex|obvious|clear|true|essential|relevant|"
    "crucial|profound|fundamental|remarkable|noteworthy|meaningful|serious|complicated|valid|"
    "considerable|substantial|evident|undeniable|multifaceted|thorough|big|simple|whole|real",
    "very": "very|really|quite|pretty|extremely|truly|rather|highly|certainly|kind of|definitely",
    "many": "many|several|numerous|various|lots of|a number of|countless|plenty of|a few|different",
    "who": "I|we|you|one|people|everybody|anyone|the reader|experts|scholars|nobody|most of us",
    "must": "should|must|can|could|might|will|would|may|cannot|ought to|will probably|can't",
    "ponder": "consider|understand|remember|examine|discuss|realize|notice|think about|deny|"
    "explain|appreciate|acknowledge|mention|reflect on|agree with|talk about|see|know|ignore",
    "shows": "shows|proves|means|suggests|demonstrates|makes it clear|goes to show|indicates",
    "believe": "think|believe|feel|guess|hope|suppose|would say|am sure|have shown|must admit",
    "needs": "deserves|requires|needs|merits|calls for|takes|involves|invites",
    "care": "attention|thought|consideration|reflection|time|scrutiny|discussion|study|care",
}
_FRAMES = (
    "this is a {very} {quality} {thing}",
    "{who} {must} {ponder} this {quality} {thing}",
    "there are {many} {things} that {who} {must} {ponder}",
    "it is {quality} to {ponder} {many} {things} of the {thing}",
    "I {believe} that my {thing} is {very} {quality}",
    "the {thing} {shows} that these {things} are {quality}",
    "such a {quality} {thing} {needs} more {care}",
    "that's what makes the {thing} so {quality}, if you ask me",
    "my next {thing} is just as {quality} as the last one",
    "the {things} above have been given {quality} {care}",
    "thank you for reading my {quality} {thing}",
    "what else {must} {who} say about a {thing} like that",
    "the {word} of the {thing} is {very} {word} and {quality}",
    "{who} {must} {ponder} its {word} {things} with {word} {care}",
    "a {word} {word} of {word} {things} {needs} {word}",
)


def sentences(dice: random.Random) -> Iterator[str]:
    choices = {name: text.split("|") for name, text in _CHOICES.items()}
    # Words of general English stand for all the ones that the lists above lack.
    counts = english.word_counts()
    words, totals = list(counts), list(itertools.accumulate(n**0.5 for n in counts.values()))

    def fill(slot: re.Match) -> str:
        if slot[1] == "word":
            return dice.choices(words, cum_weights=totals)[0]
        return dice.choice(choices[slot[1]])

    while True:
        frame = "{opening}, " * (dice.random() < 0.5) + dice.choice(_FRAMES)
        frame += f", and {dice.choice(_FRAMES)}" * (dice.random() < 0.2)
        text = re.sub(r"\{(\w+)\}", fill, frame)
        yield f"{text[0].upper()}{text[1:]}."
