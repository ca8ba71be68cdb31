"""The sample's eight made-up prompts, and the points that its writers make about each."""

import dataclasses

# Phrases that suit any topic. In [plain|polished], skilled writers tend to take the second.

OPENINGS = (
    "[I think|I am convinced] that {subject} would be [a good|a valuable] thing for our town",
    "Dear @CAPS1, I am writing [to say|to argue] that we [need|would benefit from] {subject}",
    "[Lots of|Numerous] people in @LOCATION1 [want|support] {subject}, and [me too|so do I]",
    "Dear @PERSON1, please [think about|consider] {subject}, because it is [good|worthwhile]",
    "[Some|Although some] people doubt it, [but I|I firmly] believe that we should have {subject}",
    "there are [a bunch of|several compelling] reasons why @LOCATION1 should have {subject}",
)
FIRST_LEADS = ("[well|first of all,]", "[so|to begin with,]", "[okay so|most importantly,]")
LATER_LEADS = (
    "[and|furthermore,]",
    "[also|in addition,]",
    "[plus|moreover,]",
    "[and also|equally important,]",
    "[and then|beyond that,]",
)
EXAMPLE_LEADS = (
    "[like|for example,]",
    "[one time|for instance,]",
    "[I heard|according to @ORGANIZATION1,]",
    "[they say|as @PERSON2 explains,]",
    "[you know|in fact,]",
)
COMMENTS = (
    "[so|consequently,] the whole community would [be happy|benefit]",
    "[that is|this evidence is] very [good|persuasive] because it [is true|comes from experience]",
    "[so|as a result,] people would have a [nice|genuine] reason to [like it|take part]",
    "it would cost money, [but|yet] the [good stuff|lasting rewards] would be worth it",
    "[that shows|this demonstrates] what a [big|significant] difference one change can make",
    "[so|therefore,] waiting until @DATE1 would be a [bad|costly] mistake",
    "even those who [say no|disagree] would probably [like|appreciate] that",
    "our families would definitely [see|recognize] the [good part|improvement] before long",
)
ASIDES = (
    "my friend @PERSON3 has a really funny dog",
    "I had pizza on @DATE2 and it was really good",
    "I do not know what else to write about it",
    "anyway my favorite game is @CAPS2 because it is fun",
    "it is just cool and stuff like that",
    "my brother always takes my things without asking",
    "tomorrow we are going to the mall with my cousin",
    "I was tired this morning because I stayed up until @TIME1",
    "we watched a weird movie about sharks last weekend",
    "I probably need new shoes too",
)
CLOSINGS = (
    "[so that is|in conclusion, that is] why we [need|deserve] {subject}",
    "[so yeah|for these reasons,] I [want|recommend] {subject}",
    "thank you for reading, and I [hope you like|urge you to support] {subject}",
    "[anyway|ultimately,] {subject} would make @LOCATION1 a [nicer|stronger] place to live",
    "[now you know|the evidence shows] that {subject} is a [good|sensible] idea",
)

MISSPELLINGS = {
    "about": "abuot",
    "because": "becuase",
    "before": "befor",
    "believe": "beleive",
    "children": "childern",
    "community": "comunity",
    "could": "coud",
    "definitely": "definately",
    "difference": "diffrence",
    "every": "evry",
    "families": "familys",
    "favorite": "favrite",
    "friend": "freind",
    "friends": "freinds",
    "learn": "lern",
    "money": "mony",
    "neighbors": "nieghbors",
    "people": "poeple",
    "probably": "probly",
    "really": "realy",
    "school": "shcool",
    "should": "shoud",
    "students": "studnets",
    "their": "thier",
    "tomorrow": "tommorow",
    "until": "untill",
    "when": "wen",
    "would": "woud",
    "writing": "writting",
}


@dataclasses.dataclass(frozen=True)
class Topic:
    subject: str
    task: str
    points: tuple[tuple[str, str], ...]  # A reason and its example, with [plain|polished] wording.


