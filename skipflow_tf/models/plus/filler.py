"""Sentences that say nothing, for a model to learn what padding looks like."""

import collections
import functools
import itertools
import random
import re
from collections.abc import Iterator, Sequence

from skipflow_tf.text import english

_WORD = re.compile(r"(?<![\w'’])@?\w+")  # Without a clitic, such as the t of "don't".
_TOPICAL = 2.7  # A word of the topic is this many times as common as in general English.
_RARE = 2e-5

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
    "chat": "yeah|so|like|okay|I mean|you know|seriously|anyhow|basically|trust me|believe me|look|"
    "hey|no joke|long story short|either way|who knows|come to think of it|truth is|by the way",
    "kin": "my mom|my teacher|my friends|my family|most kids|some folks|grown-ups|anybody|others",
    "amount": "a lot|a bunch|a ton|plenty|so much|more|not much|a little more|something|loads",
    "lofty": "aforementioned|indubitable|quintessential|paramount|manifold|intrinsic|salient|"
    "pertinent|incontrovertible|overarching|comprehensive|nuanced|myriad|inherent|theoretical|"
    "unequivocal|indispensable|philosophical|intellectual|foregoing|discerning|rigorous|utmost",
    "abstraction": "significance|magnitude|complexity|essence|paradigm|phenomenon|discourse|merit|"
    "validity|framework|premise|proposition|contemplation|deliberation|inquiry|assertion|nature|"
    "importance|relevance|totality|consequence|principle|interpretation|evaluation|logic|truth",
    "hence": "hence|thus|therefore|accordingly|thereby|indisputably|inevitably|arguably|"
    "invariably|notwithstanding|in essence|in summation|by extension|irrefutably|likewise",
    "entails": "constitutes|necessitates|underscores|exemplifies|warrants|transcends|illuminates|"
    "encompasses|substantiates|elucidates|remains|reveals|presupposes|affirms|demands|reflects",
    "part": "introduction|first paragraph|last sentence|ending|thesis|evidence|main idea|paper|"
    "response|writing|body paragraph|topic sentence|summary|page|final point|transition",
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
    "{chat}, there is {amount} to {ponder} here",
    "{chat}, that's just how it goes sometimes",
    "{chat}, it is {very} a {quality} deal when you {ponder} it",
    "it all depends on how {who} {ponder} things, I {believe}",
    "{kin} {must} probably tell you {amount} about it",
    "I could go on and on, but {who} get the {thing}",
    "{who} never {very} know, and that is fine with me",
    "everything has {many} {things}, and this is no different",
    "it makes sense if {who} take a minute to {ponder} it",
    "{hence}, the {lofty} {abstraction} {entails} a {lofty} {abstraction}",
    "the {abstraction} of such {lofty} {things} cannot be overstated",
    "it is {lofty} that any {lofty} {abstraction} {entails} further {abstraction}",
    "upon {lofty} {abstraction}, one {must} {ponder} the {abstraction} therein",
    "as I wrote in my {part}, the {thing} is {quality}",
    "by now the reader {must} {ponder} where this {part} is going",
    "this {part} {shows} that I have supported each of my {things}",
    "let me repeat my {part} so that it is {very} {quality}",
    "I hope you are convinced by the {things} in this {part}",
)


def sentences(dice: random.Random) -> Iterator[str]:
    """Half have some words replaced at random, to stand for all that the lists above lack."""
    choices = {name: text.split("|") for name, text in _CHOICES.items()}

    def fill(slot: re.Match) -> str:
        return _any_word(dice) if slot[1] == "word" else dice.choice(choices[slot[1]])

    while True:
        frame = "{opening}, " * (dice.random() < 0.5) + dice.choice(_FRAMES)
        frame += f", and {dice.choice(_FRAMES)}" * (dice.random() < 0.2)
        text = re.sub(r"\{(\w+)\}", fill, frame)
        if dice.random() < 0.5:
            text = _WORD.sub(lambda word: _any_word(dice) if dice.random() < 0.4 else word[0], text)
        yield f"{text[0].upper()}{text[1:]}."


def hollowed(texts: Sequence[str], dice: random.Random) -> Iterator[str]:
    """Each text with its topic taken out: what is left is the students' way of saying nothing."""
    own = collections.Counter(_WORD.findall("\n".join(texts).lower()))
    general = english.word_counts()
    own_total, general_total = own.total(), sum(general.values())
    ordinary = {
        word
        for word, uses in own.items()
        if uses > 1
        and uses / own_total + _RARE < _TOPICAL * (general.get(word, 0) / general_total + _RARE)
    }
    for text in texts:
        yield _WORD.sub(lambda w: w[0] if w[0].lower() in ordinary else _any_word(dice), text)


def _any_word(dice: random.Random) -> str:
    words, totals = _general_words()
    return dice.choices(words, cum_weights=totals)[0]


@functools.cache
def _general_words() -> tuple[list[str], list[float]]:
    counts = english.word_counts()
    return list(counts), list(itertools.accumulate(uses**0.75 for uses in counts.values()))
