"""English words that have two standard spellings. Stems are listed, since a blanket rule merges timbre with timber."""

import regex

from earmark.methodologies.v3.language import listed

OUR = """arb ard arm behavi cand clam col demean endeav fav ferv flav glam harb hon hum lab misdemean neighb od parl ranc
rig rum sav savi splend succ tum val vap vig"""
RE = "calib cent fib goit lit louv lust meag met mit och reconnoit sab saltpet scept sepulch somb spect theat"
DOUBLED_L = """barrel bevel cancel carol channel chisel counsel cruel dial dishevel duel enamel equal fuel funnel gravel
grovel initial jewel label level libel marshal marvel model panel parcel pedal pencil quarrel ravel revel rival shovel
shrivel signal snorkel spiral stencil swivel tassel total towel travel tunnel wool"""
SINGLE_L = "appal distil enrol enthral fulfil instal instil skil wil"
# British first. Each is replaced wherever it stands in a word.
INSIDE = """aeroplane airplane; aesthet esthet; anaem anem; archaeo archeo; cheque check; chequer checker; cyclopaed cycloped;
defenc defens; diarrhoea diarrhea; draught draft; faeces feces; foet fet; gaol jail; gynaec gynec; haemo hemo;
jewellery jewelry; judgement judgment; knowledgement knowledgment; leukaem leukem; licenc licens; manoeuvre maneuver;
manoeuvr maneuver; mediaeval medieval; mould mold; moult molt; moustache mustache; oesophag esophag; oestrogen estrogen;
offenc offens; orthopaed orthoped; paediatr pediatr; plough plow; practis practic; pretenc pretens; pyjama pajama;
sceptic skeptic; smoulder smolder; sulph sulf; yoghurt yogurt; benefitt benefit; focuss focus; worshipp worship"""
WHOLE = """adviser advisor; advisers advisors; ageing aging; artefact artifact; artefacts artifacts; axe ax; blonde blond;
cosy cozy; disc disk; discs disks; doughnut donut; doughnuts donuts; enquire inquire; enquired inquired;
enquiries inquiries; enquiry inquiry; gramme gram; grammes grams; grey gray; greyish grayish; greys grays; kerb curb;
kilogramme kilogram; kilogrammes kilograms; likeable likable; omelette omelet; programme program; programmes programs;
sizeable sizable; storey story; storeys stories; tonne ton; tonnes tons; tyre tire; tyres tires; whisky whiskey"""

COMPOUNDS = [
    compound.strip()
    for compound in """
    after noon, air line, air port, any body, any how, any more, any one, any thing, any time, any way, any where,
    arm chair, back ground, back log, back up, back yard, base line, bath room, bed room, birth day, break down,
    break even, break through, build out, build up, buy back, buy backs, buy out, can not, candle light, cash flow,
    cash flows, cell phone, check in, check list, check out, check up, child care, class room, co operate,
    co operation, co operative, co ordinate, co ordination, co worker, co workers, court yard, data base, data center,
    data set, data sets, day care, day light, day time, dead line, door way, down side, down stairs, down time,
    down town, down turn, e book, e commerce, e mail, e mailed, e mails, every body, every day, every one, every thing,
    every where, farm house, feed back, fire place, fire side, follow up, foot print, for ever, front line, good bye,
    good night, good will, grand father, grand mother, head count, head quarters, head wind, head winds, health care,
    hill side, home page, home work, hot line, house hold, life cycle, life style, life time, line up, log in,
    market place, mean time, mean while, mid day, mid night, mind set, moon light, news paper, north east, north west,
    note book, off line, off shore, on board, on boarding, on going, on line, on site, out door, out doors, out look,
    over all, over night, over time, over view, pass word, pay out, pay roll, pick up, post card, post code, rail road,
    rail way, ramp up, re enter, re open, re opened, re opening, re use, real time, road map, road side, roll out,
    school boy, school house, school master, school room, sea shore, sea side, set up, share holder, share holders,
    shut down, shut downs, slow down, smart phone, smart phones, some body, some how, some one, some thing, some time,
    some where, south east, south west, stand alone, stand point, start up, start ups, sun light, sun rise, sun set,
    sun shine, tail wind, tail winds, take away, take off, team work, time frame, time line, to day, to morrow,
    to night, touch screen, turn around, under way, up front, up side, up stairs, user name, voice mail, web cast,
    web page, web site, web sites, week day, week end, week ends, well being, wi fi, work flow, work force, work load,
    work out, work place, work shop, world wide, zip code
    """.split(",")
]
# Prefixes that are written joined, hyphenated or apart with no change in sound.
PREFIXES = {"anti", "bio", "cyber", "inter", "macro", "micro", "mid", "multi", "non", "pre", "semi", "ultra"}
VARIANTS = listed("""
    okay / ok / o k; all right / alright; good bye / good by / goodbye / goodby; percent / per cent; et cetera / etcetera
    uh huh / uhhuh; uh uh / uhuh; uh oh / uhoh; mm hmm / mhm / mmhmm / mm hm / um hum; hmm / hm / hmmm; mm / mmm
    o'clock / oclock / o clock; oh / o
""")


def _either(stems: str) -> str:
    return "|".join(stems.split())


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split() for pair in text.split(";"))


INSIDE_PAIRS, WHOLE_PAIRS = _pairs(INSIDE), _pairs(WHOLE)
RULES = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in [
        (rf"({_either(OUR)})our", r"\1or"),
        (rf"({_either(RE)})re(?=$|s$|'s$|line|piece)", r"\1er"),
        (r"(cent|met|mit|scept)red$", r"\1ered"),
        (r"(cent)ring$", r"\1ering"),
        (rf"({_either(DOUBLED_L)})l(?=ed|ing|er|or|ous|en$)", r"\1"),
        (rf"({_either(SINGLE_L)})l(?=ment|ful)|^(?!skil|wil)({_either(SINGLE_L)})l(?=s?$)", r"\1\2"),
        (r"(anal|catal|dial|epil|monol|prol|travel)ogu(?:e(?=s?$)|(?=ed$|ing$))", r"\1og"),
        # No two words differ by this alone, so one letter stands for both, whichever a word really has.
        (
            r"(?<=\p{L}{3}[iy])z(?=(?:e|es|ed|er|ers|ing|ingly|ement|able|ably|ance|ant|ation|ations|ational)(?:'s)?$)",
            "s",
        ),
    ]
]
INSIDE_PATTERN = regex.compile("|".join(sorted(INSIDE_PAIRS, key=len, reverse=True)))


def canonical(word: str) -> str:
    word = INSIDE_PATTERN.sub(lambda match: INSIDE_PAIRS[match[0]], WHOLE_PAIRS.get(word, word))
    for pattern, replacement in RULES:
        word = pattern.sub(replacement, word)
    return word
