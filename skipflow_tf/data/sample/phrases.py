"""Phrases that suit any topic. In [plain|polished], skilled writers tend to take the second."""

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
