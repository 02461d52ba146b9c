"""English compounds that are written joined or apart. Joining any two words would equate "now here" and "nowhere"."""

LISTED = [
    compound.strip()
    for compound in """
    a while, after noon, air line, air port, any body, any how, any more, any one, any thing, any time, any way,
    any where, arm chair, back ground, back log, back up, back yard, base line, bath room, bed room, birth day,
    break down, break even, break through, build out, build up, buy back, buy backs, buy out, can not, candle light,
    cash flow, cash flows, cell phone, check in, check list, check out, check up, child care, class room,
    co operate, co operation, co operative, co ordinate, co ordination, co worker, co workers, court yard, cut off,
    data base, data center, data set, data sets, day care, day light, day time, dead line, door way, down hill,
    down side, down stairs, down time, down town, down turn, e book, e commerce, e mail, e mailed, e mails,
    every body, every day, every one, every thing, every where, fall out, farm house, feed back, fire place,
    fire side, follow up, foot print, for ever, front line, good bye, good night, good will, grand father,
    grand mother, half way, hand out, hard working, head count, head quarters, head wind, head winds, health care,
    hill side, home page, home work, hot line, house hold, know how, lay off, lay offs, lay out, life cycle,
    life style, life time, line up, log in, long term, make up, market place, mean time, mean while, mid day,
    mid night, mind set, moon light, never the less, new born, new comer, news paper, none the less, north east,
    north west, note book, off line, off shore, on board, on boarding, on going, on line, on shore, on site,
    out come, out door, out doors, out look, over all, over night, over time, over view, pass word, pay out,
    pay roll, pick up, play back, post card, post code, rail road, rail way, ramp up, re enter, re open, re opened,
    re opening, re use, real time, road map, road side, roll out, run off, school boy, school house, school master,
    school room, sea shore, sea side, set up, share holder, share holders, short term, shut down, shut downs,
    sign up, slow down, smart phone, smart phones, some body, some how, some one, some thing, some time, some where,
    south east, south west, stand alone, stand point, stand up, start up, start ups, sun light, sun rise, sun set,
    sun shine, tail wind, tail winds, take away, take off, take over, team work, time frame, time line, to day,
    to morrow, to night, touch screen, turn around, under way, up front, up hill, up side, up stairs, user name,
    voice mail, web cast, web page, web site, web sites, week day, week end, week ends, well being, wi fi,
    work flow, work force, work load, work out, work place, work shop, world wide, worth while, zip code
    """.split(",")
]
# Prefixes and nouns that make compounds freely, with no change in sound.
PREFIXES = set(
    """
    after anti auto bio co counter cross cyber down hyper inter macro micro mid multi neo non out over post pre pro
    semi sub super ultra under up
    """.split()
)
HEADS = set(
    """
    bag ball band base basket beam bed bell bird board boat book box boy bridge cake card care case chair cloth coat
    craft cutter deck door drop field fire fish flow fly force frame gate girl ground guard hand head hill hold holder
    hole hook horse hound house keeper knife light line list load lock maid maker making mark master mate mill nail
    pad pan paper path phone piece pipe place plate point pool port post pot power print road room shed sheet shelf
    shop show side smith space spot stand step stick stone store storm stream suit table time top track wall ware
    water way web wheel wood word work worker yard
    """.split()
)
# These never start a compound, since the phrase is stressed differently: a green house is not a greenhouse.
NO_MODIFIERS = set(
    """
    could did does him may might must she should them they were what when which who will would
    all and any are big black blue broad but can cold dark dead dry far fast for free full good great green had hard
    has her high his hot its long low main new not old one our real red right short soft some strong sweet that the
    their this was wet white wide wild with you your
    """.split()
)


def joins(first: str, second: str) -> bool:
    if first == "re":
        # Before a consonant the hyphen can be heard: re-sign, re-cover.
        return len(second) > 3 and second[0] in "aeiou"
    if first in PREFIXES:
        return len(second) > 3 and second not in {*NO_MODIFIERS, "from", "here", "into", "there", "these", "those"}
    return len(first) > 2 and first not in NO_MODIFIERS and (second in HEADS or second.removesuffix("s") in HEADS)
