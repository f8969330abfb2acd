"""The benchmark's own text, and a model that has seen enough of it to end its sentences."""

from itertools import cycle
from pathlib import Path

from generation.interface import Source
from generation.registry import get_trainer
from generation.training.interface import Pair, TrainingData

CACHE = Path.home() / ".cache" / "evalplatform-benchmarks"

TRAINING = {
    "anemia": "Anemia is a condition in which the blood has too few healthy red cells to carry the "
    "oxygen that the body needs.",
    "catalyst": "A substance that speeds up a chemical reaction without being used up by it.",
    "compiler": "A program that translates source code written in one language into another, usually "
    "machine code.",
    "glaucoma": "Glaucoma is a group of eye diseases that damage the optic nerve and can slowly lead "
    "to blindness.",
    "isotope": "One of several forms of an element whose atoms have the same number of protons but "
    "different numbers of neutrons.",
    "migraine": "Migraine is a disorder that causes repeated, throbbing headaches, often with nausea "
    "and sensitivity to light.",
    "mitosis": "The process by which a cell divides its nucleus to produce two cells with identical "
    "chromosomes.",
    "recursion": "A way of solving a problem in which a function calls itself on smaller versions of "
    "that problem.",
    "scurvy": "Scurvy is a disease caused by a lack of vitamin C, which leads to weakness and bleeding gums.",
    "viscosity": "A measure of how strongly a fluid resists flowing.",
    "tinnitus": "Tinnitus is a ringing or buzzing in the ears that has no source outside the body.",
    "enzyme": "A protein, made by a living cell, that makes a particular chemical reaction go faster.",
}
HELD_OUT = {
    "asthma": "Asthma is a long-term disease in which the airways narrow and make it hard to breathe.",
    "osmosis": "The movement of water through a membrane from a weaker solution to a stronger one.",
    "hemophilia": "Hemophilia is an inherited disorder in which the blood does not clot properly.",
    "algorithm": "A finite sequence of instructions for solving a problem.",
    "epilepsy": "Epilepsy is a disorder of the brain that causes repeated seizures.",
    "polymer": "A large molecule made of many repeating units.",
    "psoriasis": "Psoriasis is a skin disease that causes itchy patches of thick, red skin.",
    "entropy": "A measure of the disorder of a system.",
    "osteoporosis": "Osteoporosis is a disease that makes the bones thin and likely to break.",
    "database": "An organized collection of data that is stored in a computer.",
    "malaria": "Malaria is a serious disease caused by a parasite that is spread by mosquitoes.",
    "oxidation": "The loss of electrons by an atom or molecule in a chemical reaction.",
    "cystic fibrosis": "Cystic fibrosis is an inherited disease in which thick mucus damages the lungs.",
    "ribosome": "A structure in the cell that builds proteins from amino acids.",
    "diabetes": "Diabetes is a disease in which the level of sugar in the blood is too high.",
    "encryption": "The process of encoding information so that only the holder of a key can read it.",
}
_FINDINGS = (
    "We followed {n} participants to study {term} over several years.",
    "Earlier reports on {term} disagree about its causes and its measurement.",
    "In {n} samples, the observed effect varied with age, dose and setting.",
    "Further controlled work is needed before these results can guide practice. <P>",
)


def findings_on(term: str, sentences: int) -> list[str]:
    findings = zip(range(sentences), cycle(_FINDINGS), strict=False)
    return [finding.format(term=term, n=37 + 13 * index) for index, finding in findings]


def support_for(term: str, sentences: int) -> str:
    return " ".join(findings_on(term, sentences))


def briefly_tuned_model() -> Path:
    """bart-base after 24 small steps, trained on first use."""
    pairs = [
        Pair(Source(term, term, support_for(term, 1 + index % 4)), definition)
        for index, (term, definition) in enumerate(TRAINING.items())
    ]
    spec = get_trainer("bart-sd")
    config = spec.configure(base_model="facebook/bart-base", epochs=4, batch_size=2)
    folder = CACHE / "bart-base-definitions"
    spec.train(config, TrainingData(pairs, pairs[:2]), folder)
    return folder
