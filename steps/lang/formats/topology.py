"""HMM topologies, in Kaldi's text form."""

from collections.abc import Iterable


def _entry(phones: Iterable[int], states: list[str]) -> list[str]:
    numbered = [f"<State> {state} {body} </State>" for state, body in enumerate([*states, ""])]
    return ["<TopologyEntry>", f"<ForPhones> {' '.join(map(str, phones))} </ForPhones>", *numbered, "</TopologyEntry>"]


def _transitions(targets: dict[int, float]) -> str:
    return " ".join(f"<Transition> {target} {probability}" for target, probability in targets.items())


def gmm_topology(speech: Iterable[int], non_speech: Iterable[int]) -> list[str]:
    """Three states in a row for speech. Silence has five, and may wander among the middle three."""
    forward = [{state: 0.75, state + 1: 0.25} for state in range(5)]
    wandering = [dict.fromkeys(range(4), 0.25), *[dict.fromkeys(range(1, 5), 0.25)] * 3, forward[4]]
    lines = ["<Topology>"]
    for phones, states in ((speech, forward[:3]), (non_speech, wandering)):
        lines += _entry(phones, [f"<PdfClass> {state} {_transitions(to)}" for state, to in enumerate(states)])
    return [*lines, "</Topology>"]


def chain_topology(phones: Iterable[int]) -> list[str]:
    """One pdf for a phone's first frame and one for the rest, so that a phone can be a single 30 ms frame."""
    state = f"<ForwardPdfClass> 0 <SelfLoopPdfClass> 1 {_transitions({0: 0.5, 1: 0.5})}"
    return ["<Topology>", *_entry(phones, [state]), "</Topology>"]
