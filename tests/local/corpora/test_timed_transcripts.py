import random
from pathlib import Path

import pytest

from tests.local.corpora.files import clip, eaf, problems, textgrid
from utils.errors import UserError

SAID = [(0.5, 2.5, "Dobrý den"), (3, 4.25, 'Řekl "ano"')]
RIGHT = [("talk.wav", 0.5, 2.5, "talk", "dobrý den"), ("talk.wav", 3, 4.25, "talk", "řekl ano")]
SPEECH = ('TIER_ID="A"', ("a1", 500, 2500, "Dobrý den"), ("a2", 3000, 4250, "Řekl ano"), ("a3", 5000, 6000, ""))
GRID = textgrid({"A": [(0, 0.5, ""), *SAID]})
SRT = "1\n00:00:00,500 --> 00:00:02,500\n{\\an8}<i>Dobrý\nden</i>\n\n2\n00:00:03,000 --> 00:00:04,250\n- Řekl ano\n"
TIMES = ["00:00:00.500\t0.5\t00:00:02.500\t2.5\t00:00:02.000\t2.0", "00:00:03.000\t3.0\t00:00:04.250\t4.25\t00:00:01.250\t1.25"]  # noqa: E501 # fmt: skip
NAMED_FOR_THEIR_HABIT = ("exponent", "pauses", "praat", "whisper", "scrolling")
FORMS = {
    "talk.eaf": eaf(SPEECH),
    "renamed.eaf": eaf(SPEECH),
    "talk.EAF": eaf(SPEECH, media='MEDIA_URL="file:///gone/old%20name.wav" RELATIVE_MEDIA_URL="./old name.wav"'),
    "offset.eaf": eaf(
        ('TIER_ID="A"', ("a1", 0, 2000, "Dobrý den"), ("a2", 2500, 3750, "Řekl ano")),
        media='RELATIVE_MEDIA_URL="./talk.wav" TIME_ORIGIN="500"',
    ),
    "toolbox.eaf": eaf(
        ('TIER_ID="ref"', ("a1", 500, 2500, "story.001"), ("a2", 3000, 4250, "story.002")),
        ('TIER_ID="tx" PARENT_REF="ref"', ("a4", "a1", "den", "a3"), ("a3", "a1", "Dobrý"), ("a5", "a2", "Řekl ano")),
        ('TIER_ID="ge" PARENT_REF="tx"', ("a6", "a3", "good")),
        ('TIER_ID="ft" PARENT_REF="ref"', ("a7", "a1", "Good day")),
        ('TIER_ID="default"',),
    ),
    "unaligned.eaf": eaf(
        ('TIER_ID="A"', ("a1", 500, "?1", "Dobrý"), ("a2", "?1", 2500, "den"), ("a3", 3000, 4250, "Řekl ano"))
    ),
    "talk.TextGrid": GRID,
    "Talk.TextGrid": GRID.replace("\n", "\r\n").encode("utf-16"),
    "talk.textgrid": "\ufeff" + textgrid({"A": SAID}, short=True),
    "talk.wav.TextGrid": textgrid(
        {
            "words": [(0, 0.5, "sil"), (0.5, 1, "Dobrý"), (1, 2.5, "den"), (3, 4, "Řekl"), (4, 4.25, "ano")],
            "phones": [(0.5, 0.6, "d")],
        }
    ),
    "talk.srt": SRT,
    "talk.cs.srt": "\ufeff" + SRT.replace("\n", "\r\n\r\n"),
    "talk.vtt": "WEBVTT\n\nNOTE by hand\n\none\n00:00.500 --> 00:02.500 line:0\nDobrý <00:01.000>den\n\n"
    "NOTE unclear\n\n00:03.000 --> 00:04.250\nŘekl ano",
    "talk.lab": "0 5000000 sil\n5000000 10000000 Dobrý\n10000000 25000000 den\n30000000 40000000 Řekl\n"
    "40000000 42500000 ano\n",
    "talk.txt": f"A\t\t{TIMES[0]}\tDobrý den\nA\t\t{TIMES[1]}\tŘekl ano\nTranslation\t\t{TIMES[0]}\tGood day\n",
    "export.txt": '"#file:///D:/x/talk.wav -- offset: 0, duration: 00:00:09.000 / 9.000 / 9000"\n\n'
    "A\t500\t2500\tDobrý den\nA\t3000\t4250\tŘekl ano\n",
    "all.csv": '"Begin Time - ss.msec","Duration - ss.msec","tx","ft","File"\n'
    '0.5,2,"Dobrý den","Good day","talk.eaf"\n3,1.25,"Řekl, ano",,"talk.eaf"\n',
    "talk.csv": 'Session one;;;\n"A";"00:00:00.500";"00:00:02.500";"Dobrý den"\nA;00:00:03.000;00:00:04.250;Řekl ano',
    "exponent.TextGrid": textgrid({"A": [(-1, "5e-05", ""), *SAID]}),
    "pauses.TextGrid": textgrid({"A": [(0, 0.5, "silent"), *SAID, (5, 6, "silent"), (6, 7, "sounding"), (7, 8, "#")]}),
    "saymore.eaf": eaf((*SPEECH, ("a4", 7000, 8000, "%ignore%"))),
    "toolbox_import.eaf": eaf(('TIER_ID="tx@unknown" PARTICIPANT="unknown"', *SPEECH[1:])),
    "praat.txt": "tmin\ttier\ttext\ttmax\n0.5\tA\tDobrý den\t2.5\n0.5\tft\tHi\t2.5\n3\tA\tŘekl ano\t4.25\n",
    "talk.tsv": "start_ms\tend_ms\ttext\n500\t2500\tDobrý den\n3000\t4250\tŘekl ano\n",
    "whisper.txt": "[00:00.500 --> 00:02.500]  Dobrý den\n[00:03.000 --> 00:04.250]  Řekl ano\n",
    "scrolling.vtt": "WEBVTT\n\n00:00.500 --> 00:02.500\n \nDobrý<00:01.000><c> den</c>\n\n"
    "00:02.500 --> 00:03.000\nDobrý den\n \n\n00:03.000 --> 00:04.250\nDobrý den\nŘekl<00:04.000><c> ano</c>\n",
    "talk.wav.txt": "0.500000\t2.500000\tDobrý den\n\\\t100.0\t900.0\n3.000000\t4.250000\tŘekl ano\n",
}


