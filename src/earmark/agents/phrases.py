"""An agent's fillers and requests to repeat. The lists are model-written; no native speaker has checked them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import regex

from earmark.languages import language_code
from earmark.methodologies.text import tokens

FILLERS = {
    "en": """um, umm, uh, uhm, er, erm, ah, hm, hmm, mm, mhm, mm-hm, uh-huh, one moment, one second, one sec, a moment,
        just a moment, just a second, just a sec, just a minute, give me a moment, give me a second, hold on, hang on,
        bear with me, please wait, please hold, let me see, let's see, let me think, let me check, let me check that,
        let me look, let me look that up, let me have a look, i'll check""",
    "ru": """э, ээ, эм, хм, м, мм, угу, секунду, секундочку, одну секунду, одну секундочку, минуту, минутку, минуточку,
        одну минуту, одну минутку, момент, один момент, подождите, сейчас посмотрю, сейчас проверю, сейчас уточню,
        сейчас посмотрим, дайте подумать, давайте посмотрим, давайте проверю""",
    "ro": """ăă, ăm, îî, hm, hmm, mm, mhm, un moment, o clipă, o secundă, doar un moment, doar o clipă, doar o secundă,
        numai puțin, stați puțin, așteptați, așteptați puțin, să vedem, să văd, ia să vedem, să verific, verific acum,
        verific imediat, lăsați-mă să verific""",
    "nl": """eh, ehm, uh, uhm, euh, hm, hmm, mm, momentje, een moment, een momentje, ogenblikje, een ogenblik,
        een ogenblikje, even kijken, even zien, even denken, even geduld, eens kijken, wacht even, ik kijk even,
        ik zoek het op, ik zoek het even op, laat me even kijken""",
}
# These count as filler next to a filler, as in "Okay, one moment please". Alone, "Okay" is an answer.
COURTESIES = {
    "en": "ok, okay, sure, well, so, right, alright, all right, of course, got it, certainly, please, for you",
    "ru": "так, ну, хорошо, конечно, пожалуйста, сейчас",
    "ro": "păi, deci, bine, sigur, desigur, vă rog, te rog",
    "nl": "oké, ok, nou, goed, natuurlijk, alstublieft, alsjeblieft, graag, hoor",
}
ASK_AGAIN = {
    "en": """say that again, say it again, say again, you repeat, please repeat, mind repeating, come again, pardon,
        one more time, once more, try again, rephrase, didn't catch, didn't quite catch, did not catch, couldn't catch,
        didn't get that, didn't quite get, didn't understand, didn't quite understand, did not understand,
        don't understand, do not understand, couldn't understand, could not understand, not sure i understood,
        didn't hear, did not hear, couldn't hear, could not hear, can't hear, cannot hear, trouble hearing,
        trouble understanding, couldn't make out, i missed that, what was that, what did you say, breaking up""",
    "ru": """повторите, повтори, можете повторить, могли бы вы повторить, могли бы повторить, скажите ещё раз,
        не расслышал, не расслышала, не понял, не поняла, не совсем понял, не совсем поняла, не понимаю, не разобрал,
        не разобрала, не услышал, не услышала, плохо слышно, не слышно, вас не слышу, что вы сказали""",
    "ro": """repetați, puteți repeta, poți repeta, ați putea repeta, să repeți, mai spuneți o dată, spuneți încă o dată,
        nu am înțeles, n-am înțeles, nu v-am înțeles, nu te-am înțeles, nu înțeleg, nu am auzit, n-am auzit,
        nu v-am auzit, nu vă aud, nu se aude, ce ați spus""",
    "nl": """dat herhalen, het herhalen, wilt u herhalen, kunt u herhalen, nog een keer zeggen, nog eens zeggen,
        opnieuw zeggen, niet verstaan, niet goed verstaan, versta u niet, verstond u niet, niet begrepen,
        niet goed begrepen, begrijp u niet, begrijp het niet, hoor u niet, wat zei u, wat zegt u, pardon""",
}
# Recognizers write ё as е, and Romanian with cedillas or with no marks at all.
PLAIN = str.maketrans("ёșşțţăâîé", "еssttaaie")
Words = tuple[str, ...]


def words(text: str) -> Words:
    """Split text into normalized words. A drawn-out "ummm" becomes "umm"."""
    return tuple(regex.sub(r"(\p{L})\1{2,}", r"\1\1", word.translate(PLAIN)) for word in tokens(text))


@dataclass(frozen=True)
class Phrases:
    fillers: frozenset[Words]
    courtesies: frozenset[Words]
    ask_again: frozenset[Words]

    @classmethod
    def of(cls, language: str | None, own: Mapping[str, Any] | None = None) -> Self:
        def listed(shipped: dict[str, str], more: Iterable[str] | None) -> frozenset[Words]:
            known = shipped.get(language_code(language), "") if language else ""
            return frozenset(filter(None, map(words, [*known.split(","), *(more or ())])))

        own = own or {}
        return cls(listed(FILLERS, own.get("fillers")), listed(COURTESIES, ()), listed(ASK_AGAIN, own.get("ask_again")))

    def filler_words(self, text: str) -> int:
        """Return how many words at the start of the text are filler."""
        said, at, last, known = words(text), 0, 0, self.fillers | self.courtesies
        while phrase := max((each for each in known if said[at : at + len(each)] == each), key=len, default=None):
            at += len(phrase)
            last = at if phrase in self.fillers else last
        return at if last and at == len(said) else last

    def only_filler(self, text: str) -> bool:
        return 0 < self.filler_words(text) == len(words(text))

    def asks_again(self, text: str) -> bool:
        said = words(text)
        return any(said[at : at + len(phrase)] == phrase for phrase in self.ask_again for at in range(len(said)))
