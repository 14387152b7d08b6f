"""The little that the reader knows about the words in answers."""

import re
import unicodedata

from .codes import as_code, code_text

# The one scale whose wording leaves no doubt about its order.
AGREEMENT = (
    "strongly disagree", "disagree", "somewhat disagree", "neither agree nor disagree", "neutral",
    "somewhat agree", "agree", "strongly agree",
)  # fmt: skip
NEUTRAL = frozenset(AGREEMENT[3:5])
# These orders are only ever proposed.
_USUAL_ORDERS = (
    "never|almost never|rarely|seldom|occasionally|sometimes|often|frequently|usually|very often"
    "|almost always|always",
    "none|very mild|mild|moderate|severe|very severe|extreme",
    "none|very low|low|medium|moderate|high|very high",
    "very poor|poor|fair|average|good|very good|excellent",
    "not at all|slightly|a little|a little bit|somewhat|moderately|quite a bit|very|a lot"
    "|very much|extremely",
    "not at all|several days|more than half the days|nearly every day",
    "very dissatisfied|dissatisfied|neutral|satisfied|very satisfied",
    "nie|selten|manchmal|gelegentlich|oft|häufig|immer",
    "jamais|rarement|parfois|souvent|toujours",
    "nunca|casi nunca|a veces|a menudo|casi siempre|siempre",
)
# As spreadsheets in several languages write them.
TRUTH = dict.fromkeys(("true", "wahr", "vrai", "verdadero", "vero", "waar", "1"), 1.0)
TRUTH |= dict.fromkeys(("false", "falsch", "faux", "falso", "onwaar", "0"), 0.0)

_NO_ANSWER = re.compile(
    r"(?i)(missing|refus(ed|al|e)?|declined|skipped|(i )?do(n['\u2019]?t| not) know|dk|unknown|"
    r"no (answer|response|opinion)|not (applicable|answered|asked|ascertained|sure)|unsure|"
    r"can(['\u2019]?t|not) (say|choose)|inapplicable|n/a|"
    r"does(n['\u2019]?t| not) apply|not (shown|seen|displayed)|prefer not to \w+|wei(ß|ss) nicht|"
    r"keine angabe|(je )?ne sai[st] pas|nsp|no sabe|no contesta|ns/nc|non so|não sabe|weet niet)"
    r"\W*($|[/,(])"
)
# Abbreviations of the same, and a spreadsheet's errors.
_NO_ANSWER_MARK = re.compile(r"(?i)unk|n\.? ?a\.?|k\.?\s?a\.?|#[\w/]+[!?]")
_UNDECIDED = re.compile(r"(?i)sure|opinion|know|say|choose|wei(ß|ss)|sai[st]|sabe|non so|weet")
_LOW_END = re.compile(
    r"(?i)\b(never|no|not|none|low|poor|bad|dis\w+|un\w+|nie|nicht|jamais|pas|nunca|nada|mai)\b"
)
_DATE = re.compile(
    r"\d{1,4}([-/.]) ?\d{1,2}\1 ?\d{1,4}(?!\d)|\d{1,2}:\d\d\b|\d{4}-\d\d$|\d{4}[- ]?[QW]\d\d?$"
    r"|\d{1,2}(st|nd|rd|th|\.)?[- /]?[^\W\d]{3,9}[.,]?[- /]?\d{2,4}\b|\d{4}年"
    r"|([A-Za-z]{3,9},? )?[A-Za-z]{3,9}\.? \d{1,2}(st|nd|rd|th)?,? \d{4}"
    r"|[A-Za-z]{3,9}, \d{1,2} [A-Za-z]{3,9} \d{4}"
)
_WORDS = r"(?P<words>[^\W\d]\D*?)"
_NUMBER = r"(?P<number>[-+]?\d{1,3})"
_ANCHORS = [
    re.compile(pattern)
    for pattern in (
        rf"{_NUMBER}\s*[-\u2013=:.)]\s*{_WORDS}",
        rf"[(\[]{_NUMBER}[)\]]\s*{_WORDS}",
        rf"{_NUMBER}\s*\({_WORDS}\)",
        rf"{_WORDS}\s*(?:\s[-\u2013]\s|[=:])\s*{_NUMBER}",
        rf"{_WORDS}\s*[(\[]{_NUMBER}[)\]]",
    )
]
_LOOSE_ANCHORS = [re.compile(rf"{_NUMBER}\s*{_WORDS}"), re.compile(rf"{_WORDS}[\s-]*?{_NUMBER}")]
_LONGEST_ANSWER = 200


def answer_key(text: str) -> str:
    """The same for two spellings of one answer."""
    words = unicodedata.normalize("NFKC", code_text(as_code(text))).casefold().split()
    return " ".join(words).removesuffix(".")


def means_no_answer(label: str) -> bool:
    words = label.lstrip("([ -0123456789.:=)]")
    return bool(_NO_ANSWER.match(words) or _NO_ANSWER_MARK.fullmatch(label))


def may_be_the_middle(label: str) -> bool:
    """Of the labels that mean no answer, those that also serve as the middle of a scale."""
    return bool(_UNDECIDED.search(label))


def is_date(text: str) -> bool:
    return bool(_DATE.match(text))


def hints_at_low_end(label: str) -> bool:
    return bool(_LOW_END.search(label))


def from_the_low_end(order: list[str]) -> list[str]:
    """The direction changes only signs, so a hint from the wording is enough."""
    return order[::-1] if hints_at_low_end(order[-1]) > hints_at_low_end(order[0]) else order


def usual_order(answers: list[str]) -> list[str] | None:
    by_key = {answer_key(answer.replace("_", " ")): answer for answer in answers}
    for scale in (text.split("|") for text in _USUAL_ORDERS):
        if by_key.keys() <= set(scale):
            return [by_key[key] for key in scale if key in by_key]
    # Agreement in a sentence, such as "I somewhat agree".
    phrases = sorted(AGREEMENT, key=len, reverse=True)
    by_phrase = {next((x for x in phrases if f" {x} " in f" {key} "), ""): key for key in by_key}
    if len(by_phrase) == len(answers) and "" not in by_phrase:
        return [by_key[by_phrase[phrase]] for phrase in AGREEMENT if phrase in by_phrase]
    return None


def anchor(label: str, loosely: bool = False) -> tuple[float, str] | None:
    """The number and the words of an answer such as "Very much - 5"."""
    if len(label) <= _LONGEST_ANSWER:
        for pattern in _LOOSE_ANCHORS if loosely else _ANCHORS:
            if found := pattern.fullmatch(label):
                return float(found["number"]), found["words"].casefold()
    return None


def label_key(label: str) -> str:
    """The same for one answer under two codes, as in "1 = Never" and "5 = Never"."""
    parts = anchor(label)
    return answer_key(parts[1] if parts else label)