@pytest.mark.parametrize("is_alone", [False, True])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_utterances(imported, name, is_alone):
    file = f"talk{Path(name).suffix}" if name.split(".")[0] in NAMED_FOR_THEIR_HABIT else name
    assert imported({"talk.wav": 9, file: FORMS[name]}, file * is_alone) == RIGHT


def test_random_intervals_come_back_from_both_programs_files(imported):
    rng = random.Random(0)
    edges = sorted(rng.sample(range(0, 9000, 250), 20))
    said = [
        (start, end, rng.choice(["ano", "kůň a", "ne"])) for start, end in zip(edges[::2], edges[1::2], strict=True)
    ]
    right = [("talk.wav", start / 1000, end / 1000, "talk", text) for start, end, text in said]
    files = {
        "talk.wav": 9,
        "talk.eaf": eaf(('TIER_ID="A"', *((f"a{start}", start, end, text) for start, end, text in said))),
        "talk.TextGrid": textgrid({"A": [(start, end, text) for _, start, end, _, text in right]}),
    }
    assert imported(files, "talk.eaf") == imported(files, "talk.TextGrid") == right


def test_each_participant_has_their_tier_even_when_they_begin_at_once(imported):
    document = eaf(
        ('TIER_ID="tx@E" PARTICIPANT="Eva M"', ("a1", 500, 2500, "ano")),
        ('TIER_ID="tx@J"', ("a2", 500, 1000, "ne")),
        ('TIER_ID="ft@J" PARENT_REF="tx@J"', ("a3", "a2", "no")),
    )
    right = [("talk.wav", 0.5, 1, "J", "ne"), ("talk.wav", 0.5, 2.5, "Eva_M", "ano")]
    for tier in (None, "tx", "TX@*", "*", "tx@E, tx@J"):
        assert imported({"talk.wav": 9, "talk.eaf": document}, tier=tier) == right


