"""The registry's entries for simplification."""

from generation.simplification import configs
from generation.specs import MethodSpec

METHODS = (
    MethodSpec(
        name="prompted",
        task="simplification",
        title="Prompted model",
        description="An instruction-tuned model rewrites each paragraph as your prompt asks.",
        config=configs.PromptedSimplificationConfig,
        implementation="generation.simplification.prompted:PromptedSimplification",
        small={"model": "google/flan-t5-small", "num_beams": 1},
        chunk_size=1,
    ),
)
