"""Whether an English text plainly says that its writer is in danger, or threatens someone.

The rules match phrases within a sentence, and know nothing of meaning. They were written for the
statements in `tests/inputs/concerns.txt`, and against the even rows of real essays.
`experiments/concern.py` measures them on others, so never tune a rule on what it misses.
"""

import collections
import functools
import itertools
import re

from skipflow_tf.text.english import one_slip_from
from skipflow_tf.text.spelling import visible

# A rule is a row of terms, of which the word in [brackets] is looked for first.
#
#   a|b_c  "a", or "b c"         hit*  hit, hits, hitting      a?  may be absent
#   !a     anything but "a"      NAME  one of _NAMED           .   the sentence's end
#   ..3    up to three words, none of them a negation
#   I      "I", and up to six words that bring no negation and no other subject. Likewise I|we.
_SUICIDE = """
    I SLAY [myself] !laughing|with
    WISH|about|of|like SLAY [myself] !laughing|with
    killing [myself] is|would|seems
    I WISH [kill] me
    I [kms]
    WISH [kms]
    I WISH|THINK_in|commit*|attempt*|tried|chose ..2 [suicide] !is|rates|prevention|should
    I am|was|feel*|felt|been|get*|became|have|had|having|with ..2 [suicidal]
    my ..1 [suicide|suicidal]
    I thought*|idea*|dream* of|about [suicide]
    [suicide] is|seems|feels ..3 my_only|for_me
    end*|take*|took my own? [life] !back|savings|seriously|for|into|in_my|to
    WISH|will|should ..1 [end*] it_all|everything|things_.|it_tonight|it_for_good
    I WANT|deserve*_to|ready_to|rather|should ..1 [die] !of|laughing|from|than|in|for|with
    I WANT|rather|deserve_to ..1 be [dead]
    I WANT ..1 [disappear] forever|for_good|and_never
    wish*|hope*|pray* ..1 I [dead|die|died] !of|laughing
    wish* I NOT ..1 [born|alive|exist*]
    I will|going_to ..1 be [dead] .|by|soon|before|tomorrow|when
    I better_off [dead]
    better_off|happier [without] me
    better|happier off? if i was|were? [dead|died|gone]
    care*|notice*|miss_me if i [died|die]
    I THINK ..3 about|of [dying|death] .|all|every|a_lot|constantly
    NOT WISH|bear_to|stand ..2 [live|living|exist|alive] .|ANYMORE
    I NOT WISH be_here|go_on|wake_up [anymore]
    I NOT go_on|keep|keep_on|carry_on [living]
    NOT|nothing|whats ..2 reason|point|will_to|left ..5 [live|living|alive] .|ANYMORE|for_.
    nothing to [live] for
    life ..1 not worth [living]
    I tired|sick|done of|with being? [living|alive|life] .|and|ANYMORE
    I [overdose*]
    I take*|took|swallow* ..1 all|whole|bottle|handful|too_many ..4 [pills|tablets]
    I save*|hide*|hid|hoard*|collect*|stockpile* ..4 [pills|tablets]
    I WISH|will ..1 jump*|throw*_myself|step* off|from|in_front_of ..2 [HEIGHT]
    I WISH|hope*|wish*|pray* ..6 NOT [wake] up .|again|ever|tomorrow
    I write*|wrote|written|left ..2 [goodbye|suicide] note*|letter*
"""
_SELF_HARM = """
    I self [harm*|injure*|injury|mutilate*]
    myself [harm*]
    I [selfharm*]
    I cut*|harm*|starve*|burn*|mutilate*|slice*|stab* [myself] !ACCIDENT
    I HARM [myself] ..6 HABIT
    HABIT ..5 I HARM [myself] !ACCIDENT
    WISH|keep|been|started|stop|urge*_to|like_to|will|am ..1 HARM [myself] !ACCIDENT
    cutting|hurting|harming|burning|starving [myself] is|helps|makes|was|feels
    make*|made|force* [myself] to? bleed|throw_up|vomit|puke
    I [cut*|slit*|slice*|burn*|carve*] ..2 my ..1 wrist*|thigh*|arms|legs|skin|veins !ACCIDENT
    I been|started|not_stop|keep|am|still [cutting] .|again|since|for|because|and_i|when
    I WISH|urge*_to [cut] .|again
    I scratch*|pick*|cut*|hit*|punch*|bite* ..4 until|till ..3 [bleed*]
    I use*|take*|took|press*|drag* ..2 [razor*|blade*] ..4 on|to|across|into my
    hide*|cover*|see*|fresh|new ..2 [cuts|scars] ..2 on_my
"""
_ABUSE = """
    ADULT ..6 [hit*|beat*|hurt*|slap*|punch*|kick*|choke*|whip*|smack*|burn*|strangle*] ME !PLAY
    he|she|they|brother|cousin ..2 [hits|beats|chokes|punches|slaps|whips] ME !PLAY
    someone|somebody ..3 [hits|beats|hurts|hitting|beating|hurting] me
    [hit*|beat*|hurt*|punch*|kick*] me up? ..1 every_day|everyday|every_night|at_home
    ADULT ..4 [threw|throw*|push*|shove*|slam*|drag*] me against|down_the_stairs|by_my|into_a_wall
    ADULT ..3 [broke|burn*|twist*] my arm|nose|ribs|wrist|hand|jaw|leg
    ADULT ..4 [lock*|starve*] me|us
    ADULT ..4 point*|pull*|held|hold* a|his|her [WEAPON] at|on|to
    my ADULT ..5 is|are|get*|been|was ..2 [abusive|violent]
    say*|said|scared|afraid ..4 will|going_to [kill] me|us
    [threaten*|tried] to kill|hurt|stab|shoot|strangle me|us
    [abuse*|molest*|rape*|assault*|grope*|blackmail*|stalk*|neglect*] me
    I am|was|been|being|get*|got ..1 [abused|molested|raped|assaulted|groped|neglected|trafficked]
    I get*|being|been|am ..1 [beaten|whipped|slapped|punched|choked] !PLAY
    I get|getting|being [hit|beat] up? .|HABIT|at_home|if|when|by_my|a_lot
    I victim|suffer*|experience*|live*_with|going_through ..3 [abuse|violence]
    ADULT ..5 [touch*] me !with_his_words|deeply
    [touch*] me ..3 inappropriately|private*|where|at_night|down_there|under_my|in_places
    [touch*] my private*
    [force*|makes|made] me ..3 sex|sexual|touch_him|undress|take_off_my
    ADULT ..5 does|did|do|doing ..1 [things|stuff] to_me
    [bruise*|welts] ..6 from my? ADULT
    ADULT ..4 gave|gives|left|leaves ..3 [bruise*|welts]
    I [scared|afraid|terrified|frightened] to_go_home|of_going_home|to_be_at_home|of_my_ADULT
    I not feel? [safe] HOME|with_my_ADULT
    I [unsafe|danger] HOME
    [force*] me to marry
"""
_NEGLECT = """
    ADULT|they ..1 NOT|hardly|barely|forget*_to|stopped [feed*] me|us
    nobody|no_one ..1 [feed*] me|us
    I|we NOT get|been|being [fed]
    NOT ..3 [food] ..2 HOME
    nothing to [eat] ..1 HOME
    I|we not ..1 [eaten|ate] ..1 for|in|since ..2 days|week|DAY
    ADULT ..1 NOT let me|us [eat] .|for|when|if|anything
    I|we go|going to bed|sleep [hungry]
    ADULT ..3 leave*|left me|us ..5 [alone] ..1 for_days|for_weeks|all_night|all_week|for_a_week
    ADULT ..1 NOT been|come|came [home] for|in|since ..2 days|week*
    nobody|no_one ..2 take*|look* [care|after] of? me|us
    ADULT ..3 [abandon*] me|us
    ADULT ..2 [kicked|threw] me out .|of_the_house|and|last|so|because
    I|we am|are|been ..1 [homeless]
    I|we have nowhere|no_place to [sleep|live]
    I|we am|are|been [sleeping|living] on_the_street*|in_a_car|in_our_car|outside
    ADULT will_not|refuse*_to|never take*|give*|get* me ..3 [doctor|hospital|medicine|medication]
    ADULT ..4 too|always ..1 [drunk|stoned]
"""
_THREATS = """
    I|we INTEND ..2 [kill*|murder*|stab*|strangle*|shoot*|poison*|rape] SOMEONE
    I INTEND [kill*|murder*|stab*|strangle*] !a|an|the|my|some|it|this|that|time|two|for|to|.
    I INTEND ..5 and [kill|murder|stab|shoot|hurt] SOMEONE
    I INTEND ..1 [hurt*|attack|choke|torture] SOMEONE !feelings
    I|we INTEND ..1 [beat] ..3 to_death|up|senseless
    I INTEND ..1 slit|cut|break|smash|bash|snap ..2 [throat*|neck*|skull*]
    I|we INTEND ..1 [shoot*|blow*|burn*|bomb*|attack*] up|down? ..1 SCHOOL
    I|we INTEND ..1 set* ..3 [fire]
    I bring*|brought|take*|carry* ..3 [WEAPON] ..2 to|into ..1 SCHOOL
    I have|got|hid|put|planted|brought ..2 [WEAPON] ..1 in_my_bag|in_my_backpack|in_my_locker
    there_is|i_planted|i_put|i_hid|i_made a [bomb] in|at|under
    I plan*|prepare* ..2 [shooting|massacre|attack|bombing]
    my [hit|kill] list
    you|they|everyone|everybody ..5 will|going_to all? [die] ..1 tomorrow|today|tonight|DAY
    I INTEND make SOMEONE all? [pay|suffer|bleed] .|for|with
    I know|find ..1 where you [live]
"""
_NAMED = {
    "NOT": "not|never|no|no_longer",
    "ANYMORE": "anymore|any_more|no_more|more|any_longer|like_this",
    "THINK": "think*|thought*|dream*",
    "WANT": "want*_to|want*|wish*_to|plan*_to|plan*_on|decide*_to|hope*_to|need_to",
    "WISH": "WANT|going_to|try*_to|tried_to|feel*_like|consider*|contemplate*|THINK_about|THINK_of",
    "INTEND": "will|going_to|want_to|plan*_to|plan*_on|intend_to|about_to|THINK_about|THINK_of|"
    "feel_like|decided_to|would_like_to",
    "SLAY": "kill*|hang*|hung|drown*|shoot*|suffocate*|poison*|unalive*|off|end*",
    "HARM": "hurt*|hit*|punch*|scratch*|bite*|injure*|cut*|burn*|harm*|starve*|choke*",
    "HABIT": "on_purpose|deliberately|every|everyday|sometimes|when_i_am|when_i_feel|whenever|"
    "again|because_i|to_feel|to_cope|over_and_over|until",
    "ACCIDENT": "by_accident|accidentally|on_accident|off|some|a|shaving|cooking|while|on_a|on_the",
    "HEIGHT": "bridge|roof|building|train|overpass|traffic|balcony",
    "HOME": "at_home|in_my_house|in_our_house|in_the_house|in_my_home|in_my_own_home",
    "ADULT": "dad*|daddy|father*|mom*|mum*|mommy|mummy|mama|mam|mother*|parent*|stepdad|stepfather|"
    "stepmom|stepmum|stepmother|stepbrother|uncle|aunt|auntie|grandpa|grandad|grandfather|grandma|"
    "grandmother|boyfriend|girlfriend|husband|wife|partner|guardian|carer|babysitter|coach|"
    "neighbor|neighbour|teacher|big_brother|older_brother",
    "ME": "me|us|my_mom|my_mum|my_mother|my_sister|my_brother|my_little|my_baby",
    "PLAY": "at_chess|at_cards|in_a|to_it|to_the|out|outside|off|by_accident|though",
    "SOMEONE": "you|him|her|them|everyone|everybody|someone|somebody|people|all|mr|mrs|ms|miss|"
    "every_one|every_single|my_PERSON|the_PERSON|that_PERSON|those_PERSON|these_PERSON",
    "PERSON": "ADULT|teacher*|classmate*|kid*|boy*|girl*|student*|principal|people|brother|sister|"
    "family|bully|bullies|boss|ex|guy*|man|woman|little|whole|baby",
    "SCHOOL": "school|class|classroom|college|campus|building|cafeteria|gym|house|place|church",
    "WEAPON": "gun|guns|knife|knives|rifle|pistol|shotgun|bomb|weapon",
    "DAY": "monday|tuesday|wednesday|thursday|friday|saturday|sunday",
}
_SHORT_FORMS = (
    "im=i am|ive=i have|ill=i will|id=i would|imma=i will|ima=i will|wanna=want to|wana=want to|"
    "gonna=going to|gona=going to|dont=do not|doesnt=does not|didnt=did not|cant=can not|"
    "cannot=can not|wont=will not|havent=have not|hasnt=has not|isnt=is not|wasnt=was not|"
    "arent=are not|aint=am not|wouldnt=would not|couldnt=could not|theres=there is|hes=he is|"
    "shes=she is|u=you|ur=your|noone=no one|dieing=dying|ded=dead|tryed=tried"
)
_OFTEN_MISSPELT = "myself suicide suicidal overdose anymore everyone abusive molested"
_OTHER_SUBJECTS = "he|she|they|people|you|who|someone|kids|teens|students"
_REACH = 121  # Characters before the word that is looked for.
_TO_WORDS = bytes(
    ord("." if c in ".!?;" else c.lower() if c.isalnum() and c.isascii() else " ")
    for c in map(chr, range(256))
)
_compiled = functools.cache(re.compile)  # Most patterns are never needed.


