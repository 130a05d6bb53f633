import gzip

import pytest

from steps.decoding.lattices import Decode
from steps.lang.formats.symbols import read_symbols, write_symbols
from utils.jobs import output_of, q


class Lattices:
    """Makes decode folders from word graphs, and lists their paths, with Kaldi's programs alone."""

    def __init__(self, folder):
        self.folder, self.lang = folder, folder / "lang"

    def compile(self, lm, words):
        numbers = write_symbols(self.lang / "words.txt", ["<unk>", *words, "#0", "<s>", "</s>"])
        output_of(
            f"cd {q(self.lang)}; gunzip -c {q(lm)}/lm.arpa.gz | "
            "arpa2fst --disambig-symbol='#0' --read-symbol-table=words.txt - G.fst"
        )
        return numbers

    def sausages(self, slots_by_key):
        """Every choice of one word from each slot is a path, with G's cost plus 1 for each word."""
        numbers, lines = read_symbols(self.lang / "words.txt"), []
        for key, slots in slots_by_key.items():
            lines.append(key)
            for index, slot in enumerate(slots):
                lines += [f"{index} {index + 1} {numbers[w]} 1,{n + 1},{n + 1}_{index + 1}" for n, w in enumerate(slot)]
            lines += [f"{len(slots)} 0,0.5,", ""]
        decode = Decode(self.folder / "decode", self.lang, self.folder, 0.03, 1)
        decode.save()
        output_of(
            f"JOB=1; lattice-lmrescore ark:- <(fstrmsymbols <(echo {numbers['#0']}) {q(self.lang)}/G.fst) ark:- | "
            f"{decode.write()}",
            "\n".join(lines) + "\n",
        )
        assert gzip.decompress((decode.folder / "lat.1.gz").read_bytes())
        return decode.folder

    def paths(self, folder):
        """Graph cost, acoustic cost and alignment, by key and sentence."""
        decode = Decode.load(folder)
        names = ("alignments", "words", "graph", "acoustic")
        outputs = " ".join(f"ark,t:{q(self.folder / name)}" for name in names)
        output_of(f"{decode.read_all()} | lattice-to-nbest --n=10000 ark:- ark:- | nbest-to-linear ark:- {outputs}")
        tokens, found = decode.tokens(), {}
        tables = [map(str.split, (self.folder / name).read_text().splitlines()) for name in names]
        for alignment, words, graph, acoustic in zip(*tables, strict=True):
            sentence = " ".join(tokens[number] for number in words[1:])
            found[words[0].rpartition("-")[0], sentence] = float(graph[1]), float(acoustic[1]), alignment[1:]
        return found


@pytest.fixture
def lattices(tmp_path):
    return Lattices(tmp_path)