def test_several_candidates_are_listed_and_the_choice_names_the_speakers(imported):
    files = {"talk.wav": 9, "talk.TextGrid": textgrid({"Eva": SAID[:1], "Jan": SAID[1:], "Other": [(0.5, 2.5, "Hi")]})}
    with pytest.raises(UserError, match=r"--tier.*\n.*Eva \(1: 'Dobrý den'\), Jan .*Other \(1: 'Hi'\)"):
        imported(files)
    with pytest.raises(UserError, match=r"the same speech.*\n.*Eva and Other"):
        imported(files, tier="*")
    with pytest.raises(UserError, match=r"no text in a tier Eve.*\n.*Eva"):
        imported(files, tier="Eve")
    assert [speaker for *_, speaker, _ in imported(files, tier="Eva,Jan")] == ["Eva", "Jan"]


@pytest.mark.parametrize(
    "tiers",
    [
        [('TIER_ID="Phrase Free Translation"', ("a1", 0, 900, "yes"))],
        [('TIER_ID="B" LINGUISTIC_TYPE_REF="translation"', ("a1", 0, 900, "yes"))],
        [('TIER_ID="English"', ("a1", 0, 900, "yes"))],
        [('TIER_ID="Transcription"', ("a1", 0, 900, "")), ('TIER_ID="Polski"', ("a2", "a1", "tak"))],
        [('TIER_ID="Abui"', ("a1", 0, 900, "")), ('TIER_ID="Polski"', ("a2", "a1", "tak"))],
        [(f'TIER_ID="{name}" PARTICIPANT="{name}"', (f"{name}1", 0, 900, "ano")) for name in "ab"],
    ],
)
def test_a_translation_is_never_taken_unasked(imported, tiers):
    with pytest.raises(UserError, match="--tier"):
        imported({"talk.wav": 9, "talk.eaf": eaf(*tiers)}, role="train")


def test_subtitles_name_their_speakers_and_keep_their_numbers(imported):
    cues = "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Eva>ano\n\n00:03.000 --> 00:04.000\nJAN: rok\n1990\n"
    assert [row[3:] for row in imported({"talk.wav": 9, "talk.vtt": cues})] == [("Eva", "ano"), ("JAN", "rok 1990")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("talk.eaf", eaf(SPEECH).replace("Řekl", "R & D"), "talk.eaf:7: not well-formed"),
        ("talk.eaf", eaf(('TIER_ID="A"', ("a1", "a9", "ano"))), "talk.eaf: a part is missing.*a9"),
        ("talk.eaf", eaf(SPEECH).replace("\n", '\n<!DOCTYPE a [<!ENTITY e "x">]>', 1), "no DOCTYPE"),
        ("other.eaf", eaf(SPEECH, media='MEDIA_URL="file:///gone/x.wav"'), r"other.eaf: its recording \(/gone/x.wav"),
        ("talk.TextGrid", textgrid({"A": SAID}, short=True)[:-8], "cut short: tier A has 1 of 2"),
        ("talk.TextGrid", GRID.encode("cp1250"), "talk.TextGrid:22: the text is not UTF-8"),
        ("talk.TextGrid", b"ooBinaryFile\x08TextGrid", "Save as text file"),
        ("talk.TextGrid", textgrid({"A": [(0, 1, r"b\swt")]}), "Convert to Unicode"),
        ("talk.srt", SRT.replace("03,000", "O3,000"), "talk.srt:7: expected times"),
        ("talk.lab", "0 500000 a\n500000 1000000 n\n1000000 1500000 o\n", "as short as phones"),
    ],
)
def test_a_faulty_file_is_named_with_the_cause(imported, name, content, message):
    with pytest.raises(UserError, match=message):
        imported({"talk.wav": 9, name: content})