TOPICS = {
    1: Topic(
        "a school garden",
        "The school board may turn an empty lot into a garden. Write a letter that gives your "
        "view, with reasons and examples.",
        (
            (
                "students would learn how plants [grow|develop from seed to harvest]",
                "one class [got|cultivated] @NUM1 pounds of tomatoes in a single summer",
            ),
            (
                "the cafeteria could serve [good|fresh and nutritious] vegetables",
                "children [eat|eagerly sample] carrots and beans when they planted them",
            ),
            (
                "digging in the soil is [fun|a healthy form of] exercise",
                "weeding the beds [makes|leaves] students [less jumpy|calmer] before their lessons",
            ),
            (
                "flowers would [get|attract] bees and butterflies to the empty lot",
                "a row of sunflowers [has|shelters] [lots of bugs|dozens of insects] every spring",
            ),
            (
                "food scraps could [turn|be transformed] into compost",
                "one bin of worms [eats|recycles] the peelings from @NUM2 lunches",
            ),
        ),
    ),
    2: Topic(
        "a late-night library",
        "Should the public library stay open until midnight? Persuade the librarian to agree "
        "with you.",
        (
            (
                "students [need|require] a quiet desk where they can [do|concentrate on] homework",
                "my friend reads in a [loud|crowded] kitchen until the shelves open again",
            ),
            (
                "people who work all day could finally [get|borrow] books",
                "nurses on long shifts [get there|usually arrive] after the doors are locked",
            ),
            (
                "[lots of|countless] families have no computer or printer at home",
                "@PERCENT1 of readers [use|depend on] the library to apply for jobs",
            ),
            (
                "evening book clubs would [get|encourage] neighbors to read novels together",
                "a poetry night in @CITY1 [got|welcomed] @NUM1 new members",
            ),
            (
                "librarians can [show|teach] us to find [good|reliable] sources",
                "one hour in the archives [fixed|rescued] my history paper",
            ),
        ),
    ),
    3: Topic(
        "a network of bicycle lanes",
        "The council is debating whether to give part of each main road to cyclists. Explain "
        "what it should do, and why.",
        (
            (
                "riders would be [safe|protected] from [fast|speeding] cars and trucks",
                "crashes at the bridge [went down|declined] when a curb was added",
            ),
            (
                "there would be less traffic [mess|congestion] every morning",
                "@NUM1 bicycles [fit in|occupy] the parking space of one van",
            ),
            (
                "pedaling to school [is good for|strengthens] the heart and legs",
                "children who ride [feel|report feeling] more [awake|alert] in class",
            ),
            (
                "fewer engines would mean [better|noticeably cleaner] air",
                "exhaust along the highway [is bad for|aggravates] people with asthma",
            ),
            (
                "a bike and a helmet are [cheap|affordable] compared with gasoline",
                "commuters [keep|save roughly] @MONEY1 a year on fuel",
            ),
        ),
    ),
    4: Topic(
        "a new animal shelter",
        "Stray pets in your town have nowhere to go. Write to the newspaper about whether a "
        "shelter is the answer.",
        (
            (
                "stray cats and puppies [need|deserve] a warm kennel in winter",
                "a [skinny|starving] kitten was [found|discovered] under our porch",
            ),
            (
                "[lost|missing] pets could be [given back to|reunited with] their owners",
                "a tag on its collar [got|brought] one beagle home within hours",
            ),
            (
                "a veterinarian could [give shots to|vaccinate] every animal",
                "rabies [went away|disappeared] in @CITY1 when its clinic opened",
            ),
            (
                "volunteers would learn [to be nice|patience and compassion]",
                "students who walk and groom the rescues [get|become] more [grown up|responsible]",
            ),
            (
                "[sad|lonely] people could adopt a [pal|loyal companion]",
                "my grandmother has been [happy|cheerful] since she [got|adopted] a terrier",
            ),
        ),
    ),
    5: Topic(
        "a town orchestra",
        "A donor offers to pay for instruments if the town starts an orchestra. Argue for or "
        "against accepting the gift.",
        (
            (
                "children could [try|experiment with] a violin or a trumpet for free",
                "renting a cello [takes|demands] more money than most families have",
            ),
            (
                "[going to|attending] rehearsals teaches people [to try hard|discipline]",
                "the drummers [do|rehearse] one [hard|intricate] rhythm @NUM1 times",
            ),
            (
                "concerts would [get|draw] an audience to the [old|neglected] theater",
                "every ticket for the symphony in @CITY1 [was gone|sold] before noon",
            ),
            (
                "playing a melody [helps with|relieves] stress",
                "my friend [gets|regains] her calm when she practices the flute",
            ),
            (
                "[old|experienced] musicians could [help|mentor] the beginners",
                "a retired conductor [showed|patiently taught] our choir to sing in harmony",
            ),
        ),
    ),
    6: Topic(
        "a public observatory",
        "Your town could build an observatory on the hill. Describe what it would change, and "
        "say whether it is worth building.",
        (
            (
                "everyone could [look at|examine] the planets through a [big|powerful] telescope",
                "the rings of @CAPS3 look [cool|astonishing] on a clear night",
            ),
            (
                "students would learn astronomy by [doing it|direct observation]",
                "one class [wrote down|recorded] the phases of the moon for @NUM1 weeks",
            ),
            (
                "an eclipse or a comet would [get|attract] visitors to the hill",
                "a meteor shower [got|gathered] @NUM2 people under the dome",
            ),
            (
                "we would have a reason to [keep|preserve] our dark sky",
                "[bright|glaring] street lamps [hide|obscure] most of the stars",
            ),
            (
                "[big|distant] galaxies make children [ask stuff|curious] about the universe",
                "many astronauts [started|found their ambition] with one look into space",
            ),
        ),
    ),
    7: Topic(
        "an indoor swimming pool",
        "Tell the mayor whether the town should build an indoor pool, using your own experience"
        " as evidence.",
        (
            (
                "every child should learn to [float|float and tread water confidently]",
                "lessons [stop|prevent] @PERCENT1 of accidents at the lake",
            ),
            (
                "swimming laps is [easy on|gentle exercise for] sore knees",
                "my grandfather [got better|recovered] by paddling in the shallow end",
            ),
            (
                "our team could [train|prepare for races] when the river is frozen",
                "the divers now [go|travel] @NUM1 miles to reach a springboard",
            ),
            (
                "teenagers could [get jobs|gain employment] as lifeguards",
                "a summer on the deck [shows|trains] them how to [save|rescue] a swimmer",
            ),
            (
                "families could [cool off|find relief] during a heat wave",
                "people [stood|waited patiently] with towels and goggles for hours in @CITY1",
            ),
        ),
    ),
    8: Topic(
        "a weekly repair workshop",
        "Broken things are usually thrown away. Discuss whether a free workshop for mending "
        "them would help your neighborhood.",
        (
            (
                "[broke|damaged] toasters and radios would stay out of the landfill",
                "one loose wire [wrecked|disabled] our lamp until somebody soldered it",
            ),
            (
                "people would learn to [use|handle] a wrench and a screwdriver",
                "my friend [fixed|restored] a [bad|wobbly] chair with glue and clamps",
            ),
            (
                "[fixing|mending] clothes is [cheaper|more economical] than replacing them",
                "a new zipper [saved|spared] us @MONEY1 on a winter coat",
            ),
            (
                "retired mechanics could [show|pass on] their [tricks|expertise]",
                "a carpenter [showed|demonstrated to] @NUM1 students how to sand a table",
            ),
            (
                "neighbors could share [pricey|expensive] tools",
                "a typical drill [sits|remains idle] in the garage for most of the year",
            ),
        ),
    ),
}
