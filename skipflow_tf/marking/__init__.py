"""A class as people mark it. The command, Python and the page all go through its `Markbook`.

students      who is in the class, and which records are one student
markbook      what people decided, and the one rule for a final mark
sheet         a markbook as a spreadsheet, and back
memory        a markbook as the browser keeps it, and back
opening       the class that some files hold, late ones included
merging       two versions of a class as one, and `doubts` for what only a person can settle
gradebook     a markbook as each platform's upload, and `conversion` for its grades
predictions   what a scorer makes of the class, and which predictions may be accepted
outlook       how far they are likely to miss
second_look   the marks that are worth checking
"""
