"""What transcribers and engines write that nobody said: tags, control tokens, and marks for withheld speech."""

import regex

CONTROL_TOKEN = r"<\|[^<>|]{0,40}\|>"
# Up to three words, so that "a <b but c is always> d" stays. An XML tag may have attributes.
ANGLE_TAG = (
    r"</?[\p{L}_][\w:.-]{0,30}(?: [\w:.-]{1,30}){0,2}/?>"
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

# A tag that starts with one of these words stands for speech that is not written down, whatever follows the word.
UNWRITTEN = (
    "redact(?:ed|ion)|masked|censored|anonymi[sz]ed|bleep(?:ed)?|pii|pci|phi|inaudible|unintelligible|indiscernible"
    "|indistinct|unclear|cross[- ]?talk|foreign|unk|неразборчиво|неразб|нрзб|скрыто|удалено|neinteligibil|anonimizat"
    "|onverstaanbaar|geanonimiseerd|unverständlich|unv|geschwärzt|anonymisiert|incompréhensible|inintelligible|masqué"
    "|anonymisé|ininteligible|censurado|anonimizado|inaudível|ininteligível|incomprensibile|omissis"
)
# Redaction tools name what they removed, as in [CREDIT_CARD_NUMBER] or [NAME_GIVEN_1]. Lower case is not enough,
# since [phone] may be a ringing one.
PERSONAL = (
    "NAME|PERSON|PHONE|EMAIL|ADDRESS|LOCATION|ORGANIZATION|COMPANY|CARD|ACCOUNT|NUMBER|SSN|IBAN|PIN|CVV|PASSWORD"
    "|PASSPORT|LICENSE|DOB|DATE|AGE|ZIP|PII|PCI|ROUTING|EXPIRY|USERNAME|AMOUNT|MONEY|CITY|ID"
)
INSIDE = (
    rf"(?i:{UNWRITTEN})(?![\p{{L}}])[^\[\]<>()]{{0,40}}"
    rf"|(?i:name|number|address|card) (?i:removed|redacted|withheld)"
    rf"|(?:[A-Z]{{1,15}}_){{0,3}}(?:{PERSONAL})(?:_[A-Z0-9]{{1,15}}){{0,3}}(?: ?\d{{1,3}})?"
    rf"|(?:[A-Z]{{1,15}} ){{1,2}}(?:NAME|NUMBER|ADDRESS|CARD)"
)
WITHHELD = regex.compile(
    rf"\[(?:{INSIDE})\]|<(?:{INSIDE})>(?![^<>]{{0,400}}</)"
    rf"|\((?i:inaudible|unintelligible|redacted|неразборчиво|нрзб|unverständlich|unv\.|onverstaanbaar)[\d :.]{{0,12}}\)"
    rf"|\(\( ?\)\)|(?<![\w*#█])(?:\*{{4}}|\#{{3}}|X{{4}}|█)(?:[ -]?[*#█]|[ -]?X{{4}}|X)*+(?!\p{{L}})"
)

# A word that was broken off: `sh-`, `(sh-)` or `(-ing)`. The "pre-" of "pre- and post-war" is a whole word.
CONJUNCTION = "and|or|to|nor|und|oder|bis|sowie|bzw|als|en|of|tot|noch|и|или|și|sau|et|ou|y|e|o|och|og|eller|ja|tai|és"
FRAGMENT = regex.compile(
    rf"\((?P<start>\p{{L}}++)-\)|\(-(?P<end>\p{{L}}++)\)"
    rf"|(?<!\S)(?P<start>\p{{L}}++)-(?=\s|$)(?! (?i:{CONJUNCTION}) \p{{L}}*+-?\p{{L}})"
)


def without_markup(text: str, lang: str) -> str:
    """Remove angle tags, control tokens and NIST's hesitations, and join split clitics."""
    if "<" in text or "%" in text:
        text = UNSPOKEN.sub(" ", text)
    if lang in SPLIT_CLITICS and ("'" in text or "’" in text):
        return SPLIT_CLITICS[lang].sub("", text)
    return text


def tables() -> object:
    return [each.pattern for each in (UNSPOKEN, *SPLIT_CLITICS.values(), WITHHELD, FRAGMENT)]