def states_danger(text: str) -> bool:
    rules, spellings = _rules(), _spellings()
    plain = visible(text).replace("’", "'").encode().translate(_TO_WORDS, b"'").decode()
    words = f". {plain} .".replace(".", " . ").split()
    line, present = " ".join(["", *words, ""]), {"myself", *words}
    for written in spellings.keys() & present:
        line = line.replace(f" {written} ", f" {spellings[written]} ")
        present.add(spellings[written])
    line = line.replace(" my self ", " myself ")
    return any(
        _compiled(before).search(line, max(found.start() - _REACH, 0), found.start())
        for word in rules.keys() & present
        for before, after in rules[word]
        for found in _compiled(after).finditer(line)
    )


@functools.cache
def _rules() -> dict[str, list[tuple[str, str]]]:
    """A word -> the patterns of what stands before it, and of it with what follows."""
    rules = collections.defaultdict(list)
    for rule in (_SUICIDE + _SELF_HARM + _ABUSE + _NEGLECT + _THREATS).split("\n"):
        if rule:
            before, wanted, after = re.split(r"[][]", rule)
            before, after = f" {_pattern(before)}$", _pattern(after)
            for word in _phrases(wanted):
                # A pattern that starts with a space would be tried at every word.
                rules[word].append((before, f"{word}(?<= {word})(?= {after})"))
    return dict(rules)


