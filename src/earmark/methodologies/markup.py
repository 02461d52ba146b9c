"""What transcribers and engines write that nobody said: tags, control tokens, and marks for withheld speech."""

from functools import cache

import regex

# Whisper's, and those that whisper.cpp writes in brackets.
CONTROL_TOKEN = r"<\|[^<>|]{0,40}\|>|\[(?:BLANK_AUDIO|SPEAKER_TURN|_[A-Z]{2,5}_\w{0,5})\]"
# Up to three words, so that "a <b but c is always> d" stays. An XML tag may have attributes. <<These>> are quotes.
ANGLE_TAG = (
    r"<(?<!<<)/?[\p{L}_][\w:.-]{0,30}(?: [\w:.-]{1,30}){0,2}/?>"
    r"""|<\w{1,30}(?: \w{1,30}=(?:"[^"<>]{0,80}"|'[^'<>]{0,80}'|[\w.]{1,30})){1,8} ?/?>"""
)
HESITATION = r"\(?(?<![\w%])%(?i:hesitation|bcack|bcnack|uh|um|ah|eh|er|hm|mm)\b\)?"
UNSPOKEN = regex.compile(f"{CONTROL_TOKEN}|{ANGLE_TAG}|{HESITATION}")

# An ending that some corpora write apart, or the space after an elided article.
SPLIT_CLITICS = {
    "en": regex.compile(r"(?i)(?<=\p{L}) (?=(?:['’](?:s|t|re|ve|ll|d|m)|n['’]t)(?![\w'’]))"),
    **dict.fromkeys(
        ["fr", "it", "ca"],
        regex.compile(
            r"(?i)(?<=\b(?:[cdjlmnstv]|\p{L}{0,6}qu|aujourd|un|[dn]?[ae]ll|sull|quest|quell)['’]) "
            r"(?=[aeiouyhàâèéêìîòôùœ])"
        ),
    ),
}

# A tag that starts with one of these words stands for speech that is not written down.
REMOVED = (
    "redact(?:ed|ion)|masked|censored|anonymi[sz]ed|bleep(?:ed)?|pii|pci|phi|скрыто|удалено|anonimizat|geanonimiseerd"
    "|geschwärzt|anonymisiert|masqué|anonymisé|censurado|anonimizado|omissis"
)
UNHEARD = (
    "inaudible|unintelligible|indiscernible|indistinct|unclear|cross[- ]?talk|foreign|unk|неразборчиво|неразб|нрзб"
    "|neinteligibil|onverstaanbaar|unverständlich|unv|incompréhensible|inintelligible|ininteligible|inaudível"
    "|ininteligível|incomprensibile"
)
# Redaction tools name what they removed, as in [CREDIT_CARD_NUMBER] or [name_given_1]. In lower case, [phone] may be a
# ringing one, and [Person 1] a speaker's label.
PERSONAL = (
    r"name|email|address|location|organization|company|card|account|number|ssn|iban|pin|cvv|password|passport|license"
    r"|dob|date|time|age|zip|pii|pci|routing|expiry|username|amount|money|city|id|url|occupation|person(?![ _]?\d)"
    r"|(?-i:PHONE|PERSON)"
)
NO_NOISE = "(?![ _](?:chatter|music|nois|sound|ring|cough|laugh))"  # [indistinct chatter], [PHONE_RINGING]
INSIDE = (
    rf"(?i:(?:{REMOVED}|(?P<unheard>{UNHEARD}))(?!\p{{L}}){NO_NOISE}[^\[\]<>(){{}}]{{0,40}}"
    rf"|(?:name|number|address|card) (?:removed|redacted|withheld)"
    rf"|(?:[a-z]{{1,15}}_){{0,3}}(?:{PERSONAL}){NO_NOISE}(?:_[a-z0-9]{{1,15}}){{0,3}}(?: ?\d{{1,3}})?"
    rf"|(?:[a-z]{{1,15}} ){{1,2}}(?:name|number|address|card))"
)
TAG = (
    rf"\[{INSIDE}\]|\{{(?![^{{}}]{{0,200}}/){INSIDE}\}}"
    rf"|<(?=(?P<element>\w++)){INSIDE}>(?![^<>]{{0,400}}</(?P=element))"  # <foreign>hola</foreign> has its words
    r"|\((?i:redacted|(?P<unheard>inaudible|unintelligible|неразборчиво|нрзб|unverständlich|unv\.|onverstaanbaar))"
    r"[\d :.]{0,12}\)|(?P<unheard>\(\( ?\)\))"
)
# The second X is Cyrillic. XXX alone is a Roman numeral. The hyphen of ****-1234 is no minus.
MASK = r"(?<![\p{L}*#█])(?:[*#]{3}|[XХx]{4}|[XХx]{3}-[XХx]|█)(?:-?[*#█XХx]| (?=[*#█]|[XХx]{2}))*+(?!\p{L})(?:-(?=\d))?"
# The span takes in the $ of $[AMOUNT], the 's of [NAME]'s, and the other choices of {[NAME] / Ann}.
WITHHELD = (
    rf"(?=[\[<({{*#█XХx\p{{Sc}}])(?:\p{{Sc}}?(?:{TAG}|{MASK})(?:['’]s\b)?"
    rf"|\{{(?:[^{{}}]{{0,200}}/)? ?(?:{TAG}|{MASK}) ?(?:/[^{{}}]{{0,200}})?\}})"
)
# A word with some of its letters masked: `j***` or `sh*t`.
MASKED_WORD = r"(?<![\w*])(?P<start>\p{L}++)(?P<stars>\*{3,}+|\*++(?=\p{L}))(?P<end>\p{L}*+)"

CONJUNCTION = "and|or|to|nor|und|oder|bis|sowie|bzw|als|en|of|tot|noch|и|или|și|sau|et|ou|y|e|o|och|og|eller|ja|tai|és"
JOINS_COMPOUNDS = {"de", "nl", "af", "sv", "da", "no", "nb", "nn", "is", "fi", "et", "hu"}


@cache
def withheld() -> regex.Pattern[str]:
    """Compile WITHHELD on first use. That takes 40 ms, and most references have no markup."""
    return regex.compile(WITHHELD)


def fragment(lang: str) -> str:
    """Return the pattern of a word that was broken off: `sh-`, `(sh-)` or `(-ing)`.

    The "pre-" of "pre- and post-war" is a whole word, and so is the "Ein-" of "Ein- und Ausgang".
    """
    compound = r"\p{L}" if lang in JOINS_COMPOUNDS else r"\p{L}++-\p{L}"
    return (
        r"\((?P<start>\p{L}++)-\)|\(-(?P<end>\p{L}++)\)"
        rf"|(?<!\S)(?P<start>\p{{L}}++)-(?!\S)(?! (?i:{CONJUNCTION}) {compound})"
    )


def without_markup(text: str, lang: str) -> str:
    """Remove angle tags, control tokens and NIST's hesitations, and join split clitics."""
    if "<" in text or "%" in text or "_" in text:
        text = UNSPOKEN.sub(" ", text)
    if lang in SPLIT_CLITICS and ("'" in text or "’" in text):
        return SPLIT_CLITICS[lang].sub("", text)
    return text


def tables(lang: str) -> object:
    return [*(each.pattern for each in (UNSPOKEN, *SPLIT_CLITICS.values())), WITHHELD, MASKED_WORD, fragment(lang)]
