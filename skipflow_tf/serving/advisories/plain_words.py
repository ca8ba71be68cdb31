"""Each advisory in one sentence, for a teacher."""

PLAIN_WORDS = {
    "blank": "There is no writing to score.",
    "too_short": "This is shorter than almost every essay that the scorer learnt from.",
    "too_long": "This is far longer than the essays that the scorer learnt from.",
    "repeated_text": "Some passages appear more than once, which can raise the score.",
    "copied_prompt": "Much of this is copied from the wording of the task.",
    "off_topic": "This uses few of the words that essays on this task use, so it may be off topic.",
    "gibberish": "Many words are unfamiliar or in an unlikely order, as in another language.",
    "spacing": "Missing spaces or invisible characters have changed the score.",
    "filler": "Several sentences say little about the task, and may be padding.",
    "low_confidence": "The scorer's models disagree about this essay more than they usually do.",
    "other_task": "The scorer seems to have learnt another task than this class was set, so do "
    "not use its scores.",
    "unknown_prompt": "The scorer has not learnt this essay's task, so it gives no score.",
    "unreadable": "The file could not be read, so it has no score.",
    "no_submission": "Nothing was handed in.",
    "same_name": "More than one student or file has this name, so a person must match the essay.",
    "several_files": "There are several files or attempts, and only one was scored.",
    "content_lost": "Some of the work, such as a picture, could not be read and was not scored.",
    "hidden_text": "The file has text that a reader would not see, which was left out.",
    "placeholder": "The file still has a template's placeholder text, which was left out.",
}
