"""The commands in Kaldi's and Lhotse's lists that only decode a file. They are parsed, and never run."""

import re
from pathlib import Path

from earmark.audio import RATE_HZ

REFUSAL = (
    "is a command that does more than decode a file, and Earmark runs none. "
    "Write its output to a file, and name that file."
)
# A name with nothing in it that a shell would expand.
FILE = r"""(?P<file>"[^"$`\\]+"|'[^']+'|[^-\s"'$`\\;&<>()*?|][^\s"'$`\\;&<>()*?|]*)"""
SOX_TYPE = r" (?:-t|--type) (?:wav|flac|mp3|sph|ogg)"
SOX_OUTPUT = (
    rf"(?:{SOX_TYPE}| (?:-r|--rate) ?(?P<rate>\d{{1,6}}k?)| (?:-b|--bits) ?16| (?:-c|--channels) ?1"
    r"| (?:-e|--encoding) signed(?:-integer)?| -s| -2)* -"
    r"(?: remix (?P<channel>[1-9]))?(?: rate(?: -[hv])? (?P<effect>\d{1,6}k?))?"
)
SOX = rf"sox(?: -[qRDG]| -V\d| --no-dither)*(?:{SOX_TYPE})?"
FFMPEG_QUIET = r" -(?:y|nostdin|hide_banner|nostats|(?:v|loglevel) \w+|threads \d+)"
DECODERS = [
    rf"cat {FILE}",
    rf"flac(?=.* (?:-[cs]*d|--decode))(?: -[cds]+| --(?:stdout|decode|silent|totally-silent))+ {FILE}",
    rf"sph2pipe(?: -f (?:wav|rif)| -p| -c ?(?P<channel>[12]))* {FILE}",
    rf"{SOX} {FILE}{SOX_OUTPUT}",
    rf"ffmpeg(?:{FFMPEG_QUIET})* -i {FILE}(?:{FFMPEG_QUIET}| -vn| -f wav| -ac 1| -ab \w+| -ar (?P<rate>\d{{1,6}})"
    r"| -(?:acodec|c:a) pcm_s16le| -map_channel 0\.0\.(?P<index>\d))* (?:-|pipe:1?|/dev/stdout)",
]
CONVERTER = rf"{SOX} -{SOX_OUTPUT}"


def decoded_by(command: str) -> tuple[Path, int | None] | None:
    """Return the file and the channel that a command would decode, or None if it may do anything else."""
    first, *later = map(_plainly, command.strip().removesuffix("|").split("|"))
    decoder = next(filter(None, (re.fullmatch(pattern, first) for pattern in DECODERS)), None)
    stages = [decoder, *(re.fullmatch(CONVERTER, stage) for stage in later)]
    found = [stage.groupdict() for stage in stages if stage]
    if not decoder or len(found) < len(stages):
        return None
    rates = [rate for each in found for rate in (each.get("rate"), each.get("effect")) if rate]
    channels = [int(each["channel"]) for each in found if each.get("channel")]
    channels += [int(each["index"]) + 1 for each in found if each.get("index")]
    # A lower rate would remove sound that an engine hears in the file itself.
    if len(channels) > 1 or any(int(rate.replace("k", "000")) < RATE_HZ for rate in rates):
        return None
    return Path(decoder["file"].strip("\"'")), channels[0] if channels else None


def _plainly(stage: str) -> str:
    """Return a command with single spaces, and without its program's folder and any redirection of its messages."""
    words = re.findall(r""""[^"]*"|'[^']*'|\S+""", re.sub(r"\s2> ?/dev/null", "", stage))
    return " ".join([words[0].rpartition("/")[2], *words[1:]]) if words else ""
