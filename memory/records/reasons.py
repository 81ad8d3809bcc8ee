"""Why a proposal was not simply accepted. The values are stored, and shown to admins and in exports."""

from enum import StrEnum


class Reason(StrEnum):
    """A short fixed phrase, never chat text."""

    CREDENTIAL = "a credential"
    SENSITIVE = "a sensitive matter"
    ORDER = "an order to the bot"
    EMPTY = "no key or no value"
    TOO_LONG = "too long"
    NOT_A_PERSON = "not a person's words"
    READ_BEFORE = "read before"
    UNASKED = "not asked to remember"
    NOT_SAID = "not in the message"
    PASTED = "pasted or quoted"
    PASSING = "a passing state"
    HEARSAY = "about someone else"
    UNKNOWN_PERSON = "no such member"
    OUT_OF_SIGHT = "its subject cannot read it"
    NO_REPORTS = "its subject refuses reports"
    OWN_WORD = "its subject has said otherwise"
    NOTHING_TO_END = "no such fact to end"
    DOUBTFUL = "said with doubt"
    # Only the embedded model's rules give these.
    QUESTION = "a question"
    SUPPOSED = "a wish or supposition"
    JOKE = "a joke"
    DENIED = "denied or no longer so"


# The record of a claim that is refused for one of these keeps neither its value nor its quote.
WITHHELD = (Reason.CREDENTIAL, Reason.SENSITIVE, Reason.ORDER)