def test_every_file_that_is_not_used_is_named(imported):
    others = ["talk.srt", "talk.en.srt", "talk.pfsx", "talk.mp4", "notes/day1.docx", "README.txt"]
    files = {"talk.wav": 9, "talk.eaf": eaf(SPEECH), "later/new.wav": 3} | dict.fromkeys(others, SRT)
    assert imported(files, role="train") == RIGHT
    assert all(name in problems() for name in [*others, "new.wav"])
    assert "talk.wav\n" not in problems().replace("transcript of talk.wav", "")


def test_a_recognisers_files_give_way_to_the_users_own(imported):
    files = {"talk.wav": 9, "talk.txt": "ano", "talk.srt": SRT, "talk.TextGrid": GRID}
    assert imported(files) == [("talk.wav", 0, 9, "talk", "ano")]
    assert imported(files, tier="A") == RIGHT


def test_transcripts_may_have_a_folder_of_their_own(imported):
    files = {"wav/a.wav": 1, "wav/b.wav": 2, "txt/a.lab": "ano", "txt/b.txt": "ne", "translations/a.txt": "yes"}
    assert [row[4] for row in imported(files)] == ["ano", "ne"]
    with pytest.raises(UserError, match=r"two transcripts.*\n.*old/b.txt and in/txt/b.txt"):
        imported({"old/b.txt": "nic"})


@pytest.mark.parametrize("source", ["text", "text/talk.eaf"])
def test_a_rerun_sees_that_linked_audio_has_changed(imported, source):
    files = {"talk.wav": 9, "text/talk.eaf": eaf(SPEECH, media='RELATIVE_MEDIA_URL="../talk.wav"')}
    assert imported(files, source) == RIGHT
    clip(Path("in/talk.wav"), 4)
    assert imported({}, source)[1][2] == 4


def test_a_textgrids_signs_and_texts_are_read_as_praat_reads_them(imported):
    grid = textgrid({"Eva - words": [(-0.5, 1, "item [2]")], "Jan - words": [(3, 4, "ne"), (4, 5, "a"), (5, 6, "sp")]})
    found = imported({"talk.wav": 9, "talk.TextGrid": grid})
    assert found == [("talk.wav", 0, 1, "Eva", "item <unk>"), ("talk.wav", 3, 5, "Jan", "ne a")]


def test_a_word_that_looks_like_a_pause_label_stays(imported):
    grid = textgrid({"words": [(0, 1, "pět"), (1, 2, "sil"), (2, 3, "má")]})
    assert imported({"talk.wav": 9, "talk.TextGrid": grid})[0][4] == "pět sil má"


def test_a_copied_elan_file_goes_with_its_namesake(imported):
    files = {"talk.wav": 9, "talk.eaf": eaf(SPEECH), "two.wav": 9, "two.eaf": eaf(SPEECH)}
    assert [row[0] for row in imported(files)] == ["talk.wav", "talk.wav", "two.wav", "two.wav"]


def test_a_meetings_captions_name_their_speakers(imported):
    cues = "WEBVTT\n\n00:01.000 --> 00:02.000\nŠárka Malá: ano\n\n00:03.000 --> 00:04.000\nJan: ne\n"
    assert [row[3:] for row in imported({"talk.wav": 9, "talk.vtt": cues})] == [("Šárka_Malá", "ano"), ("Jan", "ne")]


def test_an_id_or_samples_before_the_words_are_no_words(imported):
    files = {"a.wav": 1, "a.txt": "0 8000 Ano.", "eva_01.wav": 1, "eva_01.txt": "eva_01 ne"}
    assert [row[4] for row in imported(files)] == ["ano", "ne"]
