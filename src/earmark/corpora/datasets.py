"""The credits, licences and terms of the public corpora, as their publishers state them."""

from pathlib import Path

from earmark.tables import plain

CREDIT = "Credit the authors wherever you share the audio or the transcripts."
KNOWN = {
    "librispeech": ("LibriSpeech (Panayotov, Chen, Povey and Khudanpur, 2015)", "CC-BY-4.0", CREDIT),
    "common-voice": (
        "Common Voice (Mozilla and contributors; Ardila et al., 2020)",
        "CC0-1.0",
        "Do not try to identify the speakers. The terms of your download apply too.",
    ),
    "fleurs": ("FLEURS (Conneau et al., 2022)", "CC-BY-4.0", CREDIT),
    "golos": (
        "Golos (SberDevices; Karpov, Denisenko and Minkin, 2021)",
        "Public license with attribution and conditions reserved",
        "The publisher's reworking of CC BY-SA 4.0: credit the authors, and share under the same licence.",
    ),
    "sova": ("SOVA Dataset (Virtual Assistant, LLC)", "CC-BY-4.0", CREDIT),
    "voxpopuli": (
        "VoxPopuli (Wang et al., 2021)",
        "CC0-1.0",
        "The recordings are the European Parliament's, and its legal notice applies to them.",
    ),
}
# Other corpora that have LibriSpeech in their names come first, so that they get neither its credit nor its licence.
FOLDER_NAMES = {
    "russian_librispeech": "russian-librispeech",
    "multilingual_librispeech": "multilingual-librispeech",
    **{plain(name): name for name in KNOWN if name != "sova"},
    "rudevices": "sova",
}


def described(dataset: str | None) -> dict[str, str | None]:
    about = KNOWN.get(dataset or "", (None, None, None))
    return {"dataset": dataset} | dict(zip(("origin", "licence", "terms"), about, strict=True))


def named_in(path: Path) -> str | None:
    """Return the public corpus that the file, or one of the three folders above it, is named after."""
    for part in path.resolve().parts[:-5:-1]:
        for name, dataset in FOLDER_NAMES.items():
            if f"_{name}_" in f"_{plain(part.lower())}_":
                return dataset
    return None
