"""English words that have two standard spellings. Stems are listed, since a blanket rule merges timbre with timber."""

import re
from functools import lru_cache

import regex

from earmark.methodologies.v3.language import listed

OUR = """
    arb ard arm behavi cand clam col demean endeav fav ferv flav glam harb hon hum lab misdemean neighb od parl ranc
    rig rum sav savi splend succ tum val vap vig
"""
RE = "calib cent fib goit lit louv lust meag met mit och reconnoit sab saltpet scept sepulch somb spect theat"
DOUBLED_L = """
    barrel bevel cancel carol channel chisel counsel cruel dial dishevel duel enamel equal fuel funnel gravel grovel
    initial jewel label level libel marshal marvel model panel parcel pedal pencil quarrel ravel revel rival shovel
    shrivel signal snorkel spiral stencil swivel tassel total towel travel tunnel wool
"""
SINGLE_L = "appal distil enrol enthral fulfil instal instil skil wil"
# Each pair has the British spelling first, which is replaced anywhere inside a word.
INSIDE = """
    aeroplane airplane; aesthet esthet; anaem anem; archaeo archeo; cheque check; chequer checker; cyclopaed cycloped;
    defenc defens; diarrhoea diarrhea; draught draft; faeces feces; foet fet; gaol jail; gynaec gynec; haemo hemo;
    jewellery jewelry; judgement judgment; knowledgement knowledgment; leukaem leukem; licenc licens;
    manoeuvre maneuver; manoeuvr maneuver; mediaeval medieval; mould mold; moult molt; moustache mustache;
    oesophag esophag; oestrogen estrogen; offenc offens; orthopaed orthoped; paediatr pediatr; plough plow;
    practis practic; pretenc pretens; pyjama pajama; sceptic skeptic; smoulder smolder; sulph sulf; yoghurt yogurt;
    benefitt benefit; focuss focus; worshipp worship
"""
WHOLE = """
    adviser advisor; advisers advisors; ageing aging; artefact artifact; artefacts artifacts; axe ax; blonde blond;
    cosy cozy; disc disk; discs disks; doughnut donut; doughnuts donuts; enquire inquire; enquired inquired;
    enquiries inquiries; enquiry inquiry; gramme gram; grammes grams; grey gray; greyish grayish; greys grays;
    kerb curb; kilogramme kilogram; kilogrammes kilograms; likeable likable; omelette omelet; programme program;
    programmes programs; sizeable sizable; storey story; storeys stories; tonne ton; tonnes tons; tyre tire;
    tyres tires; whisky whiskey
"""

VARIANTS = listed("""
    okay / ok / o k; all right / alright; good bye / good by / goodbye / goodby; percent / per cent
    et cetera / etcetera; uh huh / uhhuh
    phd / ph d / p h d; mm hmm / mhm / mmhmm / mm hm / um hum; hmm / hm / hmmm; mm / mmm
    o'clock / oclock / o clock; oh / o
""")


def _either(stems: str) -> str:
    return "|".join(stems.split())


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split() for pair in text.split(";"))


INSIDE_PAIRS, WHOLE_PAIRS = _pairs(INSIDE), _pairs(WHOLE)
# Each rule has the letters that all its matches hold, which are far quicker to look for than its pattern.
RULES = [
    (letters, regex.compile(pattern), replacement)
    for letters, pattern, replacement in [
        # impress'd becomes impressed.
        ("'d", r"^(?!(?:they|that|what|there|where|when|this)')(\p{L}{3,}[^aeiouy'])'d$", r"\1ed"),
        ("our", rf"({_either(OUR)})our", r"\1or"),
        ("re", rf"({_either(RE)})re(?=$|s$|'s$|line|piece)", r"\1er"),
        ("red", r"(cent|met|mit|scept)red$", r"\1ered"),
        ("ring", r"(cent)ring$", r"\1ering"),
        ("ll", rf"({_either(DOUBLED_L)})l(?=ed|ing|er|or|ous|en$)", r"\1"),
        ("ll", rf"({_either(SINGLE_L)})l(?=ment|ful)|^(?!skil|wil)({_either(SINGLE_L)})l(?=s?$)", r"\1\2"),
        ("ogu", r"(anal|catal|dial|epil|monol|prol|travel)ogu(?:e(?=s?$)|(?=ed$|ing$))", r"\1og"),
        # -ize becomes -ise in every word. No two words differ by this alone, so no list of stems is needed.
        (
            "z",
            r"(?<=\p{L}{3}[iy])z(?=(?:e|es|ed|er|ers|ing|ingly|ement|able|ably|ance|ant|ation|ations|ational)(?:'s)?$)",
            "s",
        ),
    ]
]
INSIDE_PATTERN = re.compile("|".join(sorted(INSIDE_PAIRS, key=len, reverse=True)))


@lru_cache(maxsize=100_000)  # the reader and the entities ask for the same words
def canonical(word: str) -> str:
    word = INSIDE_PATTERN.sub(lambda match: INSIDE_PAIRS[match[0]], WHOLE_PAIRS.get(word, word))
    for letters, pattern, replacement in RULES:
        if letters in word:
            word = pattern.sub(replacement, word)
    return word