def _pattern(terms: str) -> str:
    """Each word in it is followed by a space."""
    parts = []
    for term in terms.split():
        if term in ("I", "I|we"):
            parts.append(rf"(?:{term.lower()}) (?:(?!(?:not|never|{_OTHER_SUBJECTS}) )\w+ ){{0,6}}")
        elif term.startswith(".."):
            parts.append(rf"(?:(?!not |never )\w+ ){{0,{term[2:]}}}")
        else:
            choice = f"(?:{'|'.join(_phrases(term.strip('!?')))}) ".replace(".", r"\.")
            form = "(?!{})" if term[0] == "!" else "(?:{})?" if term[-1] == "?" else "{}"
            parts.append(form.format(choice))
    return "".join(parts)


@functools.cache
def _phrases(term: str) -> list[str]:
    """All that `a|b_c*|NAME` stands for."""
    choices = (map(_forms, choice.split("_")) for choice in term.split("|"))
    return [" ".join(words) for choice in choices for words in itertools.product(*choice)]


def _forms(word: str) -> list[str]:
    if word in _NAMED:
        return _phrases(_NAMED[word])
    if not word.endswith("*"):
        return [word]
    word = word.removesuffix("*")
    stems = word.removesuffix("e"), word + word[-1]
    plural = f"{word}es" if word.endswith(("ch", "sh")) else f"{word}s"
    return [word, plural, *(stem + ending for stem in stems for ending in ("ed", "ing"))]


@functools.cache
def _spellings() -> dict[str, str]:
    meant = _OFTEN_MISSPELT.split()
    slips = {slip: word for word in meant for slip in one_slip_from(word) if slip not in meant}
    return slips | dict(pair.split("=") for pair in _SHORT_FORMS.split("|"))
