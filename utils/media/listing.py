"""Which of a folder's files are recordings."""

from pathlib import Path

from utils.stamps import files_under

_AUDIO = """aac ac3 aif aifc aiff amr ape au awb bwf caf ds2 dss eac3 flac gsm m4a m4b m4r mka mp2 mp3 mpga nist oga ogg
    opus qcp ra rf64 shn snd sph spx tta voc w64 wav wave weba wma wv wv1 wv2 3ga"""
_VIDEO = "asf avi dv flv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv rm ts vob webm wmv 3g2 3gp 3gpp"
MEDIA_SUFFIXES = {f".{suffix}" for suffix in f"{_AUDIO} {_VIDEO}".split()}


def recordings_under(folder: Path) -> tuple[list[Path], list[Path]]:
    """Its audio and video files, and all its others. What macOS leaves in archives is in neither list."""
    found: tuple[list[Path], list[Path]] = [], []
    for path in files_under(folder, follow_links=True):
        if not path.name.startswith(("._", ".DS_Store")):
            found[path.name.startswith(".") or path.suffix.lower() not in MEDIA_SUFFIXES].append(path)
    return found
