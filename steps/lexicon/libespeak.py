"""eSpeak NG's C library. It has one current voice for the whole process, so this is not for threads."""

import ctypes
import functools
import os

import espeakng_loader

from utils.errors import UserError

SYNCHRONOUS, DONT_EXIT, UTF8, IPA = 2, 0x8000, 1, 2
SEPARATOR = "_"

_voice = ""


class _VoiceWanted(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("languages", ctypes.c_char_p), ("rest", ctypes.c_char * 32))


@functools.cache
def library() -> ctypes.CDLL:
    espeak = ctypes.CDLL(espeakng_loader.get_library_path())
    espeak.espeak_TextToPhonemes.restype = ctypes.c_char_p
    # eSpeak cuts its data folder's path at 160 bytes. Through a descriptor, any path is short.
    data = os.open(espeakng_loader.get_data_path(), os.O_RDONLY)
    if espeak.espeak_Initialize(SYNCHRONOUS, 0, f"/proc/self/fd/{data}".encode(), DONT_EXIT) <= 0:
        raise UserError(f"eSpeak NG cannot load its data from {espeakng_loader.get_data_path()}")
    return espeak


def set_voice(voice: str) -> None:
    """`voice` is a voice's name (cs, cs+f2) or a language that one speaks (en-gb)."""
    global _voice
    if voice != _voice:
        _voice = ""
        by_language = ctypes.byref(_VoiceWanted(languages=voice.encode()))
        if library().espeak_SetVoiceByName(voice.encode()) and library().espeak_SetVoiceByProperties(by_language):
            raise UserError(f"eSpeak NG has no voice {voice!r}: correct or remove `espeak` in the language's file")
        _voice = voice


def transcribe(text: str, voice: str) -> str:
    """IPA, with SEPARATOR between phonemes and spaces between words."""
    set_voice(voice)
    content = ctypes.create_string_buffer(text.encode())
    rest = ctypes.c_void_p(ctypes.addressof(content))
    clauses = []
    while rest.value:
        clauses.append(library().espeak_TextToPhonemes(ctypes.byref(rest), UTF8, IPA | ord(SEPARATOR) << 8) or b"")
    return b" ".join(clauses).decode(errors="ignore").strip()
